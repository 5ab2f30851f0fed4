//! One request by someone who is signed in, and the frame around every page.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::{Html, Redirect};
use kordon_config::Config;
use kordon_config::console::Role;
use kordon_gateway::overview::{CONSOLE, ServerOverview, state_of};
use kordon_gateway::{Gateway, Principal, Session};
use kordon_store::{PinKind, Store};

use crate::Console;
use crate::live::waiting;
use crate::problem::{Problem, Result};
use crate::sign_in::Person;

pub(crate) type Page = Result<Html<String>>;

/// What a page says after a form has been sent. An address names it, and so cannot put words there.
const NOTICES: [(&str, &str); 6] = [
    ("once", "Allowed once."),
    ("always", "Allowed, now and from now on."),
    ("deny", "Denied."),
    ("revoked", "Taken back. The next such call will ask."),
    ("held", "Held. No such call goes through now."),
    ("accepted", "Accepted. Agents get the new definition."),
];

#[derive(Debug, Clone)]
pub(crate) struct Visit {
    pub console: Arc<Console>,
    pub config: Arc<Config>,
    /// With the groups that the configuration puts them in.
    pub person: Person,
    pub role: Role,
    pub ticket: String,
    /// Without the console's base.
    uri: Uri,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    visit: &'a Visit,
    title: &'a str,
    body: String,
    notice: Option<&'static str>,
    sections: Vec<Section>,
}

struct Section {
    address: &'static str,
    name: &'static str,
    /// Pressed after `g`.
    key: char,
    is_current: bool,
    /// Of things that need a person, with its name in the live events.
    count: Option<(&'static str, usize)>,
}

impl Visit {
    pub(crate) fn new(
        console: Arc<Console>,
        mut person: Person,
        ticket: String,
        uri: &Uri,
    ) -> Result<Self> {
        let config = Arc::new(console.gateway.config());
        let role = console.role_of(&config, &person)?;
        person.groups = person.all_groups(&config);
        Ok(Self { console, config, person, role, ticket, uri: uri.clone() })
    }

    pub(crate) fn gateway(&self) -> &Arc<Gateway> {
        &self.console.gateway
    }

    pub(crate) fn store(&self) -> &Store {
        self.gateway().store()
    }

    pub(crate) fn is_approver(&self) -> bool {
        self.role >= Role::Approver
    }

    pub(crate) fn is_admin(&self) -> bool {
        self.role == Role::Admin
    }

    pub(crate) fn require(&self, role: Role) -> Result<()> {
        let refusal = || {
            Problem::forbidden(format!("This needs the role {role}, and yours is {}.", self.role))
        };
        (self.role >= role).then_some(()).ok_or_else(refusal)
    }

    /// Whether this person may answer a question about a call by `caller`.
    pub(crate) fn may_answer(&self, caller: &str) -> bool {
        let Person { name, groups } = &self.person;
        self.is_approver() && self.config.approvals.may_answer(name, groups, caller)
    }

    /// The person as a caller.
    pub(crate) fn principal(&self) -> Arc<Principal> {
        let Person { name: identity, groups } = self.person.clone();
        Arc::new(Principal { identity, groups, client: CONSOLE.into(), ..Principal::default() })
    }

    pub(crate) fn session(&self, server: Option<&str>) -> Result<Arc<Session>> {
        Ok(self.gateway().session(self.principal(), server)?)
    }

    pub(crate) async fn server(&self, name: &str) -> Result<ServerOverview> {
        let found = self.session(Some(name))?.overview().await?.pop();
        found.ok_or_else(|| Problem::missing("This server is not configured any more."))
    }

    /// The server and name of each tool that no rule can allow, as it awaits a review.
    pub(crate) async fn withheld(&self, server: Option<&str>) -> Result<Vec<(String, String)>> {
        let mut reviews = self.store().reviews(server).await?;
        reviews.retain(|review| review.kind == PinKind::Tool && state_of(review) != "drifted");
        Ok(reviews.into_iter().map(|review| (review.server, review.name)).collect())
    }

    /// Leads back to `page`, which then says what was done.
    pub(crate) fn done(&self, page: &str, notice: &str) -> Redirect {
        Redirect::to(&format!("{}/{page}?done={notice}", self.console.base))
    }

    pub(crate) async fn page(&self, title: &str, body: &(impl Template + Sync)) -> Page {
        let here = self.uri.path().split('/').nth(1).unwrap_or_default();
        let section = |address, name, key, also: &str, count| Section {
            address,
            name,
            key,
            is_current: here == address || here == also,
            count,
        };
        let changes = self.console.changes.load(Ordering::Relaxed);
        let holds = self.store().holds().await?.len();
        let mut sections = vec![
            section(
                "",
                "Approvals",
                'a',
                "approvals",
                Some(("waiting", waiting(self.store()).await?.len())),
            ),
            section("activity", "Activity", 'c', "calls", None),
            section("sessions", "Sessions", 'e', "session", None),
            section("alerts", "Alerts", 'l', "holds", Some(("holds", holds))),
            section("servers", "Servers", 's', "server", None),
            section("changes", "Changes", 'h', "changes", Some(("changes", changes))),
            section("permissions", "Permissions", 'p', "permissions", None),
        ];
        sections.extend(self.is_admin().then(|| section("try", "Try a call", 't', "try", None)));
        let done = self.uri.query().and_then(|query| query.strip_prefix("done="));
        let notice = NOTICES.iter().find(|(name, _)| Some(*name) == done).map(|(_, words)| *words);
        Ok(Html(Frame { visit: self, title, body: body.render()?, notice, sections }.render()?))
    }

    /// This page's own address, relative to the base.
    fn here(&self) -> String {
        format!(".{}", self.uri.path_and_query().map_or("/", |it| it.as_str()))
    }
}

impl<S: Sync> FromRequestParts<S> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.remove().ok_or_else(|| Problem::signed_out("Sign in first."))
    }
}
