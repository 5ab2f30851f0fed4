//! Moves clients' servers behind Kordon, and back.
