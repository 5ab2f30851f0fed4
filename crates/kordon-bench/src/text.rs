//! The text of a result.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Text {
    /// Prose and code, with some line breaks and quotes
    Prose,
    /// JSON inside a string, with an escape in every few bytes
    Escapes,
    Cyrillic,
    /// A listing of addresses and links
    Links,
}

const PROSE: &str = r#"## Retrying a failed upload

The client waits a little longer after each failure, and gives up after the
fifth. A "busy" reply is not counted, since the server has said when to return.

    fn delay(attempt: u32) -> Duration {
        let base = Duration::from_millis(250);
        log::debug!("attempt {attempt} failed, waiting");
        base * 2u32.pow(attempt.min(5))
    }

Parts that have already arrived are kept for a day, so a resumed upload sends
only what is missing. Set `resume = false` in "upload.toml" to start afresh.

"#;

const ESCAPES: &str = r#"{
  "id": 4412,
  "state": "open",
  "labels": ["bug", "upload"],
  "path": "C:\\work\\site",
  "author": {"login": "ann", "is_admin": false}
},
"#;

const CYRILLIC: &str = "После каждой неудачи клиент ждёт немного дольше, а после пятой сдаётся.
Ответ «занято» не считается: сервер уже сообщил, когда к нему вернуться — и части хранятся сутки.
";

const LINKS: &str = "- Retrying uploads, by ann@example.com: https://docs.example.com/uploads/retry
- Resuming uploads, by bob@example.com: https://docs.example.com/uploads/resume?part=2
";

impl Text {
    /// As many whole characters as fit in `size` bytes.
    pub(crate) fn of_size(self, size: usize) -> String {
        let passage = match self {
            Self::Prose => PROSE,
            Self::Escapes => ESCAPES,
            Self::Cyrillic => CYRILLIC,
            Self::Links => LINKS,
        };
        let mut text = passage.repeat(size.div_ceil(passage.len()));
        text.truncate(text.floor_char_boundary(size));
        text
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_exact() {
        assert_eq!([200, 65536].map(|size| super::Text::Prose.of_size(size).len()), [200, 65536]);
    }
}
