//! Guards on what a server asks of the client. Each returns what may be passed on.

mod elicitation;
mod roots;
mod sampling;

pub use self::elicitation::guard_elicitation;
pub use self::roots::narrow_roots;
pub use self::sampling::{SamplingCaps, SamplingGrant};
use crate::Rule;

/// Why a server's request is not put to the client. No variant quotes the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error("the server may not use the model; grant that with `sampling = true`")]
    NotGranted,
    #[error("the server has used its {0} sampling requests for this call; see `sampling.requests`")]
    TooManyRequests(u32),
    #[error("the sampling request is larger than {0} bytes; see `sampling.bytes`")]
    TooLarge(usize),
    #[error("the sampling request {}", .0.summary())]
    PlantedInstructions(Rule),
    #[error("the server's question could pass for one of Kordon's")]
    Impersonation,
    #[error("the server's form asks for a secret, which belongs on its own page (URL mode)")]
    CollectsSecret,
}

impl Refused {
    /// Its name in the audit record.
    pub fn rule(self) -> &'static str {
        match self {
            Self::NotGranted => "sampling.grant",
            Self::TooManyRequests(_) => "sampling.requests",
            Self::TooLarge(_) => "sampling.bytes",
            Self::PlantedInstructions(_) => "sampling.instructions",
            Self::Impersonation => "elicitation.impersonation",
            Self::CollectsSecret => "elicitation.secret",
        }
    }
}
