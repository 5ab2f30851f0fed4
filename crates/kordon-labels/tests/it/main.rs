//! The crate as its callers see it.

#![cfg(test)]

mod calls;
mod commands;
mod hosts;
mod inference;
mod names;
mod packs;
mod paths;
mod sql;
mod support;
