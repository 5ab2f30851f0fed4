//! What code a server runs, and where it comes from.
//!
//! [`Launch::resolve`] finds the [`Code`] behind a command once. On each later start,
//! [`Launch::hold_to`] checks that pin without the network and names the pinned version in the
//! command. Everything here blocks, so the gateway calls it from a thread of its own.

mod code;
mod error;
mod files;
mod helper;
mod http;
mod launch;
mod lock;
mod reference;
mod registry;
mod resolve;
mod signature;

pub use code::{Code, Package};
pub use error::SupplyError;
pub use launch::Launch;
pub use lock::{Lock, ServerPins};
pub use reference::{Ecosystem, Reference};
pub use registry::{Entry, Listing, Manifest, Registry, Want};
pub use signature::Signature;

pub type Result<T, E = SupplyError> = std::result::Result<T, E>;
