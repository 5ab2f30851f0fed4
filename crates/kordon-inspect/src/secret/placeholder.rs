//! Values that stand in for a credential in documentation and templates.

/// A filler in a credential's form, such as the sample keys in AWS's manuals.
pub(super) fn is_sample(value: &str) -> bool {
    ["EXAMPLE", "example", "xxxxxx", "XXXXXX"].iter().any(|filler| value.contains(filler))
}

/// A variable, a template field, a masked value or a word that says what belongs here.
pub(super) fn is_placeholder(value: &str) -> bool {
    const WORDS: [&str; 11] = [
        "password", "passwd", "pass", "pwd", "secret", "token", "none", "null", "true", "false",
        "redacted",
    ];
    let lower = value.to_ascii_lowercase();
    is_variable(value)
        || is_sample(value)
        || value.starts_with(['<', '[', '{', '('])
        || ["${", "$(", "{{", "#{", "%(", "***", "..."].iter().any(|mark| value.contains(mark))
        || ["your", "changeme", "placeholder"].iter().any(|word| lower.starts_with(word))
        || WORDS.contains(&lower.trim_start_matches("my"))
        || lower.bytes().all(|byte| byte == b'x')
}

/// `$NAME`, `%NAME%` or `%s`; a password may start with either sign, but rarely goes on like this.
fn is_variable(value: &str) -> bool {
    value.strip_prefix(['$', '%']).is_some_and(|name| {
        let has_one_case = name == name.to_ascii_uppercase() || name == name.to_ascii_lowercase();
        has_one_case || name.bytes().all(|byte| byte.is_ascii_alphabetic())
    })
}
