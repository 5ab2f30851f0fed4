//! One module for each page.

mod activity;
mod alerts;
mod appraisal;
mod approvals;
mod call;
mod changes;
mod chart;
mod fields;
mod flow;
mod permissions;
mod servers;
mod sessions;
mod trial;

use axum::Router;
use axum::routing::{get, post};

pub(crate) use self::appraisal::Appraisals;
pub(crate) use self::approvals::headline;

/// Names go in the query, since in a path `..` would not arrive.
pub(crate) fn routes() -> Router {
    Router::new()
        .route("/", get(approvals::show))
        .route("/approvals/answer", post(approvals::answer))
        .route("/approvals/revoke", post(approvals::revoke))
        .route("/activity", get(activity::show))
        .route("/activity/{file}", get(activity::export))
        .route("/calls/{id}", get(call::show))
        .route("/sessions", get(sessions::list))
        .route("/session", get(sessions::show))
        .route("/alerts", get(alerts::show).post(alerts::readmit))
        .route("/holds", post(alerts::hold))
        .route("/servers", get(servers::list))
        .route("/server", get(servers::show).post(servers::check))
        .route("/changes", get(changes::show).post(changes::accept))
        .route("/permissions", get(permissions::show))
        .route("/try", get(trial::show).post(trial::make))
}
