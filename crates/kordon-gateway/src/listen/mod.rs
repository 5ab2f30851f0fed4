//! The ways in.

mod http;
mod stdio;

pub use self::http::{Listeners, Tls, serve_http};
pub use self::stdio::serve_stdio;
