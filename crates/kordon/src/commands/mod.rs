//! One module for each command.

pub(crate) mod audit;
pub(crate) mod call;
pub(crate) mod demo;
pub(crate) mod pins;
pub(crate) mod run;
pub(crate) mod serve;
pub(crate) mod token;
pub(crate) mod tools;
