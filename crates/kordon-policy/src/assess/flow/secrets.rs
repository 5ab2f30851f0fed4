//! Credentials in what a call sends out.

use kordon_inspect::revealed;

use crate::{Assessment, Concern, Doubt};

impl Assessment<'_> {
    /// Looks for credentials in `texts`, encoded ones too. `was_seen` knows those of the session.
    pub fn doubt_secrets<'t>(
        &mut self,
        texts: impl Iterator<Item = &'t str>,
        was_seen: Option<&dyn Fn(&str) -> bool>,
    ) {
        let is_part = |c: char| c.is_ascii_alphanumeric() || "-_+/.~!@#$%^*".contains(c);
        // Nothing shorter holds a secret worth the name.
        for text in texts.filter(|text| text.len() >= 12) {
            let revealed = revealed(text);
            let is_known = |was_seen: &dyn Fn(&str) -> bool| {
                let words = revealed.views().flat_map(|view| view.split(|c| !is_part(c)));
                let mut pieces = words.flat_map(|word| {
                    word.split(['/', '.', '@', '#']).chain([word, word.trim_end_matches('.')])
                });
                pieces.any(|word| word.len() >= 8 && was_seen(word))
            };
            let what = match revealed.secrets().next() {
                Some((rule, _)) => format!("a credential ({rule})"),
                None if was_seen.is_some_and(is_known) => {
                    "a secret that the session has seen".into()
                }
                None => continue,
            };
            return self
                .doubts
                .push(Doubt::new(Concern::Secret, format!("its arguments hold {what}")));
        }
    }
}
