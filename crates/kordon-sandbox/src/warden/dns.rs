//! Answers a server's address queries over TCP. No query is ever passed on.

use std::io::{self, Read, Write};
use std::net::IpAddr;

const HEADER: usize = 12;
const A: u16 = 1;
const AAAA: u16 = 28;
const NO_SUCH_NAME: u8 = 3;
const MAX_ANSWERS: usize = 32;

/// Serves one connection until it closes.
pub(super) fn serve(
    mut stream: impl Read + Write,
    look_up: impl Fn(&str) -> Vec<IpAddr>,
) -> io::Result<()> {
    // A resolver asks for both families of one name in a row, which makes one lookup.
    let mut last = (String::new(), Vec::new());
    loop {
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let mut message = vec![0; u16::from_be_bytes(length).into()];
        stream.read_exact(&mut message)?;
        let query = Query::parse(&message).ok_or(io::ErrorKind::InvalidData)?;
        if query.name != last.0 {
            last = (query.name.clone(), look_up(&query.name));
        }
        stream.write_all(&query.answer(&last.1))?;
    }
}

struct Query<'a> {
    id: [u8; 2],
    question: &'a [u8],
    name: String,
    kind: u16,
}

impl<'a> Query<'a> {
    fn parse(message: &'a [u8]) -> Option<Self> {
        let body = message.get(HEADER..)?;
        let (mut labels, mut rest) = (Vec::new(), body);
        while let (&length @ 1..=63, after) = rest.split_first()? {
            let (label, after) = after.split_at_checked(length.into())?;
            labels.push(str::from_utf8(label).ok().filter(|label| label.is_ascii())?);
            rest = after;
        }
        let &[0, high, low, _, _] = rest.first_chunk()? else { return None };
        Some(Self {
            id: *message.first_chunk()?,
            question: body.get(..body.len() - rest.len() + 5)?,
            name: Some(labels.join(".").to_ascii_lowercase()).filter(|name| name.len() < 254)?,
            kind: u16::from_be_bytes([high, low]),
        })
    }

    /// With the length in front.
    fn answer(&self, addresses: &[IpAddr]) -> Vec<u8> {
        let of_kind = addresses.iter().filter_map(|address| match (address, self.kind) {
            (IpAddr::V4(address), A) => Some(address.octets().to_vec()),
            (IpAddr::V6(address), AAAA) => Some(address.octets().to_vec()),
            _ => None,
        });
        let records: Vec<_> = of_kind.take(MAX_ANSWERS).collect();
        let code = if addresses.is_empty() { NO_SUCH_NAME } else { 0 };
        // A recursive response with one question.
        let header = [0x81, 0x80 | code, 0, 1, 0, records.len() as u8, 0, 0, 0, 0];
        let mut message = [&self.id[..], &header, self.question].concat();
        for record in records {
            // The question's name and type, class IN, and no time to live, since permissions change.
            message.extend([0xc0, HEADER as u8, 0, self.kind as u8, 0, 1, 0, 0, 0, 0]);
            message.extend([0, record.len() as u8]);
            message.extend(record);
        }
        [&(message.len() as u16).to_be_bytes(), &message[..]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const QUERY: &[u8] = b"id\x01\0\0\x01\0\0\0\0\0\0\x07Example\x03com\0\0\x01\0\x01";

    #[test]
    fn an_answer_holds_the_addresses_of_the_family_asked_for() {
        let query = Query::parse(QUERY).unwrap();
        assert_eq!(query.name, "example.com");
        let answer = query.answer(&["::1".parse().unwrap(), [192, 0, 2, 1].into()]);
        assert_eq!(answer[2..10], *b"id\x81\x80\0\x01\0\x01");
        assert!(answer.ends_with(&[0, 4, 192, 0, 2, 1]));
        assert_eq!(query.answer(&[])[5], 0x83);
    }

    #[test]
    fn a_query_that_is_cut_short_is_refused() {
        assert!((0..QUERY.len()).all(|length| Query::parse(&QUERY[..length]).is_none()));
    }
}
