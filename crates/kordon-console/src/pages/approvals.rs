//! The questions that wait, and the answers that still hold.

use askama::Template;
use axum::Form;
use axum::response::Redirect;
use kordon_config::console::Role;
use kordon_gateway::describe;
use kordon_store::{Answer, Approval, Standing, State};
use kordon_wire::Json;
use serde::Deserialize;

use crate::problem::{Problem, Result};
use crate::text::{Layout, Number, Time, Words};
use crate::visit::{Page, Visit};

const MAX_CARDS: usize = 30;
const MAX_ROWS: usize = 300;

#[derive(Template)]
#[template(path = "approvals.html")]
struct Approvals {
    cards: Vec<Card>,
    more: usize,
    answered: Vec<Approval>,
    standing: Vec<Standing>,
    older: usize,
    is_approver: bool,
}

struct Card {
    approval: Approval,
    may_answer: bool,
    /// Kordon's sentences on what earlier results held, and its other reasons to ask.
    origins: Vec<String>,
    doubts: Vec<String>,
    arguments: Json,
}

#[derive(Deserialize)]
pub(super) struct Choice {
    id: String,
    #[serde(default)]
    answer: String,
}

pub(super) async fn show(visit: Visit) -> Page {
    let store = visit.store();
    let (mut waiting, mut answered): (Vec<_>, Vec<_>) =
        store.open_approvals().await?.into_iter().partition(|it| it.state == State::Pending);
    waiting.sort_by_key(|approval| !visit.may_answer(&approval.identity));
    answered.extend(store.denied_approvals().await?);
    answered.sort_by_key(|approval| std::cmp::Reverse(approval.asked));
    answered.truncate(MAX_ROWS);
    let standing = store.standing_approvals().await?;
    let page = Approvals {
        more: waiting.len().saturating_sub(MAX_CARDS),
        cards: waiting.into_iter().take(MAX_CARDS).map(|it| Card::new(it, &visit)).collect(),
        answered,
        older: standing.len().saturating_sub(MAX_ROWS),
        standing: standing.into_iter().rev().take(MAX_ROWS).collect(),
        is_approver: visit.is_approver(),
    };
    visit.page("Approvals", &page).await
}

pub(super) async fn answer(visit: Visit, Form(choice): Form<Choice>) -> Result<Redirect> {
    visit.require(Role::Approver)?;
    let answer: Answer = choice
        .answer
        .parse()
        .map_err(|_| Problem::invalid("An answer is once, always or deny."))?;
    let gone = || {
        Problem::outdated("This question is answered already, or has expired.")
            .leading_to("./", "Back to approvals")
    };
    let approval = visit.store().approval(&choice.id).await?.ok_or_else(gone)?;
    if !visit.may_answer(&approval.identity) {
        return Err(Problem::forbidden(
            "Only a member of the group in approvals.by may answer, and not for their own call.",
        ));
    }
    if answer == Answer::Always && approval.question.always.is_empty() {
        return Err(Problem::invalid("This call can only be allowed once."));
    }
    let is_taken = visit.store().answer(&approval, answer, &visit.person.name).await?;
    is_taken.then(|| visit.done("", &choice.answer)).ok_or_else(gone)
}

pub(super) async fn revoke(visit: Visit, Form(choice): Form<Choice>) -> Result<Redirect> {
    visit.require(Role::Approver)?;
    let is_revoked = visit.store().revoke_approval(&choice.id).await?;
    let gone = || {
        Problem::outdated("This answer has been used or taken back already.")
            .leading_to("./", "Back to approvals")
    };
    is_revoked.then(|| visit.done("", "revoked")).ok_or_else(gone)
}

/// Who wants to do what, in the words that the terminal uses too.
pub(crate) fn headline(approval: &Approval) -> String {
    let question = describe(approval);
    question.lines().next().unwrap_or_default().trim_start_matches("Kordon: ").into()
}

impl Card {
    fn new(approval: Approval, visit: &Visit) -> Self {
        let question = &approval.question;
        let (origins, doubts) = question
            .reasons
            .iter()
            .cloned()
            .partition(|reason| reason.contains("the result of call "));
        let arguments =
            Json::parse(question.arguments.clone()).unwrap_or(question.arguments.as_str().into());
        Self {
            may_answer: visit.may_answer(&approval.identity),
            approval,
            origins,
            doubts,
            arguments,
        }
    }

    fn headline(&self) -> String {
        headline(&self.approval)
    }
}
