//! What a tool call does: its effect, and its targets in normal form.
//!
//! A [`Labeller`] gives each tool a [`ToolLabel`] once; [`ToolLabel::describe`] then turns the
//! arguments of each call into an [`Action`]. Nothing here does I/O: links are read through
//! [`Places`].

mod action;
mod amount;
mod describe;
mod effect;
mod error;
mod infer;
mod label;
mod labeller;
mod net;
mod pack;
mod path;
mod recipient;
mod repository;
mod role;
mod shell;
mod spec;
mod sql;
mod text;

pub use action::{Action, Normal, Target};
pub use amount::Amount;
pub use effect::Effect;
pub use error::{PatternError, Unparsed};
pub use label::{Source, ToolLabel};
pub use labeller::Labeller;
pub use net::{AddressClass, Endpoint, Host, HostPattern, WebUrl, links};
pub use pack::{Launch, Pack, UnknownPack};
pub use path::{LocalPath, Places, RemotePath};
pub use recipient::{Recipient, RecipientPattern};
pub use repository::{Branch, Repository};
pub use role::{ArgumentPath, Role};
pub use shell::{CommandPattern, Invocation, Redirection, ShellCommand};
pub use spec::{LabelSpec, Visibility};
pub use sql::{Sql, StatementKind};
pub use text::{glob_matches, split_words};
