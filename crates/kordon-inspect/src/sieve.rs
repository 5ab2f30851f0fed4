//! A search for short byte patterns, shaped so that the compiler vectorises it.

const BLOCK: usize = 64;

/// Calls `visit` with each position whose byte passes `coarse` and whose three bytes pass `fine`.
/// Bytes past the end read as zero.
///
/// Both tests should join their terms with `&` and `|`, since a branch prevents vectorising.
/// `visit` may return a position before which it wants no further calls.
pub(crate) fn sieve(
    text: &str,
    coarse: impl Fn(u8) -> bool,
    fine: impl Fn(u8, u8, u8) -> bool,
    mut visit: impl FnMut(usize) -> Option<usize>,
) {
    let mut resume = 0;
    let mut padded = [0; BLOCK + 2];
    for start in (0..text.len()).step_by(BLOCK) {
        let rest = text.as_bytes().get(start..).unwrap_or_default();
        let window = rest.first_chunk().unwrap_or_else(|| {
            padded = [0; BLOCK + 2];
            padded.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
            &padded
        });
        let [block @ .., _, _] = window;
        if !block.iter().fold(false, |any, &byte| any | coarse(byte)) {
            continue;
        }
        let mut hits = [0u8; BLOCK];
        let ([_, seconds @ .., _], [_, _, thirds @ ..]) = (window, window);
        for (((hit, &first), &second), &third) in
            hits.iter_mut().zip(block).zip(seconds).zip(thirds)
        {
            *hit = u8::from(fine(first, second, third));
        }
        for (&lane, at) in hits.as_chunks::<8>().0.iter().zip((start..).step_by(8)) {
            let mut lane = u64::from_le_bytes(lane);
            while lane != 0 {
                let at = at + lane.trailing_zeros() as usize / 8;
                lane &= lane - 1;
                if at >= resume {
                    resume = visit(at).unwrap_or(at);
                }
            }
        }
    }
}

/// A range test without a branch.
pub(crate) fn within(byte: u8, low: u8, high: u8) -> bool {
    byte.wrapping_sub(low) <= high - low
}
