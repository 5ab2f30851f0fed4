//! Both ends of a stream of messages, for servers and clients alike.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll};

use bytes::{Bytes, BytesMut};
use kordon_wire::MAX_MESSAGE_BYTES;
use kordon_wire::framing::{Frame, LineDecoder};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;

const READ_BYTES: usize = 64 << 10;
/// With this much waiting, the other side is taken to have stopped reading.
const BACKLOG_BYTES: usize = 2 * MAX_MESSAGE_BYTES;

/// A queue that never makes its sender wait, so one slow reader cannot hold up others.
pub fn queue<T>() -> (Sender<T>, Receiver<T>) {
    let (items, inbox) = mpsc::unbounded_channel();
    let backlog = Arc::<AtomicUsize>::default();
    (Sender { items, backlog: backlog.clone() }, Receiver { inbox, backlog })
}

#[derive(Debug)]
pub struct Sender<T> {
    items: mpsc::UnboundedSender<(T, usize)>,
    backlog: Arc<AtomicUsize>,
}

#[derive(Debug)]
pub struct Receiver<T> {
    inbox: mpsc::UnboundedReceiver<(T, usize)>,
    backlog: Arc<AtomicUsize>,
}

impl<T> Sender<T> {
    /// Returns whether the receiver is still there.
    pub fn send(&self, item: T, bytes: usize) -> bool {
        self.backlog.fetch_add(bytes, Ordering::Relaxed);
        self.items.send((item, bytes)).is_ok()
    }

    pub fn is_congested(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) > BACKLOG_BYTES
    }

    /// Whether everything that was sent has been taken, or written.
    pub fn is_flushed(&self) -> bool {
        self.backlog.load(Ordering::Relaxed) == 0
    }

    pub async fn closed(&self) {
        self.items.closed().await;
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), backlog: self.backlog.clone() }
    }
}

impl<T> Receiver<T> {
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        self.inbox.poll_recv(cx).map(|next| {
            let (item, bytes) = next?;
            self.backlog.fetch_sub(bytes, Ordering::Relaxed);
            Some(item)
        })
    }

    /// Writes each item until the senders are gone, joining those that are waiting.
    pub async fn write_to(
        mut self,
        output: impl AsyncWrite + Unpin,
        encode: impl Fn(T) -> Vec<u8>,
    ) -> io::Result<()> {
        let mut output = BufWriter::new(output);
        while let Some((item, bytes)) = self.inbox.recv().await {
            output.write_all(&encode(item)).await?;
            if self.inbox.is_empty() {
                output.flush().await?;
            }
            self.backlog.fetch_sub(bytes, Ordering::Relaxed);
        }
        Ok(())
    }
}

#[derive(Debug)]
pub struct LineReader<R> {
    input: R,
    buffer: BytesMut,
    unread: Bytes,
    decoder: LineDecoder,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(input: R) -> Self {
        let (buffer, unread, decoder) = Default::default();
        Self { input, buffer, unread, decoder }
    }

    /// The next line, or `None` at the end of the stream. Safe to cancel.
    pub async fn next(&mut self) -> Option<Frame> {
        // One read can hold a thousand lines, and whoever takes them needs a turn too.
        tokio::task::coop::consume_budget().await;
        loop {
            if let Some(line) = self.decoder.decode(&mut self.unread) {
                return Some(line);
            }
            if self.buffer.capacity() < READ_BYTES / 4 {
                self.buffer.reserve(READ_BYTES);
            }
            match self.input.read_buf(&mut self.buffer).await {
                Ok(0) | Err(_) => return self.decoder.finish(),
                Ok(_) => self.unread = self.buffer.split().freeze(),
            }
        }
    }
}
