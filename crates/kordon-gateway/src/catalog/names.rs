//! `SERVER__NAME`, in a form that every client accepts and no server can forge.

/// VS Code puts up to 18 characters of its own in front, and model APIs take 64.
const MAX_NAME: usize = 46;
const MAX_SHORT_LABEL: usize = 20;
const SEPARATOR: &str = "__";

/// A server's part of its tools' names. It holds no separator, so a name has only one owner.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Prefix {
    label: String,
    /// Stands in for the label in a name that would be too long.
    short_label: String,
}

impl Prefix {
    pub(crate) fn new(server: &str, all_servers: &[&str]) -> Self {
        let plain = label_of(server);
        let is_contested =
            || all_servers.iter().any(|other| *other != server && label_of(other) == plain);
        let is_clear = plain == server || !is_contested();
        let label = if is_clear && !plain.is_empty() {
            plain
        } else {
            marked(&plain, server, MAX_SHORT_LABEL)
        };
        let is_short = label.len() <= MAX_SHORT_LABEL;
        let short_label =
            if is_short { label.clone() } else { marked(&label, server, MAX_SHORT_LABEL) };
        Self { label, short_label }
    }

    pub(crate) fn combine(&self, name: &str) -> String {
        let plain = sanitized(name);
        let full = [&self.label, SEPARATOR, &plain].concat();
        if plain == name && full.len() <= MAX_NAME {
            return full;
        }
        let room = MAX_NAME - self.short_label.len() - SEPARATOR.len();
        [&self.short_label, SEPARATOR, &marked(&plain, name, room)].concat()
    }

    /// The part of `combined` after this prefix, if it has this prefix.
    pub(crate) fn strip<'a>(&self, combined: &'a str) -> Option<&'a str> {
        let (label, rest) = combined.split_once(SEPARATOR)?;
        (label == self.label || label == self.short_label).then_some(rest)
    }
}

fn label_of(server: &str) -> String {
    let words: Vec<_> =
        sanitized(server).split('_').filter(|w| !w.is_empty()).map(String::from).collect();
    words.join("_")
}

fn sanitized(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// As much of `plain` as fits beside a digest of `original`.
fn marked(plain: &str, original: &str, room: usize) -> String {
    let digest = blake3::hash(original.as_bytes()).to_hex();
    format!("{plain:.*}-{digest:.6}", room - 7, digest = digest.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_is_changed_only_when_it_must_be() {
        let combine = |server, name| Prefix::new(server, &[server]).combine(name);
        assert_eq!(combine("context7", "get-library-docs"), "context7__get-library-docs");
        assert_eq!(combine("My Server", "read"), "My_Server__read");
        assert_eq!(
            combine("a-server-with-a-rather-long-name", "read"),
            "a-server-with-a-rather-long-name__read"
        );
        assert!(combine("files", "fs.read").starts_with("files__fs_read-"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn names_are_valid_distinct_and_have_one_owner(
            servers in prop::collection::hash_set("[ab_.é]{0,4}|[ab]{40,50}", 2..5),
            tools in prop::collection::hash_set("[ab_.é]{0,4}|a{44}[ab]{1,9}", 1..6),
        ) {
            let servers: Vec<&str> = servers.iter().map(String::as_str).collect();
            let prefixes: Vec<_> = servers.iter().map(|server| Prefix::new(server, &servers)).collect();
            let mut names = std::collections::HashSet::new();
            for name in prefixes.iter().flat_map(|prefix| tools.iter().map(|tool| prefix.combine(tool))) {
                prop_assert!(name.len() <= MAX_NAME && sanitized(&name) == name);
                prop_assert_eq!(prefixes.iter().filter(|prefix| prefix.strip(&name).is_some()).count(), 1);
                prop_assert!(names.insert(name));
            }
        }
    }
}
