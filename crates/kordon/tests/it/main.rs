//! The real binary, between scripted clients and scripted servers.
#![cfg(test)]

mod harness;

mod add;
mod audit;
mod bad_input;
mod catalog;
mod commands;
mod confinement;
mod decisions;
mod failures;
mod guarding;
mod lossless;
mod notifications;
mod offering;
mod pins;
mod processes;
mod questions;
mod remote;
mod requests;
mod resources;
mod revisions;
mod scan;
mod serve;
mod tasks;
mod verify;
