//! Looking through the encodings in which a secret might be sent out.

use std::{borrow::Cow, collections::HashSet};

use crate::{
    Secret, decode, secrets,
    unseen::{self, Seen},
};

/// How many layers of encoding are taken off.
const DEPTH: usize = 2;

/// A text, and what can be read in it after decoding.
pub struct Revealed<'t> {
    views: Vec<Cow<'t, str>>,
}

/// Decodes the base64, hexadecimal and percent-encoded parts of `text`, two layers deep.
pub fn revealed(text: &str) -> Revealed<'_> {
    let mut views = vec![Cow::Borrowed(text)];
    let runs = unseen::runs(text);
    if !runs.is_empty() {
        views.push(Seen::new(text, &runs).text.into());
    }
    let mut decoded = 0;
    for _ in 0..DEPTH {
        let layer = views.iter().skip(decoded).flat_map(|view| decode::each_way(view));
        let layer: Vec<_> = layer.map(Cow::Owned).collect();
        decoded = views.len();
        views.extend(layer);
    }
    Revealed { views }
}

impl Revealed<'_> {
    /// The text itself, then its decodings. Unrelated parts of a decoding are on separate lines.
    pub fn views(&self) -> impl Iterator<Item = &str> {
        self.views.iter().map(AsRef::as_ref)
    }

    /// The rule and the decoded value of each distinct credential in any view.
    pub fn secrets(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let mut reported = HashSet::new();
        self.views()
            .flat_map(|view| {
                secrets(view).filter_map(|Secret { range, rule }| Some((rule, view.get(range)?)))
            })
            .filter(move |&(_, value)| reported.insert(value))
    }
}

/// Leaves out the views, which may hold credentials.
impl std::fmt::Debug for Revealed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Revealed").finish_non_exhaustive()
    }
}
