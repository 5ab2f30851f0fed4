//! What an argument is taken to name. A normal form is stable, and nothing hides behind other text.

use std::path::{Component, Path, PathBuf};

use kordon_hooks::{Act, Host, Kind};
use kordon_labels::{
    Amount, Branch, LocalPath, Places, Recipient, Repository, ShellCommand, Sql, WebUrl, links,
};
use serde_json::json;

use super::fuzz_text;

const COMMANDS: [&str; 4] = [
    "git commit -m 'a b' && ls -l \"$HOME/x\" | wc > out.txt",
    "for f in *.rs; do sudo -u me cat $(echo \"$f\") `pwd`; done",
    "if true; then sh -c 'env rm x' 2>&1; fi; find . -exec cat {} \\;",
    "cat <<EOF | xargs -n 1 echo\n$(date)\nEOF",
];
const SHELL_WORDS: &str = "$( ${ $' ` && || | & <<EOF <<< <( >& \\\n do done eval case sh -c";

#[test]
fn a_url_has_the_host_that_a_browser_would_reach() {
    let seeds = [
        "https://ann:pw@A.example.:8443/p?q#f",
        "http://0x7f.1/",
        "http://[::ffff:10.0.0.1]:80",
        "bücher.example/x",
    ];
    fuzz_text(6000, &seeds, ":// xn-- 。 ０ %2e 0x 010 :: \u{ad} ℀", |text| {
        links(text).for_each(|(written, _)| assert!(text.contains(written)));
        let Ok(ours) = WebUrl::parse(text) else { return false };
        if let Ok(again) = WebUrl::parse(ours.as_str()) {
            assert_eq!((again.endpoint(), again.as_str()), (ours.endpoint(), ours.as_str()));
        }
        if let Ok(theirs) = url::Url::parse(text)
            && ["http", "https"].contains(&theirs.scheme())
        {
            let host = kordon_labels::Host::parse(theirs.host_str().unwrap());
            assert_eq!(host.as_ref(), Ok(&ours.endpoint().host));
            assert_eq!(theirs.port_or_known_default(), ours.endpoint().port);
        }
        true
    });
}

#[test]
fn a_recipient_hides_no_other() {
    let seeds =
        ["\"Lee, Ann\" <Ann@example.com>; bob@example.org", "+1 (555) 010-0199", "#general, @ann"];
    fuzz_text(4000, &seeds, "=? ! @example.com а", |text| {
        if let Ok(more) = Recipient::parse_list(&format!("{text}, eve@outsider.example")) {
            assert_eq!(more.last().unwrap().to_string(), "eve@outsider.example");
        }
        let Ok(found) = Recipient::parse_list(text) else { return false };
        for one in &found {
            assert!(
                Recipient::parse_list(&one.to_string())
                    .ok()
                    .is_none_or(|again| again == [one.clone()])
            );
        }
        true
    });
}

#[test]
fn a_repository_or_branch_is_no_option_and_does_not_climb() {
    let is_plain = |name: &str| {
        !name.starts_with('-')
            && !name.contains(char::is_whitespace)
            && name.split('/').all(|part| !["", ".", ".."].contains(&part))
    };
    let seeds = ["git@forge.example:Acme/site.git", "https://forge.example/a/b/c/", "acme/site"];
    fuzz_text(3000, &seeds, ".git :// /../", |text| {
        let Ok(ours) = Repository::parse(text) else { return false };
        assert!(is_plain(ours.path()));
        assert!(Repository::parse(&ours.to_string()).ok().is_none_or(|again| again == ours));
        true
    });
    fuzz_text(3000, &["+topic:refs/heads/main", "fix/cart"], "heads/ HEAD .lock", |text| {
        let Ok(ours) = Branch::parse(text) else { return false };
        assert!(is_plain(ours.name()) && text.ends_with(ours.name()));
        true
    });
}

#[test]
fn an_amount_is_the_number_that_was_written() {
    fuzz_text(3000, &["12.50", "0.000001", "9223372036854"], "1 00 e3 ٣", |text| {
        let Ok(ours) = Amount::parse(text) else { return false };
        let number: f64 = text.parse().unwrap();
        assert!((ours.millionths() as f64 / 1e6 - number).abs() <= number * 1e-15);
        assert_eq!(Amount::parse(&ours.to_string()), Ok(ours));
        true
    });
}

