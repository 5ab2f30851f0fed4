//! Hosts and URLs in one spelling.

mod class;
mod host;
mod links;
mod pattern;
mod web_url;

pub use class::AddressClass;
pub use host::{Endpoint, Host};
pub use links::links;
pub use pattern::HostPattern;
pub use web_url::WebUrl;
pub(crate) use web_url::split_scheme;
