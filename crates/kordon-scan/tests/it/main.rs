#![cfg(test)]

mod corpus;

mod across;
mod changes;
mod requests;
mod setups;
mod texts;
