//! OAuth towards callers and towards servers, with a scripted issuer.

mod browser;
mod callers;
mod issuer;
mod logins;
mod sharing;
