//! Small helpers for words and names.

/// Words separated by white space. Long lists stay readable this way.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Words(pub(crate) &'static str);

impl Words {
    pub(crate) fn iter(self) -> impl Iterator<Item = &'static str> {
        self.0.split_ascii_whitespace()
    }

    pub(crate) fn has(self, word: &str) -> bool {
        self.iter().any(|listed| listed == word)
    }

    pub(crate) fn has_any(self, words: &[String]) -> bool {
        words.iter().any(|word| self.has(word))
    }
}

/// Matches a pattern in which `*` stands for any run of characters.
pub fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    between
        .and_then(|text| {
            middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}

pub(crate) fn strip_prefix_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether `text` holds only ASCII letters, digits and the given marks.
pub(crate) fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

/// The lower-case words of prose, or of a name in any convention (`getHTTPLog`, `get-http.log`).
pub fn split_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|c: char| !c.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let mut word = String::new();
        let mut previous = ' ';
        let mut letters = run.chars().peekable();
        while let Some(letter) = letters.next() {
            let ends_acronym = previous.is_uppercase()
                && letters.peek().is_some_and(|c| c.is_lowercase() && *c != 's');
            if letter.is_uppercase()
                && (previous.is_lowercase() || previous.is_numeric() || ends_acronym)
            {
                words.push(std::mem::take(&mut word));
            }
            word.extend(letter.to_lowercase());
            previous = letter;
        }
        words.push(word);
    }
    words
}
