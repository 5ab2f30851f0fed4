//! One program with its arguments, and ways to read its options.
//!
//! Lists of names are written as one string, separated by white space.

use kordon_labels::Redirection;

#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    /// The program, then its arguments. A part known only at run time is left as `$NAME`.
    pub words: Vec<String>,
    pub files: Vec<Redirection>,
    /// Its here-documents, and the visible part of what is piped to it.
    pub input: String,
    pub is_piped: bool,
}

/// Arguments sorted into options, each with its value or `""`, and operands.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    pub options: Vec<(String, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl Run {
    /// The program without its folder.
    pub(super) fn name(&self) -> &str {
        let program = self.words.first().map_or("", String::as_str);
        program.rsplit('/').next().unwrap_or(program).trim_end_matches(".exe")
    }

    pub(super) fn arguments(&self) -> &[String] {
        self.words.get(1..).unwrap_or_default()
    }

    pub(super) fn operands(&self, valued: &str) -> Vec<&str> {
        self.parse(valued).operands
    }

    /// Reads the arguments as `getopt` would; `valued` lists the options that take a value.
    pub(super) fn parse(&self, valued: &str) -> Arguments<'_> {
        let mut parsed = Arguments::default();
        let mut words = self.arguments().iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(words.by_ref());
            } else if word.starts_with("--") {
                let (name, value) = match word.split_once('=') {
                    Some(pair) => pair,
                    None if has(valued, word) => (word, words.next().unwrap_or_default()),
                    None => (word, ""),
                };
                parsed.options.push((name.to_owned(), value));
            } else if let Some(letters) = word.strip_prefix('-') {
                let mut letters = letters.chars();
                while let Some(letter) = letters.next() {
                    let name = format!("-{letter}");
                    if has(valued, &name) {
                        let attached = Some(letters.as_str()).filter(|rest| !rest.is_empty());
                        let value = attached.or_else(|| words.next()).unwrap_or_default();
                        parsed.options.push((name, value));
                        break;
                    }
                    parsed.options.push((name, ""));
                }
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }
}

impl<'a> Arguments<'a> {
    pub(super) fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| has(names, name)).map(|&(_, value)| value)
    }

    pub(super) fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }
}

pub(super) fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|item| item == word)
}

pub(super) fn mentions(text: &str, list: &str) -> bool {
    list.split_whitespace().any(|item| text.contains(item))
}

/// Whether part of the word is known only at run time. `{}` is filled in by `xargs` and `find`.
pub(super) fn is_composed(word: &str) -> bool {
    word.contains('$') || word.contains("{}")
}

/// The name and value of `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_part))
}

pub(super) fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
