//! The ways in.

mod http;
mod stdio;

pub(crate) use self::http::page;
pub use self::http::{Listeners, Tls, serve_http};
pub use self::stdio::serve_stdio;
