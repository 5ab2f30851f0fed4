//! The tools as a client is offered them: reshaped by overrides, and perhaps behind a few fixed ones.
//!
//! Everything here only chooses a name and arguments. The call then takes the same road as any other.

mod fixed;
mod lazy;
pub(crate) mod overrides;
mod script;

pub use self::fixed::lazy_tools;
pub(crate) use self::fixed::{Fixed, fixed_tools};
pub(crate) use self::lazy::Showcase;
pub use self::overrides::misfits;
pub use self::script::SCRIPT_ENGINE;

/// How a tool call reached the gateway.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entrance {
    Direct,
    Lazy,
    /// Through the fixed tool that tells the client that it only reads.
    LazyRead,
    /// A script cannot be put aside while a modern client is asked something.
    Script,
}
