//! The web pages of Kordon: rendered here, with one style sheet and one script.
//!
//! Every request passes `guard`, which refuses other sites, and then `sign_in`, which makes the
//! [`Visit`](visit::Visit) that each page needs.

mod export;
mod guard;
mod live;
mod local;
mod pages;
mod problem;
mod record;
mod sign_in;
mod text;
mod visit;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::response::Redirect;
use axum::routing::get;
use kordon_gateway::Gateway;
use kordon_oauth::Providers;

pub use self::local::Local;
use self::pages::Appraisals;
use self::problem::Problem;

const ROOT: &str = "/console";

#[derive(Debug)]
struct Console {
    gateway: Arc<Gateway>,
    is_local: bool,
    /// The path under which the pages lie, and to which the browser keeps the cookie.
    base: String,
    providers: Providers,
    appraisals: Appraisals,
    /// How many definitions await a review, as last counted.
    changes: AtomicUsize,
}

/// The pages under `/console` for `kordon serve`. People sign in with OpenID Connect.
pub fn for_team(gateway: Arc<Gateway>) -> Router {
    Console::new(gateway, false, ROOT.into()).router()
}

impl Console {
    fn new(gateway: Arc<Gateway>, is_local: bool, base: String) -> Arc<Self> {
        let (providers, appraisals, changes) = Default::default();
        Arc::new(Self { gateway, is_local, base, providers, appraisals, changes })
    }

    fn router(self: Arc<Self>) -> Router {
        let asset = |kind: &'static str, text: &'static str| {
            get(async move || ([(CONTENT_TYPE, kind)], text))
        };
        let open = sign_in::routes(&self)
            .route(
                "/console.css",
                asset("text/css; charset=utf-8", include_str!("../assets/console.css")),
            )
            .route(
                "/console.js",
                asset("text/javascript; charset=utf-8", include_str!("../assets/console.js")),
            )
            .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")));
        let pages = pages::routes()
            .route("/events", get(live::events))
            .merge(sign_in::way_out())
            .route_layer(from_fn_with_state(self.clone(), sign_in::admit));
        // A local console does not show which of its paths is the real one.
        let lost = match self.is_local {
            true => self.sign_in_needed(None),
            false => {
                Problem::missing("There is no such page.").leading_to(ROOT, "Open the console")
            }
        };
        Router::new()
            .nest(&format!("{}/", self.base), pages)
            .nest(ROOT, open.with_state(self.clone()))
            .route(ROOT, get(async || Redirect::to("/console/")))
            .fallback(async move || lost)
            .layer(from_fn_with_state(self, guard::protect))
    }
}
