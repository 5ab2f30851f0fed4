//! The loopback address to which the browser comes back.

use std::net::Ipv4Addr;

use anyhow::{Context, Result};
use axum::extract::{RawQuery, State};
use axum::routing::get;
use kordon_oauth::Attempt;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use url::Url;

use crate::output;

pub(super) struct Callback {
    pub url: Url,
    listener: TcpListener,
}

pub(super) struct Answer {
    pub query: String,
    /// Takes what the browser is to show, unless the address was pasted.
    page: Option<oneshot::Sender<&'static str>>,
}

impl Callback {
    pub(super) async fn listen(port: Option<u16>) -> Result<Self> {
        let address = (Ipv4Addr::LOCALHOST, port.unwrap_or_default());
        let listener = TcpListener::bind(address).await.context("cannot listen for the browser")?;
        Ok(Self { url: format!("http://{}/callback", listener.local_addr()?).parse()?, listener })
    }

    /// Whatever else comes is turned away, and does not end the wait.
    pub(super) async fn answer_to(self, attempt: &Attempt) -> Result<Answer> {
        let (sender, mut answers) = mpsc::channel(8);
        let pasted = sender.clone();
        std::thread::spawn(move || {
            std::io::stdin().lines().map_while(Result::ok).try_for_each(|line| {
                let query = line.trim().split_once('?').unwrap_or_default().1.into();
                pasted.blocking_send(Answer { query, page: None }).ok()
            })
        });
        let pages = axum::Router::new().route("/callback", get(receive)).with_state(sender);
        tokio::spawn(axum::serve(self.listener, pages).into_future());
        loop {
            match answers.recv().await.context("cannot listen for the browser")? {
                answer if attempt.is_answered_by(&answer.query) => return Ok(answer),
                Answer { page: None, .. } => output::note("That is not the answer to this login."),
                _ => {}
            }
        }
    }
}

impl Answer {
    pub(super) async fn reply(self, is_logged_in: bool) {
        let text = match is_logged_in {
            true => "Kordon is logged in. You can close this page.",
            false => "The login failed. The terminal says why.",
        };
        if self.page.is_some_and(|page| page.send(text).is_ok()) {
            // The page is written before the process can end.
            tokio::task::yield_now().await;
        }
    }
}

async fn receive(
    State(answers): State<mpsc::Sender<Answer>>,
    RawQuery(query): RawQuery,
) -> &'static str {
    let (page, text) = oneshot::channel();
    let _ = answers.send(Answer { query: query.unwrap_or_default(), page: Some(page) }).await;
    text.await.unwrap_or("This is not the login that Kordon is waiting for.")
}
