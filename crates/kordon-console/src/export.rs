//! Calls as files that a spreadsheet or a terminal takes for text.

use kordon_inspect::inert;
use kordon_wire::Object;

const COLUMNS: [&str; 17] = [
    "id",
    "time",
    "identity",
    "client",
    "session",
    "method",
    "server",
    "tool",
    "effect",
    "verdict",
    "rule",
    "reason",
    "targets",
    "arguments",
    "outcome",
    "duration_us",
    "detail",
];

/// RFC 4180, with the byte-order mark by which Excel knows UTF-8.
pub(crate) fn csv(calls: &[Object]) -> String {
    let row = |call: &Object| {
        let value = |column| {
            call.get(column).map(|value| cell(&value.as_str().unwrap_or(value.text().into())))
        };
        COLUMNS.map(|column| value(column).unwrap_or_default()).join(",") + "\r\n"
    };
    format!("\u{feff}{}\r\n{}", COLUMNS.join(","), calls.iter().map(row).collect::<String>())
}

/// With escapes for all but ASCII, which leaves each value as it is.
pub(crate) fn json_lines(calls: &[Object]) -> String {
    let mut lines = String::new();
    for call in calls {
        for unit in call.to_json().text().encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ ..0x7f) => lines.push(byte.into()),
                _ => lines.push_str(&format!("\\u{unit:04x}")),
            }
        }
        lines.push('\n');
    }
    lines
}

/// Where lists are separated by semicolons, a spreadsheet also starts a cell after each of those.
fn cell(text: &str) -> String {
    let part = |part: &str| {
        let start = part.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{}", if is_formula { "'" } else { "" }, part.replace('"', "\"\""))
    };
    format!("\"{}\"", inert(text).split(';').map(part).collect::<Vec<_>>().join(";"))
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn no_cell_is_a_formula_or_breaks_its_row() {
        assert_eq!(cell("read_file"), r#""read_file""#);
        assert_eq!(cell(r#"=T("a")"#), r#""'=T(""a"")""#);
        assert_eq!(cell(" @x;+1; b"), r#""' @x;'+1; b""#);
        assert_eq!(cell("\t=1\r\n=2"), r#""\t=1\r\n=2""#);
    }
}
