/// Input that cannot be understood, and so must be denied.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("`{0}` in the hook's input is missing or has an unexpected shape")]
    Field(&'static str),
    #[error("the command is nested too deeply to be checked; split it into simpler ones")]
    TooIntricate,
}
