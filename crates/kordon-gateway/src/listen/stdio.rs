//! One client on a pair of streams.

use std::sync::Arc;
use std::time::Duration;

use kordon_upstream::pipe::LineReader;
use kordon_wire::{Message, Method, Request};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::{sleep, timeout};

use crate::session::Outbox;
use crate::{Session, Task};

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
    session.set_local();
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
    let (mut streams, mut unsolicited) = (Vec::new(), None);
    while let Some(line) = lines.next().await {
        match line.parse() {
            Ok(Message::Request(request))
                if request.method == Method::Initialize && unsolicited.is_none() =>
            {
                unsolicited = initialize(&session, request, &outbox).await;
            }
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

/// Some clients give up unless the reply is the first that they hear, so what servers say unasked
/// is held back until then. Returns the task that passes it on, if the session is open.
async fn initialize(session: &Arc<Session>, request: Request, outbox: &Outbox) -> Option<Task> {
    let (id, outbox, (held, mut inbox)) = (request.id.clone(), outbox.clone(), Outbox::new());
    let reply = session.answer_boxed(request, held).await;
    let is_open = reply.is_ok();
    outbox.send(Message::response(id, reply));
    let pass_on = async move {
        while let Some(message) = std::future::poll_fn(|cx| inbox.poll_recv(cx)).await {
            match message {
                Message::Notification(_) => outbox.offer(message),
                _ => outbox.send(message),
            }
        }
    };
    is_open.then(|| Task::spawn(pass_on))
}
