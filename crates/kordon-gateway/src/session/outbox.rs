//! Messages on their way to a client.

use kordon_upstream::pipe;
use kordon_wire::Message;

pub(crate) type Inbox = pipe::Receiver<Message>;

#[derive(Debug, Clone)]
pub(crate) struct Outbox(pipe::Sender<Message>);

impl Outbox {
    pub(crate) fn new() -> (Self, Inbox) {
        let (sender, receiver) = pipe::queue();
        (Self(sender), receiver)
    }

    /// For replies and requests, which somebody is waiting for.
    pub(crate) fn send(&self, message: Message) {
        // A reply repeats the client's id, which may be of any size.
        let id = if let Message::Response(reply) = &message { reply.id.as_bytes() } else { &[] };
        let bytes = message.body().encoded_length() + id.len();
        // A small message can keep a whole read buffer alive, and is weighed accordingly.
        self.0.send(message, bytes + 4096);
    }

    /// For notifications, which a client that has stopped reading does without.
    pub(crate) fn offer(&self, message: Message) {
        if !self.is_congested() {
            self.send(message);
        }
    }

    pub(crate) fn is_congested(&self) -> bool {
        self.0.is_congested()
    }

    pub(crate) fn is_flushed(&self) -> bool {
        self.0.is_flushed()
    }

    pub(crate) async fn closed(&self) {
        self.0.closed().await;
    }
}
