//! Moves clients' servers behind Kordon, and back.
//!
//! A [`Plan`] reads the clients' files and says what is to happen to each server and hook. The
//! [`Ledger`] makes the changes and keeps what it takes to undo them. Nothing here starts a server.

mod document;
mod entry;
mod hooks;
mod launcher;
mod ledger;
mod merge;
mod plan;
mod references;
mod search_path;
mod step;

pub use document::Document;
pub use launcher::Launcher;
pub use ledger::{Ledger, Restoration, Restored};
pub use plan::{Newcomer, Plan, Wishes};
pub use references::RELAYED;
pub use search_path::{DESKTOP_PATH, find_program};
pub use step::{Kind, Outcome, Step};
