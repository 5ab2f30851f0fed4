//! Replacing parts of a text.

use std::{borrow::Cow, ops::Range};

/// Applies edits that are sorted and do not overlap, and copies nothing when there are none.
pub(crate) fn splice<'t>(
    text: &'t str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> Cow<'t, str> {
    let mut edits = edits.into_iter().peekable();
    if edits.peek().is_none() {
        return Cow::Borrowed(text);
    }
    let mut output = String::with_capacity(text.len());
    let mut copied = 0;
    for (range, replacement) in edits {
        output.push_str(text.get(copied..range.start).unwrap_or_default());
        output.push_str(replacement.as_ref());
        copied = range.end;
    }
    output.push_str(text.get(copied..).unwrap_or_default());
    Cow::Owned(output)
}

/// Joins the items that overlap, of a list sorted by start, into the first of them.
pub(crate) fn merge_overlaps<T>(items: &mut Vec<T>, range: impl Fn(&mut T) -> &mut Range<usize>) {
    items.dedup_by(|next, kept| {
        let (next, kept) = (range(next), range(kept));
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
}
