use kordon_inspect::{is_high_entropy, is_secret_name, redact};

use crate::fake::{self, hex, random};

#[test]
fn masks_each_format_and_nothing_around_it() {
    let frames = ["§", "use §.", "TOKEN=§\n", r#"{\"a\":\"x\n§\n\"}"#, "?k%3D§&x=1", "ключ «§»"];
    for (rule, token) in fake::tokens() {
        for frame in frames {
            let masked = frame.replace('§', &format!("[masked {rule}]"));
            assert_eq!(redact(&frame.replace('§', &token)), masked);
        }
    }
}

#[test]
fn masks_a_value_for_its_place_but_not_its_twin() {
    let key = random(32);
    let cases = [
        ("postgres://app:§@db/x", "url-password", "hunter2", "${PASSWORD}"),
        ("redis://:§@cache:6379", "url-password", "p@ss-w0rd", "password"),
        (r"mysql:\/\/app:§@db", "url-password", "hunter2", "<password>"),
        ("Server=db;Password=§;Port=1", "password", "letmein", "{0}"),
        ("host=db password=§ port=1", "password", "letmein", "%s"),
        ("DB_PASSWORD=§\n", "password", "Tr0ub(dor&3", "$DB_PASSWORD"),
        ("password: §", "password", "hunter2hunter", "Option<String>"),
        (r#""password": "§""#, "password", "пароль2024", "At least 8 characters"),
        ("Authorization: Basic §", "authorization", "dXNlcjpwdw==", "credentials"),
        ("-H 'Authorization: Bearer §'", "authorization", &key, "$TOKEN"),
        ("send Bearer § along", "authorization", &key, "authentication"),
        ("api_key: §", "named-secret", &key, "<your-key>"),
        ("token = §", "named-secret", &key, "get_token()"),
        ("token = §;", "named-secret", &hex(40), "settings.DEFAULT_ACCESS_TOKEN"),
        (r#"env["APP_SECRET"] = '§'"#, "named-secret", &key, "a_rather_long_variable_name"),
        (r#"{\"clientSecret\": \"§\"}"#, "named-secret", &key, "${CLIENT_SECRET}"),
        (r"A=1\nAWS_SECRET_ACCESS_KEY=§\nB=2", "named-secret", &random(40), "/run/secrets/aws"),
        ("https://x.test/?access_token=§&a=1", "named-secret", &key, "YOUR_ACCESS_TOKEN"),
        ("https://hooks.slack.com/services/§", "slack-webhook", &random(44), "T0/B0/XXXXXXXX"),
    ];
    for (frame, rule, secret, twin) in cases {
        let masked = frame.replace('§', &format!("[masked {rule}]"));
        assert_eq!(redact(&frame.replace('§', secret)), masked);
        let harmless = frame.replace('§', twin);
        assert_eq!(redact(&harmless), harmless);
    }
}

#[test]
fn masks_what_is_left_of_a_truncated_key() {
    let key = fake::private_key("\n");
    assert_eq!(redact(&key[..150]), "[masked private-key]");
}

#[test]
fn leaves_look_alikes() {
    let uuid = [8, 4, 4, 4, 12].map(hex).join("-");
    for text in [
        format!("commit {}", hex(40)),
        format!(r#"{{"id": "{uuid}", "token": "{uuid}"}}"#),
        format!(r#""integrity": "sha512-{}==""#, random(86)),
        format!(r#""nextPageToken": "{}", "cursor": "eyJ{0}""#, random(40)),
        format!("public_key = {}", random(40)),
        format!("{}AIza{}+", random(60), random(35)),
        format!("ghp_{}", "x".repeat(36)),
        format!("ghp_{}", random(12)),
        fake::private_key("\n").replace("PRIVATE", "PUBLIC"),
        format!("starts with -----BEGIN {} KEY----- and goes on", "PRIVATE"),
        "a-task-that-has-a-very-long-slug-with-2-numbers-in-1-line".into(),
        "https://example.com:8080/@alice".into(),
        "connect(user=user, password=password1.strip())".into(),
        "PWD=/home/user2/code".into(),
        "pub FreeSecret: NCryptFreeSecretFn,".into(),
    ] {
        assert_eq!(redact(&text), text);
    }
}

#[test]
fn knows_secret_names() {
    for (secret, twin) in [
        ("password", "password_policy"),
        ("apiKey", "key"),
        ("X-Api-Key", "sort_key"),
        ("client_secret", "secret_name"),
        ("authorization", "author"),
        ("GITHUB_TOKEN", "page_token"),
        ("token", "max_tokens"),
        ("refreshToken", "NextToken"),
        ("DB_PASS", "bypass"),
        ("MYSQL_PWD", "PWD"),
        ("SECRET_KEY_BASE", "database"),
    ] {
        assert!(is_secret_name(secret), "{secret}");
        assert!(!is_secret_name(twin), "{twin}");
    }
}

#[test]
fn tells_generated_from_written() {
    for (generated, written) in [
        (random(20), "AbstractSingletonProxyFactory"),
        (random(33).to_lowercase(), "correct-horse-battery-staple"),
        (hex(32), "2024-01-15T10:30:00Z"),
        (random(16), "a1B2c3"),
    ] {
        assert!(is_high_entropy(&generated), "{generated}");
        assert!(!is_high_entropy(written), "{written}");
    }
}
