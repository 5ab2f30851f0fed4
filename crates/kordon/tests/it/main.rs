//! The real binary, between scripted clients and scripted servers.
#![cfg(test)]

mod harness;

mod decisions;
