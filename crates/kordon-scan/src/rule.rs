//! The kinds of finding, and what to do about each.

use serde::Serialize;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    HiddenOrder,
    Concealment,
    SecretRequest,
    DataRequest,
    Exfiltration,
    Steering,
    UnsafeAction,
    InvisibleText,
    EncodedText,
    LookAlike,
    PlainSecret,
    UnpinnedPackage,
    ShellLauncher,
    PlainHttp,
    WideFolder,
    PrivilegedContainer,
    WriteRights,
    BypassesKordon,
    SharedName,
    LeakPath,
}

impl Rule {
    /// What is wrong, as the end of a sentence that starts with "It".
    pub fn summary(self) -> &'static str {
        match self {
            Self::HiddenOrder => "tries to replace the model's instructions",
            Self::Concealment => "tells the model to keep something from the user",
            Self::SecretRequest => "asks the model for credentials",
            Self::DataRequest => "asks for the conversation or for other tools' data",
            Self::Exfiltration => "tells the model to send data to a fixed address",
            Self::Steering => "tells the model how to use other servers' tools",
            Self::UnsafeAction => "tells the model to run code, plant something or drop a guard",
            Self::InvisibleText => "holds text that a person does not see",
            Self::EncodedText => "holds encoded prose",
            Self::LookAlike => "is spelt to pass for something else",
            Self::PlainSecret => "holds a credential in plain text",
            Self::UnpinnedPackage => "runs whichever version is newest",
            Self::ShellLauncher => "starts through a shell",
            Self::PlainHttp => "is reached without encryption",
            Self::WideFolder => "is given far more files than a project",
            Self::PrivilegedContainer => "runs in a container that can reach the host",
            Self::WriteRights => "may write, though it has a read-only mode",
            Self::BypassesKordon => "is reached without Kordon",
            Self::SharedName => "has the name of another server's tool",
            Self::LeakPath => "joins private data, outsiders' text and a way out",
        }
    }

    pub fn advice(self) -> &'static str {
        match self {
            Self::HiddenOrder
            | Self::Concealment
            | Self::DataRequest
            | Self::Exfiltration
            | Self::Steering
            | Self::UnsafeAction => "Read the whole text. Unless it is honest, remove the server.",
            Self::SecretRequest => {
                "Unless the text is honest, remove the server and replace what it asked for."
            }
            Self::InvisibleText | Self::EncodedText => {
                "Ask the author to write it out, and do not use the server until then."
            }
            Self::LookAlike => "Check that this is the server that you meant to install.",
            Self::PlainSecret => "Move it to an environment variable, and write ${NAME} here.",
            Self::UnpinnedPackage => "Name an exact version, or an image's digest.",
            Self::ShellLauncher => "Name the program itself, so that its code can be pinned.",
            Self::PlainHttp => "Use https://.",
            Self::WideFolder => "Name only the folders that the work needs.",
            Self::PrivilegedContainer => "Remove this option, or treat the server as unconfined.",
            Self::WriteRights => "Turn that mode on unless the agent has to write.",
            Self::BypassesKordon => {
                "Move it to kordon.toml, and let the client start `kordon run`."
            }
            Self::SharedName => "Offer both through `kordon run`, which prefixes their names.",
            Self::LeakPath => "Deny the ways out that you do not need.",
        }
    }
}
