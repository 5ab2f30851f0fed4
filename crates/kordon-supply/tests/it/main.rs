//! Against stand-ins for npm, docker, cosign and a package index.
#![cfg(test)]

mod lock;
mod manifests;
mod pins;
mod signatures;
mod support;
