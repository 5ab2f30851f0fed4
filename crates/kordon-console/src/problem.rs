//! Why a request got no page.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use kordon_gateway::response::ResponseError;

use crate::text::Words;

pub(crate) type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, Clone, Template)]
#[template(path = "problem.html")]
pub(crate) struct Problem {
    pub status: StatusCode,
    text: String,
    /// The address and the words of a link.
    way_on: Option<(String, &'static str)>,
}

/// The page around a problem, for someone who is not signed in.
#[derive(Template)]
#[template(path = "outside.html")]
struct Outside<'a> {
    problem: &'a Problem,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, text: impl ToString) -> Self {
        Self { status, text: text.to_string(), way_on: None }
    }

    pub(crate) fn invalid(text: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, text)
    }

    pub(crate) fn signed_out(text: impl ToString) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, text)
    }

    pub(crate) fn forbidden(text: impl ToString) -> Self {
        Self::new(StatusCode::FORBIDDEN, text)
    }

    pub(crate) fn missing(text: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, text)
    }

    /// What the page showed is no longer so.
    pub(crate) fn outdated(text: impl ToString) -> Self {
        Self::new(StatusCode::CONFLICT, text)
    }

    pub(crate) fn leading_to(self, address: impl Into<String>, words: &'static str) -> Self {
        Self { way_on: Some((address.into(), words)), ..self }
    }

    pub(crate) fn title(&self) -> &'static str {
        match self.status {
            StatusCode::BAD_REQUEST => "That will not work",
            StatusCode::UNAUTHORIZED => "You are not signed in",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::CONFLICT => "Nothing was changed",
            _ => "Something failed",
        }
    }

    pub(crate) fn unexpected(error: impl std::fmt::Display) -> Self {
        tracing::error!("the console failed: {error}");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "The console could not do this. Kordon's log has the cause.",
        )
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let page = Outside { problem: &self }.render().unwrap_or_default();
        (self.status, axum::Extension(self), Html(page)).into_response()
    }
}

impl From<kordon_store::StoreError> for Problem {
    fn from(error: kordon_store::StoreError) -> Self {
        Self::unexpected(error)
    }
}

impl From<askama::Error> for Problem {
    fn from(error: askama::Error) -> Self {
        Self::unexpected(error)
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::unexpected(error)
    }
}

impl From<kordon_wire::RpcError> for Problem {
    fn from(error: kordon_wire::RpcError) -> Self {
        Self::unexpected(error.message())
    }
}

impl From<kordon_gateway::StartError> for Problem {
    fn from(error: kordon_gateway::StartError) -> Self {
        Self::missing(error)
    }
}

impl From<ResponseError> for Problem {
    fn from(error: ResponseError) -> Self {
        match error {
            ResponseError::Store(error) => error.into(),
            ResponseError::Refused(cause) => Self::outdated(format!("{}.", cause.capitalized())),
        }
    }
}

impl From<kordon_oauth::Error> for Problem {
    fn from(error: kordon_oauth::Error) -> Self {
        match error {
            kordon_oauth::Error::Unreachable(_) => Self::unexpected(error),
            _ => Self::signed_out(format!("The sign-in failed: {error}.")),
        }
    }
}
