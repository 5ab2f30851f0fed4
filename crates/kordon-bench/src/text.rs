//! The text of a result: prose and code, with the newlines and quotes that JSON has to escape.

const PASSAGE: &str = r#"## Retrying a failed upload

The client waits a little longer after each failure, and gives up after the
fifth. A "busy" reply is not counted, since the server has said when to return.

    fn delay(attempt: u32) -> Duration {
        let base = Duration::from_millis(250);
        log::debug!("attempt {attempt} failed, waiting");
        base * 2u32.pow(attempt.min(5))
    }

Parts that have already arrived are kept for a day, so a resumed upload sends
only what is missing. Set `resume = false` in "upload.toml" to start afresh.

"#;

/// Exactly `size` bytes.
pub(crate) fn of_size(size: usize) -> String {
    PASSAGE.chars().cycle().take(size).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn sizes_are_exact() {
        assert_eq!([200, 65536].map(|size| super::of_size(size).len()), [200, 65536]);
    }
}
