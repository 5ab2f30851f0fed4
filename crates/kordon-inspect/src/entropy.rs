//! Telling generated strings from written ones.

const MIN_LENGTH: usize = 16;
/// The start of a long value says enough about the rest.
const SAMPLE_LENGTH: usize = 256;

/// Whether `value` looks generated, and is long enough not to turn up in a text by chance.
///
/// This judges the shape alone: a commit hash has high entropy, although it is no secret.
pub fn is_high_entropy(value: &str) -> bool {
    let sample = value.as_bytes().get(..SAMPLE_LENGTH).unwrap_or(value.as_bytes());
    sample.len() >= MIN_LENGTH
        && sample.iter().all(u8::is_ascii_graphic)
        && is_varied(sample)
        && (is_hexadecimal(sample) || is_unpronounceable(sample))
}

/// Rules out fillers such as `xxxxxxxx`.
pub(crate) fn is_varied(value: &[u8]) -> bool {
    let seen = value.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 0x7f));
    seen.count_ones() >= 8
}

fn is_hexadecimal(value: &[u8]) -> bool {
    value.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-')
        && value.iter().any(u8::is_ascii_alphabetic)
}

/// Counts the steps that words rarely take: about one in six in an identifier, and more than half
/// in a random string. Shannon entropy cannot tell the two apart at these lengths.
fn is_unpronounceable(value: &[u8]) -> bool {
    let consonant =
        |byte: u8| byte.is_ascii_alphabetic() && !b"aeiouy".contains(&byte.to_ascii_lowercase());
    let is_odd = |&&[first, second, third]: &&[u8; 3]| {
        (second.is_ascii_lowercase() && third.is_ascii_uppercase())
            || (second.is_ascii_alphabetic() && third.is_ascii_digit())
            || (second.is_ascii_digit() && third.is_ascii_alphabetic())
            || (consonant(first) && consonant(second) && consonant(third))
            || b"!#$%&*+@^~".contains(&second)
    };
    value.array_windows().filter(is_odd).count() * 3 >= value.len() - 2
}
