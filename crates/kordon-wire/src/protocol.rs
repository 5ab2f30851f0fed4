//! The closed vocabularies of MCP.

use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// A revision of the protocol. Up to 2025-11-25 they are "legacy": a connection opens with
/// `initialize`. From 2026-07-28 they are "modern": every request stands alone.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Revision {
    #[strum(serialize = "2024-11-05")]
    Nov2024,
    #[strum(serialize = "2025-03-26")]
    Mar2025,
    #[strum(serialize = "2025-06-18")]
    Jun2025,
    #[strum(serialize = "2025-11-25")]
    Nov2025,
    #[strum(serialize = "2026-07-28")]
    Jul2026,
}

impl Revision {
    pub const NEWEST_LEGACY: Self = Self::Nov2025;
    pub const NEWEST: Self = Self::Jul2026;

    pub fn is_modern(self) -> bool {
        self > Self::NEWEST_LEGACY
    }

    pub fn as_str(self) -> &'static str {
        self.into()
    }

    pub fn newest_first() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().rev().copied()
    }
}

/// Every method that Kordon knows how to police. Anything else is `Unknown` and goes nowhere.
#[derive(Debug, Clone, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
pub enum Method {
    #[strum(serialize = "initialize")]
    Initialize,
    #[strum(serialize = "server/discover")]
    Discover,
    #[strum(serialize = "ping")]
    Ping,
    #[strum(serialize = "tools/list")]
    ListTools,
    #[strum(serialize = "tools/call")]
    CallTool,
    #[strum(serialize = "prompts/list")]
    ListPrompts,
    #[strum(serialize = "prompts/get")]
    GetPrompt,
    #[strum(serialize = "resources/list")]
    ListResources,
    #[strum(serialize = "resources/templates/list")]
    ListTemplates,
    #[strum(serialize = "resources/read")]
    ReadResource,
    #[strum(serialize = "resources/subscribe")]
    Subscribe,
    #[strum(serialize = "resources/unsubscribe")]
    Unsubscribe,
    #[strum(serialize = "subscriptions/listen")]
    Listen,
    #[strum(serialize = "completion/complete")]
    Complete,
    #[strum(serialize = "logging/setLevel")]
    SetLogLevel,
    #[strum(serialize = "tasks/get")]
    GetTask,
    #[strum(serialize = "tasks/result")]
    TaskResult,
    #[strum(serialize = "tasks/update")]
    UpdateTask,
    #[strum(serialize = "tasks/cancel")]
    CancelTask,
    #[strum(serialize = "tasks/list")]
    ListTasks,

    #[strum(serialize = "sampling/createMessage")]
    Sample,
    #[strum(serialize = "elicitation/create")]
    Elicit,
    #[strum(serialize = "roots/list")]
    ListRoots,

    #[strum(serialize = "notifications/initialized")]
    Initialized,
    #[strum(serialize = "notifications/cancelled")]
    Cancelled,
    #[strum(serialize = "notifications/progress")]
    Progress,
    #[strum(serialize = "notifications/message")]
    Log,
    #[strum(serialize = "notifications/tools/list_changed")]
    ToolsChanged,
    #[strum(serialize = "notifications/prompts/list_changed")]
    PromptsChanged,
    #[strum(serialize = "notifications/resources/list_changed")]
    ResourcesChanged,
    #[strum(serialize = "notifications/resources/updated")]
    ResourceUpdated,
    #[strum(serialize = "notifications/roots/list_changed")]
    RootsChanged,
    #[strum(serialize = "notifications/subscriptions/acknowledged")]
    Acknowledged,
    #[strum(serialize = "notifications/elicitation/complete")]
    ElicitationComplete,
    #[strum(serialize = "notifications/tasks/status")]
    TaskStatus,
    #[strum(serialize = "notifications/tasks")]
    TaskChanged,

    #[strum(default)]
    Unknown(UnknownMethod),
}

/// The start of an unknown method's name, kept for the message that refuses it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct UnknownMethod(String);

impl From<&str> for UnknownMethod {
    fn from(name: &str) -> Self {
        Self(name.chars().take(100).collect())
    }
}

impl Method {
    pub fn name(&self) -> &str {
        match self {
            Self::Unknown(UnknownMethod(name)) => name,
            known => known.into(),
        }
    }

    /// The parameter that names what the request is about, mirrored in the `Mcp-Name` header.
    pub fn subject_key(&self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource => Some("uri"),
            Self::GetTask | Self::UpdateTask | Self::CancelTask => Some("taskId"),
            _ => None,
        }
    }

    /// Whether a server may need the client's input before it can answer.
    pub fn may_need_input(&self) -> bool {
        matches!(self, Self::CallTool | Self::GetPrompt | Self::ReadResource | Self::TaskResult)
    }

    /// Whether a client that speaks `revision` may send this request.
    pub fn is_request_in(&self, revision: Revision) -> bool {
        match self {
            Self::Initialize
            | Self::Ping
            | Self::Subscribe
            | Self::Unsubscribe
            | Self::SetLogLevel
            | Self::TaskResult
            | Self::ListTasks => !revision.is_modern(),
            Self::Discover | Self::Listen | Self::UpdateTask => revision.is_modern(),
            _ => true,
        }
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl From<LogLevel> for crate::Json {
    fn from(level: LogLevel) -> Self {
        <&str>::from(level).into()
    }
}
