//! A server's `allow`, `ask` and `deny` lists, as Cedar rules.

/// Patterns on the server's own tool names, in which `*` stands for any text.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lists<'a> {
    pub server: &'a str,
    pub allow: &'a [String],
    pub ask: &'a [String],
    pub deny: &'a [String],
    pub only: Option<&'a [String]>,
    pub sampling: bool,
}

impl Lists<'_> {
    pub(crate) fn to_cedar(self) -> String {
        let server = quoted(self.server);
        let rule = |setting: &str, head: &str, action: &str, condition: &str| {
            let id = quoted(&format!("servers.{}.{setting}", self.server));
            let scope =
                format!(r#"principal, action == Action::"{action}", resource in Server::{server}"#);
            format!("@id({id})\n{head} ({scope}){condition};\n\n")
        };
        let like = |pattern: &String| format!("resource.name like {}", quoted(pattern));
        let list = |setting: &str, head: &str, patterns: &[String]| -> String {
            let entry = |pattern| {
                let condition = format!("\nwhen {{ {} }}", like(pattern));
                rule(&format!("{setting}[{pattern}]"), head, "call", &condition)
            };
            patterns.iter().map(entry).collect()
        };

        let mut rules = list("allow", "permit", self.allow);
        rules +=
            &list("ask", "@ask(\"the configuration asks before this tool\")\nforbid", self.ask);
        rules +=
            &list("deny", "@reason(\"the configuration denies this tool\")\nforbid", self.deny);
        if let Some(only) = self.only {
            let (patterns, names): (Vec<_>, Vec<_>) =
                only.iter().partition(|name| name.contains('*'));
            let names: Vec<_> = names.into_iter().map(|name| quoted(name)).collect();
            let tests = patterns
                .into_iter()
                .map(like)
                .chain([format!("[{}].contains(resource.name)", names.join(", "))]);
            let exceptions: String = tests.map(|test| format!("\nunless {{ {test} }}")).collect();
            let head = "@reason(\"the configuration does not include this tool\")\nforbid";
            rules += &rule("only", head, "call", &exceptions);
        }
        if self.allow.iter().any(|pattern| pattern == "*") {
            rules += &rule("allow[*]", "permit", "read_resource", "");
        }
        if self.sampling {
            rules += &rule("sampling", "permit", "sample", "");
        }
        rules
    }
}

/// `text` as a Cedar string, whose escapes are Rust's.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.escape_debug())
}
