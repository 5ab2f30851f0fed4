//! HTTP+SSE, from 2024-11-05: one stream carries all that the server says, and names where to POST.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method, Uri};
use kordon_wire::{Message, Request};
use tokio::task::JoinSet;

use super::{Client, Events, body_of, post_headers, stream_headers};
use crate::switchboard::Switchboard;
use crate::{Failure, Remote};

#[derive(Debug)]
pub(crate) struct Sse {
    client: Arc<Client>,
    board: Arc<Switchboard>,
    mailbox: Uri,
}

impl Sse {
    pub(crate) async fn open(
        remote: &Remote,
        board: &Arc<Switchboard>,
        tasks: &mut JoinSet<()>,
    ) -> Result<Arc<Self>, Failure> {
        let client = Client::new(remote)?;
        let headers = stream_headers(HeaderMap::new());
        let response = client.send(Method::GET, None, headers, Bytes::new()).await?;
        if !response.status.is_success() {
            return Err(Failure::Status(response.status));
        }
        let mut events = Events::new(response, Bytes::new());
        let first = events.next().await?.filter(|event| event.name == "endpoint");
        let first = first.ok_or(Failure::Broken("its stream names no endpoint".into()))?;
        let mailbox = client.resolve(String::from_utf8_lossy(first.data.text()).trim())?;

        let listener = board.clone();
        tasks.spawn(async move {
            while let Ok(Some(event)) = events.next().await {
                if event.is_message() {
                    listener.deliver(event.data.parse(), None);
                }
            }
            listener.close(Failure::Broken("it closed its event stream".into()));
        });
        Ok(Arc::new(Self { client, board: board.clone(), mailbox }))
    }

    pub(crate) async fn call(self: Arc<Self>, id: i64, request: Request) {
        if let Err(failure) = self.post(&Message::Request(request)).await {
            self.board.end(id, Err(failure));
        }
    }

    pub(crate) async fn post(&self, message: &Message) -> Result<(), Failure> {
        let (headers, body) = (post_headers(HeaderMap::new()), body_of(message));
        self.client.send(Method::POST, Some(&self.mailbox), headers, body).await?.accept().await
    }
}
