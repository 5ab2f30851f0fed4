//! One client on a pair of streams.

use std::sync::Arc;
use std::time::Duration;

use kordon_upstream::pipe::LineReader;
use kordon_wire::{Message, Method};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};

use crate::Session;
use crate::session::Outbox;

/// How long requests get to finish once the client has closed its side.
const DRAINING: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_millis(5);

/// Serves the client until it closes either stream, or `stop` completes.
pub async fn serve_stdio(
    session: Arc<Session>,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    stop: impl Future<Output = ()>,
) {
    let (outbox, inbox) = Outbox::new();
    let mut writer = tokio::spawn(inbox.write_to(output, |message| message.encode("", "\n")));
    let mut reader = tokio::spawn(read(session.clone(), input, outbox));
    tokio::select! {
        _ = &mut reader => {}
        _ = &mut writer => {}
        () = stop => {}
    }
    reader.abort();
    writer.abort();
    session.close();
}

async fn read(session: Arc<Session>, input: impl AsyncRead + Unpin, outbox: Outbox) {
    let mut lines = LineReader::new(input);
    let mut streams = Vec::new();
    while let Some(line) = lines.next().await {
        match line.parse() {
            Ok(message) => {
                if let Message::Request(request) = &message
                    && request.method == Method::Listen
                {
                    streams.push(request.id.clone());
                }
                session.accept(message, &outbox);
            }
            Err(malformed) if malformed.is_response => {
                malformed
                    .id
                    .iter()
                    .for_each(|id| session.settle_question(id, Err(malformed.error.clone())));
            }
            Err(malformed) => outbox.send(malformed.into_response()),
        }
        // A client that does not read its replies gets no more of them made.
        while outbox.is_congested() {
            sleep(TICK).await;
        }
    }
    streams.iter().for_each(|id| session.cancel(id));
    let drained = async {
        while session.requests_in_flight() > 0 || !outbox.is_flushed() {
            sleep(TICK).await;
        }
    };
    let _ = timeout(DRAINING, drained).await;
}
