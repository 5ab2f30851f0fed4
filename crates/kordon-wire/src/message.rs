//! The JSON-RPC envelope.

use bytes::Bytes;

use crate::skim::Skim;
use crate::{Json, MAX_MESSAGE_BYTES, Method, Object, RpcError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    Request(Request),
    Notification(Notification),
    Response(Response),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request {
    /// A string or a number, exactly as it was written.
    pub id: Json,
    pub method: Method,
    pub params: Object,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Notification {
    pub method: Method,
    pub params: Object,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Response {
    /// `null` in an error about a message whose id could not be read.
    pub id: Json,
    pub reply: Reply,
}

pub type Reply = Result<Object, RpcError>;

/// A message that was refused, with enough of it to tell whoever is waiting.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", error.message())]
pub struct Malformed {
    pub error: RpcError,
    pub id: Option<Json>,
    /// Neither holds for a notification, or for text that only looks like a message.
    pub is_request: bool,
    pub is_response: bool,
}

impl Message {
    pub fn parse(text: Bytes) -> Result<Self, Malformed> {
        Json::parse(text.clone())
            .map_err(|error| RpcError::new(RpcError::PARSE, format_args!("Parse error: {error}")))
            .and_then(|json| Self::from_envelope(&json).map_err(invalid_request))
            .map_err(|error| Skim::of(&text).refuse(error))
    }

    /// The message on one line, between `prefix` and `suffix`.
    pub fn encode(&self, prefix: &str, suffix: &str) -> Vec<u8> {
        let (id, method, key) = match self {
            Self::Request(Request { id, method, .. }) => (Some(id), Some(method), "params"),
            Self::Notification(Notification { method, .. }) => (None, Some(method), "params"),
            Self::Response(Response { id, reply: Ok(_) }) => (Some(id), None, "result"),
            Self::Response(Response { id, reply: Err(_) }) => (Some(id), None, "error"),
        };
        let body = self.body();
        let mut out = Vec::with_capacity(body.encoded_length() + 128);
        let mut write = |parts: &[&str]| parts.iter().for_each(|part| out.extend(part.as_bytes()));
        write(&[prefix, r#"{"jsonrpc":"2.0""#]);
        if let Some(id) = id {
            write(&[r#","id":"#, id.text()]);
        }
        if let Some(method) = method {
            write(&[r#","method":"#, Json::from(method.name()).text()]);
        }
        if method.is_none() || !body.is_empty() {
            write(&[",\"", key, "\":"]);
            body.write(&mut out);
        }
        out.push(b'}');
        out.extend(suffix.as_bytes());
        out
    }

    /// The parameters, result or error.
    pub fn body(&self) -> &Object {
        match self {
            Self::Request(Request { params, .. })
            | Self::Notification(Notification { params, .. }) => params,
            Self::Response(Response { reply, .. }) => {
                reply.as_ref().unwrap_or_else(RpcError::as_object)
            }
        }
    }

    pub fn notification(method: Method, params: Object) -> Self {
        Self::Notification(Notification { method, params })
    }

    pub fn response(id: Json, reply: Reply) -> Self {
        Self::Response(Response { id, reply })
    }

    fn from_envelope(json: &Json) -> Result<Self, &'static str> {
        if json.is_array() {
            return Err("batches are not supported; send one message at a time");
        }
        let envelope = json.to_object().ok_or("a message must be a JSON object")?;
        if !envelope.get("jsonrpc").is_some_and(|version| version.is("2.0")) {
            return Err(r#""jsonrpc" must be "2.0""#);
        }
        let present = |key| envelope.get(key).filter(|value| !value.is_null());
        let id = present("id").cloned();
        if id.as_ref().is_some_and(|id| !id.is_string() && !id.is_number()) {
            return Err(r#""id" must be a string or a number"#);
        }
        match (envelope.get("method"), present("result"), present("error")) {
            (Some(method), None, None) => {
                let method = method.as_str().ok_or(r#""method" must be a string"#)?.as_ref().into();
                let params = present("params").map_or(Some(Object::new()), Json::to_object);
                let params = params.ok_or(r#""params" must be an object"#)?;
                match id {
                    Some(id) => Ok(Self::Request(Request { id, method, params })),
                    None if envelope.has("id") => Err(r#""id" must not be null"#),
                    None => Ok(Self::notification(method, params)),
                }
            }
            (None, Some(result), None) => {
                let result = result.to_object().ok_or(r#""result" must be an object"#)?;
                Ok(Self::response(id.ok_or(r#"a result needs an "id""#)?, Ok(result)))
            }
            (None, None, Some(error)) => {
                let error =
                    RpcError::from_json(error).ok_or("an error needs a code and a message")?;
                Ok(Self::response(id.unwrap_or(Json::NULL), Err(error)))
            }
            _ => Err(r#"a message has exactly one of "method", "result" and "error""#),
        }
    }
}

impl Malformed {
    /// The error response that tells the sender.
    pub fn into_response(self) -> Message {
        let id = self.id.filter(|_| !self.is_response);
        Message::response(id.unwrap_or(Json::NULL), Err(self.error))
    }
}

impl Skim {
    pub(crate) fn refuse_as_too_large(self) -> Malformed {
        let limit = MAX_MESSAGE_BYTES >> 20;
        self.refuse(invalid_request(&format!("the message is larger than {limit} MiB")))
    }
}

fn invalid_request(cause: &str) -> RpcError {
    RpcError::new(RpcError::INVALID_REQUEST, format_args!("Invalid request: {cause}"))
}
