//! The parts of a tool's definition that are searched, and how much each counts.

use serde_json::Value;

use crate::words::first_sentence;

/// No server can slow the index down, or match every query, with an endless text.
const MAX_WORDS: usize = 200;

pub(crate) struct Field<'a> {
    texts: Vec<&'a str>,
    weight: f32,
    /// In a field with more words than this, each counts for less.
    usual_words: f32,
}

impl<'a> Field<'a> {
    pub(crate) fn all(server: &'a str, tool: &'a Value) -> [Self; 7] {
        let text = |pointer| tool.pointer(pointer).and_then(Value::as_str);
        let title = text("/title").or_else(|| text("/annotations/title"));
        let description = text("/description").unwrap_or_default().trim();
        let summary = first_sentence(description);
        let properties = tool.pointer("/inputSchema/properties").and_then(Value::as_object);
        let arguments = || properties.into_iter().flatten();
        let choices = arguments().filter_map(|(_, it)| it.get("enum")?.as_array()).flatten();
        let names = arguments().map(|(name, _)| name.as_str());
        let notes = arguments().filter_map(|(_, it)| it.get("description")?.as_str());
        [
            Self::new(text("/name"), 3.0, 3.0),
            Self::new([server], 2.0, 2.0),
            Self::new(title, 1.0, 3.0),
            Self::new([summary], 1.5, 10.0),
            Self::new(description.strip_prefix(summary), 0.5, 40.0),
            Self::new(names.chain(choices.filter_map(Value::as_str)), 0.5, 10.0),
            Self::new(notes, 0.25, 40.0),
        ]
    }

    pub(crate) fn words(&self) -> impl Iterator<Item = &'a str> {
        self.texts.iter().copied().flat_map(crate::words::split).take(MAX_WORDS)
    }

    /// What one occurrence is worth, if the field has this many words.
    pub(crate) fn worth(&self, words: usize) -> f32 {
        self.weight / (0.5 + 0.5 * (words as f32 / self.usual_words).max(1.0))
    }

    fn new(texts: impl IntoIterator<Item = &'a str>, weight: f32, usual_words: f32) -> Self {
        Self { texts: texts.into_iter().collect(), weight, usual_words }
    }
}
