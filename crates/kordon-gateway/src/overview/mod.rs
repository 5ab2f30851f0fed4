//! What the console shows of a running gateway.
