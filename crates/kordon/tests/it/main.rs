//! The real binary, between scripted clients and scripted servers.
#![cfg(test)]

mod harness;

mod add;
mod audit;
mod bad_input;
mod catalog;
mod commands;
mod confinement;
mod console;
mod decisions;
mod eval;
mod failures;
mod fuzz;
mod guarding;
mod limits;
mod lossless;
mod manual;
mod notifications;
mod oauth;
mod offering;
mod operations;
mod pins;
mod processes;
mod questions;
mod remote;
mod replicas;
mod requests;
mod resources;
mod response;
mod revisions;
mod scan;
mod serve;
mod setup;
mod tasks;
mod trace;
mod unruly;
mod verify;
