//! An open connection, whatever carries it.

use std::sync::Arc;

use futures_util::FutureExt;
use http::HeaderMap;
use kordon_wire::{Json, Malformed, Message, Method, Object, Request, Revision, meta};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::http::{Sse, Streamable};
use crate::process::Process;
use crate::switchboard::{Asker, Switchboard, Unsolicited};
use crate::{Endpoint, Exchange, Failure, Greeting, Profile, Question, handshake};

/// A server that has completed its handshake. Dropping the connection ends the server's process.
#[derive(Debug)]
pub struct Connection {
    wire: Wire,
    greeting: Greeting,
    profile: Profile,
}

/// A request to a server.
#[derive(Debug, Clone)]
pub struct Outgoing {
    pub method: Method,
    pub params: Object,
    pub asker: Option<Asker>,
    /// `Mcp-Param-*` headers, for a modern server over HTTP.
    pub headers: HeaderMap,
}

/// A transport and the tasks that serve it, before or after the handshake.
#[derive(Debug)]
pub(crate) struct Wire {
    pub channel: Arc<Channel>,
    pub tasks: JoinSet<()>,
}

#[derive(Debug)]
pub(crate) struct Channel {
    pub board: Arc<Switchboard>,
    pub transport: Transport,
}

#[derive(Debug)]
pub(crate) enum Transport {
    Process(Process),
    Streamable(Arc<Streamable>),
    Sse(Arc<Sse>),
}

impl Outgoing {
    pub fn new(method: Method, params: Object) -> Self {
        Self { method, params, asker: None, headers: HeaderMap::new() }
    }
}

impl Connection {
    /// Connects in the client's own era if the server has it, as a direct connection would.
    pub async fn open(
        name: &str,
        endpoint: &Endpoint,
        profile: Profile,
    ) -> Result<(Self, mpsc::Receiver<Unsolicited>), Failure> {
        let (wire, greeting, unsolicited) = handshake::connect(name, endpoint, &profile).await?;
        Ok((Self { wire, greeting, profile }, unsolicited))
    }

    pub fn greeting(&self) -> &Greeting {
        &self.greeting
    }

    pub fn is_http(&self) -> bool {
        !matches!(self.wire.channel.transport, Transport::Process(_))
    }

    /// Sends a request, with the `_meta` that the server's era wants.
    pub fn request(&self, mut outgoing: Outgoing) -> Exchange {
        let progress_token = outgoing.params.edit(meta::KEY, |meta| {
            self.profile.stamp(meta, self.greeting.revision);
            meta.get(meta::PROGRESS_TOKEN).cloned()
        });
        self.wire.channel.request(outgoing, self.greeting.revision, progress_token)
    }

    pub fn notify(&self, method: Method, params: Object) {
        self.wire.channel.send(&Message::notification(method, params));
    }

    pub fn refuse(&self, request: Malformed) {
        self.wire.channel.send(&request.into_response());
    }

    /// Takes on the duty to answer a request that came outside any call.
    pub fn question(&self, request: Request) -> Question {
        Question::new(request, self.wire.channel.clone(), None)
    }

    pub fn is_closed(&self) -> bool {
        self.wire.channel.board.cause().is_some()
    }

    pub async fn closed(&self) -> Failure {
        self.wire.channel.board.closed().await
    }

    /// Ends the server's process or session, and waits until it has ended.
    pub async fn close(&self) {
        match &self.wire.channel.transport {
            Transport::Process(process) => {
                process.release();
                self.closed().await;
            }
            Transport::Streamable(http) => http.end_session().await,
            Transport::Sse(_) => {}
        }
    }
}

impl Wire {
    pub(crate) async fn open(
        name: &str,
        endpoint: &Endpoint,
    ) -> Result<(Self, mpsc::Receiver<Unsolicited>), Failure> {
        let (board, unsolicited) = Switchboard::new();
        let (board, mut tasks) = (Arc::new(board), JoinSet::new());
        let transport = match endpoint {
            Endpoint::Process(program) => {
                Transport::Process(Process::start(name, program, &board, &mut tasks)?)
            }
            Endpoint::Http(remote) => Transport::Streamable(Streamable::new(remote, &board)?),
            Endpoint::Sse(remote) => Transport::Sse(Sse::open(remote, &board, &mut tasks).await?),
        };
        Ok((Self { channel: Arc::new(Channel { board, transport }), tasks }, unsolicited))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.channel.board.close(Failure::Broken("the connection was closed".into()));
    }
}

impl Channel {
    pub(crate) fn request(
        self: &Arc<Self>,
        outgoing: Outgoing,
        revision: Revision,
        progress_token: Option<Json>,
    ) -> Exchange {
        let Outgoing { method, params, asker, headers } = outgoing;
        let (id, deliveries) = self.board.open_line(asker, progress_token);
        let mut needs_cancel_notice = !matches!(method, Method::Initialize | Method::Discover);
        let request = Request { id: id.into(), method, params };
        let transfer = match (&self.transport, self.board.cause()) {
            (_, Some(cause)) => Err(Failure::NotSent(cause.to_string())),
            (Transport::Process(process), _) => {
                process.send(&Message::Request(request)).map(|()| None)
            }
            (Transport::Streamable(http), _) => {
                needs_cancel_notice &= !revision.is_modern();
                Ok(Some(http.clone().call(id, request, revision, headers).boxed()))
            }
            (Transport::Sse(sse), _) => Ok(Some(sse.clone().call(id, request).boxed())),
        };
        let transfer = transfer.unwrap_or_else(|failure| {
            self.board.end(id, Err(failure));
            None
        });
        Exchange { channel: self.clone(), id, deliveries, transfer, needs_cancel_notice }
    }

    /// Sends a message that gets no reply, without waiting.
    pub(crate) fn send(self: &Arc<Self>, message: &Message) {
        if let Transport::Process(process) = &self.transport {
            let _ = process.send(message);
        } else if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let (channel, message) = (self.clone(), message.clone());
            runtime.spawn(async move { channel.deliver(&message).await });
        }
    }

    /// Sends a message that gets no reply, ahead of whatever is sent after this returns.
    pub(crate) async fn deliver(&self, message: &Message) -> Result<(), Failure> {
        match &self.transport {
            Transport::Process(process) => process.send(message),
            Transport::Streamable(http) => http.post(message).await,
            Transport::Sse(sse) => sse.post(message).await,
        }
    }
}