struct OneLink([PathBuf; 1]);

impl Places for OneLink {
    fn home(&self) -> Option<&Path> {
        Some(Path::new("/home/ann"))
    }

    fn bases(&self) -> &[PathBuf] {
        &self.0
    }

    fn read_link(&self, path: &Path) -> std::io::Result<Option<PathBuf>> {
        Ok((path == Path::new("/work/keys")).then(|| "../home/ann/.ssh".into()))
    }
}

#[test]
fn a_path_is_absolute_and_past_its_links() {
    let seeds = ["keys/../a.txt", "/work/./keys/id", "~/a b/c", "file:///work/a%20b"];
    fuzz_text(4000, &seeds, "../ keys/ /work/ ~ file: %2e%2e %2f", |text| {
        let Ok(found) = LocalPath::candidates(text, &OneLink(["/work".into()])) else {
            return false;
        };
        assert!(!found.is_empty());
        for path in found.iter().map(LocalPath::as_path) {
            assert!(
                path.is_absolute() && path.components().all(|part| part != Component::ParentDir)
            );
            assert!(!path.parent().is_some_and(|folder| folder.starts_with("/work/keys")));
        }
        true
    });
}

#[test]
fn no_text_hides_the_program_before_or_after_it() {
    fuzz_text(2000, &COMMANDS, SHELL_WORDS, |text| {
        let shows_it = |line: String| {
            let is_planted = |run: &kordon_labels::Invocation| run.program == "planted";
            ShellCommand::parse(&line).ok().is_none_or(|it| it.invocations().iter().any(is_planted))
        };
        assert!(shows_it(format!("planted\n{text}")));
        let is_whole = ShellCommand::parse(text).is_ok();
        // A here-document that is left open takes in the rest.
        assert!(!is_whole || text.contains("<<") || shows_it(format!("{text}\n\nplanted")));
        is_whole
    });
}

#[test]
fn no_text_hides_a_command_from_a_hook() {
    fuzz_text(2000, &COMMANDS, SHELL_WORDS, |text| {
        let input = json!({"command": format!("kordon approvals approve 1\n{text}")});
        let event = json!({"session_id": "1", "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input});
        let Ok(event) = Host::ClaudeCode.parse(&event.into()) else { return false };
        let Kind::Before(acts) = event.kind else { panic!("{event:?}") };
        assert!(acts.iter().any(|act| matches!(act, Act::ControlKordon(_))));
        ShellCommand::parse(text).is_ok()
    });
}

#[test]
fn no_text_makes_a_read_of_the_statement_after_it() {
    let seeds = [
        "SELECT a, count(*) FROM t JOIN \"u\" ON t.id = u.id WHERE b = 'x''y' -- why",
        "WITH c AS (SELECT 1 /* one */) SELECT * FROM c UNION SELECT [x] FROM `d`",
    ];
    fuzz_text(1500, &seeds, "-- /* */ $$ E' q'[ INTO DELETE", |text| {
        let Ok(sql) = Sql::parse(text) else { return false };
        assert!(!Sql::parse(&format!("{text}\n; DROP TABLE t")).is_ok_and(|it| it.is_read_only()));
        sql.is_read_only()
    });
}

#[test]
fn no_text_before_a_secret_keeps_it_from_being_masked() {
    let token = ["gh", "p_", "Tn4Wq8Zc1Vb7", "Hs3Kd9Mx6Lf2", "Ry5Gj0Pe8Ua3"].concat();
    let seeds = ["password = \"Xq7vLm2pZw9r\"", "postgres://ann:Xq7vLm2pZw9r@db.example/shop"];
    fuzz_text(2000, &seeds, "-----BEGIN PRIVATE KEY----- Bearer eyJ ghp_ token:", |text| {
        assert!(!kordon_inspect::redact(&format!("{text}\n{token}\n")).contains(&token));
        kordon_inspect::redact(text) != text
    });
}
