//! Definitions that await a review, word by word.

use std::sync::atomic::Ordering;

use askama::Template;
use axum::Form;
use axum::response::Redirect;
use kordon_config::console::Role;
use kordon_gateway::overview::Reviewed;
use kordon_scan::Piece;
use kordon_store::Review;
use serde::Deserialize;

use crate::problem::{Problem, Result};
use crate::text::Number;
use crate::visit::{Page, Visit};

const MAX_CARDS: usize = 20;

#[derive(Template)]
#[template(path = "changes.html")]
struct Changes {
    cards: Vec<Card>,
    more: usize,
    is_admin: bool,
}

struct Card {
    review: Review,
    reviewed: Reviewed,
    /// It has a high finding, which the person must say that they have read.
    is_suspect: bool,
}

#[derive(Deserialize)]
pub(super) struct Acceptance {
    /// Names the very text that was shown.
    key: String,
    despite_findings: Option<String>,
}

pub(super) async fn show(visit: Visit) -> Page {
    let mut reviews = visit.store().reviews(None).await?;
    visit.console.changes.store(reviews.len(), Ordering::Relaxed);
    let more = reviews.len().saturating_sub(MAX_CARDS);
    reviews.truncate(MAX_CARDS);
    let page =
        Changes { cards: cards_of(&visit, reviews).await?, more, is_admin: visit.is_admin() };
    visit.page("Changes", &page).await
}

pub(super) async fn accept(visit: Visit, Form(form): Form<Acceptance>) -> Result<Redirect> {
    visit.require(Role::Admin)?;
    let mut reviews = visit.store().reviews(None).await?;
    reviews.retain(|review| key_of(review) == form.key);
    let Some(Card { review, is_suspect, .. }) = cards_of(&visit, reviews).await?.pop() else {
        let gone = Problem::outdated(
            "This is accepted already, or the server has changed it again since you looked.",
        );
        return Err(gone.leading_to("changes", "Back to changes"));
    };
    if is_suspect && form.despite_findings.is_none() {
        return Err(Problem::invalid(
            "This has a high finding. Tick the box to accept it all the same.",
        ));
    }
    visit.gateway().accept(&review, &visit.person.name).await?;
    Ok(visit.done("changes", "accepted"))
}

/// A server decides how long a comparison takes, so it is made off the thread that relays calls.
async fn cards_of(visit: &Visit, reviews: Vec<Review>) -> Result<Vec<Card>> {
    let config = visit.config.clone();
    let card = move |review: Review| {
        let reviewed = Reviewed::of(&review);
        let is_suspect =
            reviewed.findings.iter().any(|finding| finding.blocks(&config.scan.accept));
        Card { review, reviewed, is_suspect }
    };
    Ok(tokio::task::spawn_blocking(move || reviews.into_iter().map(card).collect()).await?)
}

fn key_of(Review { server, kind, name, digest, .. }: &Review) -> String {
    blake3::hash(format!("{server:?} {kind} {name:?} {digest}").as_bytes()).to_string()
}

impl Card {
    fn key(&self) -> String {
        key_of(&self.review)
    }
}
