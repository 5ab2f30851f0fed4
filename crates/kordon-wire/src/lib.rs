//! MCP messages and framing. Nothing here does I/O.
//!
//! Messages are checked once and then carried as the text that was sent, so unknown fields, big
//! numbers and key order survive the trip.

pub mod framing;
pub mod header;
mod json;
mod message;
pub mod meta;
mod protocol;
mod rpc_error;
mod skim;

pub use json::{Json, JsonError, Node, Object};
pub use message::{Malformed, Message, Notification, Reply, Request, Response};
pub use protocol::{LogLevel, Method, Revision};
pub use rpc_error::RpcError;

/// The largest message that is accepted from either side.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// The deepest nesting of arrays and objects that is accepted.
pub const MAX_DEPTH: usize = 128;
