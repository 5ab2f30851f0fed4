//! The lines of a journal. `docs/audit.md` describes the format.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use kordon_wire::Json;
use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u32 = 1;

/// What stands between the hashed part of a line and its hash.
const HASH_KEY: &[u8] = br#","hash":""#;
const HASH_SUFFIX_BYTES: usize = HASH_KEY.len() + 2 * blake3::OUT_LEN + 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JournalId([u8; 6]);

/// Names a call by the line that holds its decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct CallId {
    pub journal: JournalId,
    pub seq: i64,
}

#[derive(Debug, Serialize)]
pub struct Decision<'a> {
    pub identity: &'a str,
    pub client: &'a str,
    pub session: &'a str,
    pub method: &'a str,
    pub server: &'a str,
    /// The tool's own name; for other methods, the prompt, URI or task.
    pub tool: &'a str,
    /// The digest of the pinned definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<&'a str>,
    pub arguments: &'a Json,
    pub verdict: &'a str,
    pub rule: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub reason: &'a str,
    /// The `seq` of the session's call before this one, where that is in this journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<&'a str>,
    /// Targets, doubts and origins, where a call has any.
    #[serde(flatten)]
    pub details: &'a serde_json::Map<String, serde_json::Value>,
}

#[derive(Debug, Serialize)]
pub struct Outcome<'a> {
    pub call: i64,
    pub outcome: Ending,
    pub duration_us: u64,
    pub result_bytes: usize,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub detail: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Ok,
    /// The tool reported an error in its result.
    ToolError,
    /// The server answered with a protocol error.
    Error,
    InputRequired,
    Cancelled,
    /// There is no answer, and the call may have run.
    Unknown,
    NotSent,
    /// One of a host's own tools, which Kordon did not object to.
    LeftToHost,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(super) enum Record<'a> {
    Open { format: u32, journal: JournalId, public_key: &'a str },
    Decision(&'a Decision<'a>),
    Outcome(&'a Outcome<'a>),
    Checkpoint { signature: &'a str },
    Close { signature: &'a str },
}

/// The fields of a line that the index and the verifier need.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Summary<'a> {
    pub seq: i64,
    pub time: &'a str,
    pub kind: &'a str,
    pub call: Option<i64>,
    pub after: Option<i64>,
    pub signature: &'a str,
    pub hash: &'a str,
    #[serde(borrow)]
    pub identity: Cow<'a, str>,
    #[serde(borrow)]
    pub session: Cow<'a, str>,
    #[serde(borrow)]
    pub server: Cow<'a, str>,
    #[serde(borrow)]
    pub tool: Cow<'a, str>,
    pub verdict: &'a str,
}

/// The end of a chain: each hash covers its line and the hash before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Head {
    pub seq: i64,
    pub hash: blake3::Hash,
}

impl Head {
    pub(super) fn start(journal: JournalId) -> Self {
        Self { seq: 0, hash: blake3::hash(journal.to_string().as_bytes()) }
    }

    /// Adds `record` to `line` as the next line, and returns the new head.
    pub(super) fn extend(self, record: &Record<'_>, line: &mut Vec<u8>) -> std::io::Result<Self> {
        #[derive(Serialize)]
        struct Line<'a> {
            seq: i64,
            time: Timestamp,
            #[serde(flatten)]
            record: &'a Record<'a>,
        }
        let (seq, start) = (self.seq + 1, line.len());
        let written =
            serde_json::to_writer(&mut *line, &Line { seq, time: Timestamp::now(), record });
        written.inspect_err(|_| line.truncate(start))?;
        line.pop();
        let hash = self.hash_of(line.get(start..).unwrap_or_default());
        line.extend_from_slice(HASH_KEY);
        line.extend_from_slice(hash.to_hex().as_bytes());
        line.extend_from_slice(b"\"}\n");
        Ok(Self { seq, hash })
    }

    /// The new head, if `line`, without its line break, continues this chain.
    pub(super) fn follow(self, line: &[u8]) -> Option<Self> {
        let (content, suffix) = line.split_at(line.len().checked_sub(HASH_SUFFIX_BYTES)?);
        let hash = self.hash_of(content);
        let stated = suffix.strip_prefix(HASH_KEY)?.strip_suffix(b"\"}")?;
        (stated == hash.to_hex().as_bytes()).then_some(Self { seq: self.seq + 1, hash })
    }

    /// What a checkpoint of the given kind signs.
    pub(super) fn statement(self, kind: &str, journal: JournalId) -> String {
        format!("kordon {kind} {journal} {} {}", self.seq, self.hash)
    }

    fn hash_of(self, content: &[u8]) -> blake3::Hash {
        blake3::Hasher::new().update(self.hash.as_bytes()).update(content).finalize()
    }
}

impl<'a> Summary<'a> {
    pub(super) fn of(line: &'a [u8]) -> Option<Self> {
        serde_json::from_str(str::from_utf8(line).ok()?).ok()
    }

    pub(super) fn millis(&self) -> i64 {
        self.time.parse::<Timestamp>().unwrap_or_default().as_millisecond()
    }
}

impl JournalId {
    pub(super) fn random() -> Self {
        Self(crate::random())
    }
}

impl fmt::Display for JournalId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for JournalId {
    type Err = hex::FromHexError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

impl Serialize for JournalId {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.journal, self.seq)
    }
}

impl FromStr for CallId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (journal, seq) = text.split_once('-')?;
            Some(Self { journal: journal.parse().ok()?, seq: seq.parse().ok()? })
        };
        parse().ok_or("an id looks like 3f9a2c1b7d04-2")
    }
}
