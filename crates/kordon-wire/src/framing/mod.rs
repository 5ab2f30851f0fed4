//! Cuts byte streams into messages, in bounded memory.

mod sse;

use bytes::{Bytes, BytesMut};

pub use self::sse::{Event, SseDecoder};
use crate::skim::Skim;
use crate::{MAX_MESSAGE_BYTES, Malformed, Message};

/// The text of one message, gathered from pieces. Past the size limit only its id is kept.
#[derive(Debug, Default)]
pub struct Frame(Content);

#[derive(Debug, Default)]
enum Content {
    #[default]
    Empty,
    /// Most messages arrive in one piece, which then need not be copied.
    Whole(Bytes),
    Joined(BytesMut),
    TooLarge(Skim),
}

impl Frame {
    pub fn push(&mut self, piece: Bytes) {
        if piece.is_empty() {
            return;
        }
        if self.text().len() + piece.len() > MAX_MESSAGE_BYTES && !self.is_too_large() {
            self.0 = Content::TooLarge(Skim::of(self.text()));
        }
        match &mut self.0 {
            Content::Empty => self.0 = Content::Whole(piece),
            Content::Whole(first) => {
                let mut joined = BytesMut::with_capacity(first.len() + piece.len());
                joined.extend_from_slice(first);
                joined.extend_from_slice(&piece);
                self.0 = Content::Joined(joined);
            }
            Content::Joined(joined) => joined.extend_from_slice(&piece),
            Content::TooLarge(skim) => skim.feed(&piece),
        }
    }

    pub fn text(&self) -> &[u8] {
        match &self.0 {
            Content::Empty | Content::TooLarge(_) => &[],
            Content::Whole(text) => text,
            Content::Joined(text) => text,
        }
    }

    pub fn is_too_large(&self) -> bool {
        matches!(self.0, Content::TooLarge(_))
    }

    pub fn is_blank(&self) -> bool {
        !self.is_too_large() && self.text().trim_ascii().is_empty()
    }

    pub fn parse(self) -> Result<Message, Malformed> {
        match self.0 {
            Content::Empty => Message::parse(Bytes::new()),
            Content::Whole(text) => Message::parse(text),
            Content::Joined(text) => Message::parse(text.freeze()),
            Content::TooLarge(skim) => Err(skim.refuse_as_too_large()),
        }
    }
}

/// One message a line, as on stdio.
#[derive(Debug, Default)]
pub struct LineDecoder {
    line: Frame,
}

impl LineDecoder {
    /// Takes the next line that is not blank off `input`, or else all of `input`.
    pub fn decode(&mut self, input: &mut Bytes) -> Option<Frame> {
        while let Some(end) = memchr::memchr(b'\n', input) {
            self.line.push(input.split_to(end + 1).slice(..end));
            if let Some(line) = self.finish() {
                return Some(line);
            }
        }
        self.line.push(std::mem::take(input));
        None
    }

    /// The last line, where the stream ends without a line break.
    pub fn finish(&mut self) -> Option<Frame> {
        Some(std::mem::take(&mut self.line)).filter(|line| !line.is_blank())
    }
}
