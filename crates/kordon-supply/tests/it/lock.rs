use kordon_supply::Lock;

const LOCK: &str = r#"# Written by Kordon: what each server is held to.
version = 1

[servers.notes]
instructions = "11"

[servers.notes.code.package]
ecosystem = "npm"
name = "notes"
version = "1.0.0"
hashes = ["sha512-one"]

[servers.notes.tools]
find = "22"
save = "33"
"#;

#[test]
fn a_lock_file_reads_back_as_it_was_written() {
    let lock = Lock::parse(LOCK).unwrap();
    assert_eq!(lock.to_text().unwrap(), LOCK);
    assert_eq!(lock.differences(&lock), []);
}

#[test]
fn each_difference_is_named() {
    let edits = [("11", "12"), ("one", "two"), ("22", "23"), ("save", "send")];
    let now = edits.iter().fold(LOCK.to_owned(), |text, (old, new)| text.replace(old, new));
    let now = Lock::parse(&(now + "[servers.more]")).unwrap();
    let differences = Lock::parse(LOCK).unwrap().differences(&now);
    assert_eq!(
        differences.iter().map(|(server, what)| format!("{server}: {what}")).collect::<Vec<_>>(),
        [
            "more: the server is new",
            "notes: npm package notes 1.0.0 now has other contents",
            "notes: instructions changed",
            "notes: tool find changed",
            "notes: tool save is gone",
            "notes: tool send is new",
        ]
    );
}

#[test]
fn another_version_or_an_unknown_key_is_refused() {
    for (text, cause) in
        [("version = 2", "upgrade"), ("", "no `version`"), ("version = 1\nx = 1", "`x`")]
    {
        assert!(Lock::parse(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
