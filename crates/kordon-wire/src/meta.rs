//! Keys of `_meta`, and names of extensions.

pub const KEY: &str = "_meta";

pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
pub const PROGRESS_TOKEN: &str = "progressToken";

pub const TASKS_EXTENSION: &str = "io.modelcontextprotocol/tasks";
pub const UI_EXTENSION: &str = "io.modelcontextprotocol/ui";

/// Why Kordon stopped a call.
pub const DECISION: &str = "kordon/decision";
/// The servers whose entries a list lacks.
pub const UNAVAILABLE: &str = "kordon/unavailable";
