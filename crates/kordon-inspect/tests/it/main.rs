//! Each catch stands beside its harmless twin.

mod fake;
mod inert;
mod properties;
mod results;
mod revealed;
mod secrets;
