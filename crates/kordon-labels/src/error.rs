//! Why a value or a pattern was not accepted.

/// Why a value has no normal form. The reason never quotes the value, so it is safe to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unparsed(pub(crate) &'static str);

/// A pattern in the configuration that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot use `{pattern}`: {reason}; write it like {examples}")]
pub struct PatternError {
    pub(crate) pattern: String,
    pub(crate) reason: Unparsed,
    pub(crate) examples: &'static str,
}

pub(crate) fn refuse_if(condition: bool, reason: &'static str) -> Result<(), Unparsed> {
    if condition { Err(Unparsed(reason)) } else { Ok(()) }
}

/// Gives a pattern type with `fn parse(&str) -> Result<Self, Unparsed>` its `FromStr` and
/// `Deserialize`, with errors that show the examples.
macro_rules! pattern_from_text {
    ($pattern:ty, $examples:literal) => {
        impl std::str::FromStr for $pattern {
            type Err = $crate::PatternError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                Self::parse(text).map_err(|reason| $crate::PatternError {
                    pattern: text.to_owned(),
                    reason,
                    examples: $examples,
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $pattern {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use pattern_from_text;
