//! JSON-RPC errors.

use std::borrow::Cow;
use std::fmt;

use crate::{Json, Method, Object, Revision};

/// The `error` member of a response, with whatever else its sender put in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RpcError(Object);

impl RpcError {
    pub const PARSE: i64 = -32700;
    pub const INVALID_REQUEST: i64 = -32600;
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// Legacy only.
    pub const RESOURCE_NOT_FOUND: i64 = -32002;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_VERSION: i64 = -32022;
    /// 2025-11-25 only.
    pub const URL_ELICITATION_REQUIRED: i64 = -32042;
    /// Kordon stopped the request. Our codes lie outside the range that JSON-RPC reserves.
    pub const STOPPED: i64 = -31001;
    /// The server could not be reached, or broke off.
    pub const UNAVAILABLE: i64 = -31002;

    pub fn new(code: i64, message: impl fmt::Display) -> Self {
        Self(Object::new().with("code", code).with("message", message.to_string()))
    }

    pub fn from_json(error: &Json) -> Option<Self> {
        let error = error.to_object()?;
        (error.get("code")?.is_number() && error.get("message")?.is_string()).then_some(Self(error))
    }

    pub fn invalid_params(message: impl fmt::Display) -> Self {
        Self::new(Self::INVALID_PARAMS, message)
    }

    pub fn method_not_found(method: &Method) -> Self {
        Self::new(Self::METHOD_NOT_FOUND, format_args!("Method not found: {method}"))
    }

    pub fn unsupported_version(requested: &str) -> Self {
        let supported: Json = Revision::newest_first().map(Revision::as_str).collect();
        Self::new(Self::UNSUPPORTED_VERSION, "Unsupported protocol version")
            .with_data(Object::new().with("supported", supported).with("requested", requested))
    }

    pub fn missing_capability(capability: &'static str) -> Self {
        let required = Object::new().with(capability, Json::EMPTY_OBJECT);
        Self::new(Self::MISSING_CAPABILITY, format_args!("The client does not offer {capability}"))
            .with_data(Object::new().with("requiredCapabilities", required))
    }

    #[must_use]
    pub fn with_data(self, data: impl Into<Json>) -> Self {
        Self(self.0.with("data", data))
    }

    #[must_use]
    pub fn with_code(self, code: i64) -> Self {
        Self(self.0.with("code", code))
    }

    pub fn code(&self) -> i64 {
        self.0.get("code").and_then(Json::as_i64).unwrap_or(Self::INTERNAL)
    }

    pub fn message(&self) -> Cow<'_, str> {
        self.0.str("message").unwrap_or_default()
    }

    pub fn data(&self) -> Option<&Json> {
        self.0.get("data")
    }

    pub fn as_object_mut(&mut self) -> &mut Object {
        &mut self.0
    }

    pub fn as_object(&self) -> &Object {
        &self.0
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (error {})", self.message(), self.code())
    }
}

impl std::error::Error for RpcError {}
