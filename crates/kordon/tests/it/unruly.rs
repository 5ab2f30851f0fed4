//! Peers and machines that misbehave. Each fails its own calls alone, or closes the gate.

mod clients;
mod machine;
mod servers;

/// In MiB. The floods are larger.
const CAP: usize = 256;
