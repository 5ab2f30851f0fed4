//! Fake credentials, made at run time so that no file holds anything that looks like a live one.

const BASE62: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

pub(crate) fn random(length: usize) -> String {
    drawn_from(BASE62, length)
}

pub(crate) fn hex(length: usize) -> String {
    drawn_from("0123456789abcdef", length)
}

fn drawn_from(alphabet: &str, length: usize) -> String {
    let mut state = length as u64;
    let draw = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        alphabet.chars().nth((state >> 33) as usize % alphabet.len())
    };
    (0..length).filter_map(draw).collect()
}

pub(crate) fn github() -> String {
    format!("ghp_{}", random(36))
}

pub(crate) fn private_key(line_break: &str) -> String {
    let armour = |edge| format!("-----{edge} RSA PRIVATE KEY-----");
    [armour("BEGIN"), random(64), random(64), random(18) + "==", armour("END")].join(line_break)
}

/// One token of each format, with the rule that finds it.
pub(crate) fn tokens() -> Vec<(&'static str, String)> {
    let prefixed = |prefix: &str, length| format!("{prefix}{}", random(length));
    vec![
        ("aws-access-key", prefixed("AKIA", 16).to_uppercase()),
        ("github-token", github()),
        ("github-token", prefixed("github_pat_", 82)),
        ("gitlab-token", prefixed("glpat-", 20)),
        ("slack-token", prefixed("xoxb-", 50)),
        ("stripe-key", prefixed("sk_live_", 24)),
        ("openai-key", prefixed("sk-proj-", 156)),
        ("openai-key", prefixed("sk-", 48)),
        ("anthropic-key", prefixed("sk-ant-api03-", 95)),
        ("google-api-key", prefixed("AIza", 35)),
        ("google-oauth", prefixed("ya29.", 120)),
        ("npm-token", prefixed("npm_", 36)),
        ("pypi-token", prefixed("pypi-Ag", 150)),
        ("hugging-face-token", prefixed("hf_", 34)),
        ("yandex-cloud-key", prefixed("AQVN", 36)),
        ("yandex-cloud-token", format!("t1.9{}.{}", random(100), random(86))),
        ("yandex-oauth-token", prefixed("y0_", 55)),
        ("sendgrid-key", format!("SG.{}.{}", random(22), random(43))),
        ("telegram-bot-token", prefixed("123456789:AA", 33)),
        ("jwt", format!("eyJ{}.eyJ{}.{}", random(17), random(40), random(43))),
        ("kordon-token", prefixed("kordon_", 43)),
        ("private-key", private_key("\n")),
        ("private-key", private_key(r"\n")),
        ("private-key", private_key("\n    12\t")),
    ]
}
