//! Server-sent events, as the HTML standard defines them.

use bytes::{Buf, Bytes};

use super::Frame;

/// Names and values of fields other than `data` are cut off here.
const MAX_FIELD_BYTES: usize = 1024;

#[derive(Debug, Default)]
pub struct Event {
    /// Empty for the default type, `message`.
    pub name: String,
    pub data: Frame,
}

impl Event {
    pub fn is_message(&self) -> bool {
        self.name.is_empty() || self.name == "message"
    }
}

#[derive(Debug, Default)]
pub struct SseDecoder {
    event: Event,
    line: Line,
    /// The line so far, unless it is data.
    field: Vec<u8>,
    after_carriage_return: bool,
    last_id: Option<String>,
    retry_millis: Option<u64>,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum Line {
    #[default]
    Field,
    DataStart,
    Data,
}

impl SseDecoder {
    /// Takes the next event that has data off `input`, or else all of `input`.
    pub fn decode(&mut self, input: &mut Bytes) -> Option<Event> {
        while let Some(&first) = input.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                input.advance(1);
            } else if matches!(first, b'\r' | b'\n') {
                self.after_carriage_return = input.get_u8() == b'\r';
                if let Some(event) = self.end_line() {
                    return Some(event);
                }
            } else {
                self.continue_line(input);
            }
        }
        None
    }

    /// The event that a server left unfinished when it closed the stream.
    pub fn finish(&mut self) -> Option<Event> {
        self.end_line().or_else(|| self.end_line())
    }

    /// A decoder for the stream that continues this one.
    #[must_use]
    pub fn resumed(&self) -> Self {
        Self { last_id: self.last_id.clone(), retry_millis: self.retry_millis, ..Self::default() }
    }

    /// Where to resume a broken stream.
    pub fn last_id(&self) -> Option<&str> {
        self.last_id.as_deref()
    }

    pub fn retry_millis(&self) -> Option<u64> {
        self.retry_millis
    }

    fn continue_line(&mut self, input: &mut Bytes) {
        match self.line {
            Line::Field => {
                let byte = input.get_u8();
                if self.field.len() < MAX_FIELD_BYTES {
                    self.field.push(byte);
                }
                if self.field == "\u{feff}".as_bytes() {
                    self.field.clear();
                } else if self.field == b"data:" {
                    self.line = Line::DataStart;
                }
            }
            Line::DataStart => {
                input.advance(usize::from(input.starts_with(b" ")));
                if !self.event.data.is_blank() {
                    self.event.data.push(Bytes::from_static(b"\n"));
                }
                self.line = Line::Data;
            }
            Line::Data => {
                let end = memchr::memchr2(b'\r', b'\n', input).unwrap_or(input.len());
                self.event.data.push(input.split_to(end));
            }
        }
    }

    fn end_line(&mut self) -> Option<Event> {
        if self.field.is_empty() {
            return Some(std::mem::take(&mut self.event)).filter(|event| !event.data.is_blank());
        }
        let line = String::from_utf8_lossy(&self.field);
        if let Some((name, value)) = line.split_once(':') {
            let value = value.strip_prefix(' ').unwrap_or(value);
            match name {
                "event" => value.clone_into(&mut self.event.name),
                "id" => self.last_id = Some(value.to_owned()).filter(|id| !id.is_empty()),
                "retry" => self.retry_millis = value.parse().ok().or(self.retry_millis),
                _ => {}
            }
        }
        self.field.clear();
        self.line = Line::Field;
        None
    }
}
