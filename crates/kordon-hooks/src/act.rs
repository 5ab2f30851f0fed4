/// One thing that a built-in tool does.
///
/// Paths are as written: they may be relative to the event's first folder, start with `~`, or
/// hold a glob or a `$VARIABLE` whose value is unknown.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Act {
    Read(String),
    Write(String),
    /// A request that carries nothing but this URL.
    Fetch(String),
    /// `text` is the whole command, since any part of it may feed the send.
    Send {
        to: Destination,
        text: String,
    },
    /// A command that could change what Kordon allows.
    ControlKordon(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// The host is literal; the rest may hold a `$VARIABLE`.
    Url(String),
    Host(String),
    Recipient(String),
    /// `owner/name`, a URL, or `git@host:owner/name`.
    Repository(String),
    /// A remote of the repository in the event's first folder; `None` is the default one.
    GitRemote(Option<String>),
    Unknown,
}
