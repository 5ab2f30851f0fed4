use crate::client::parse;

const START: &str = r#"version = 1
name = "x"
command = ["x"]
[tools.t]
description = ""
effect = "read"
parameters.name = { type = "string", optional = true }
"#;

pub(crate) async fn each_has_a_line_and_a_hint() {
    let fine = format!(r#"{START}args = ["--name={{name}}", "{{{{braces}}}}"]"#);
    assert!(parse(&fine).is_ok());
    let with = |rest| format!("{START}{rest}");
    for (text, expected) in [
        (
            with(r#"args = ["{nam}"]"#),
            ":8:9: `{nam}` is not declared\n  hint: did you mean `{name}`?",
        ),
        (with(r#"args = ["--{name}"]"#), ":8:9: a value here would choose the option"),
        (with(r#"args = ["--name", "{name}"]"#), ":8:19: `--name` could get no value"),
        (with("arg = []"), ":8:1: unknown setting `arg`\n  hint: did you mean `args`?"),
        (with(""), ":4:1: a tool has either `args` or `steps`"),
        (fine.replace("optional = true", "min = 1"), ":7:19: `min` does not apply"),
        (fine.replace("optional = true", "default = 1"), ":7:19: the default of `name` must be"),
        (fine.replace(r#"["x"]"#, r#"["/bin/sh", "-c"]"#), ":3:11: `command` must name a program"),
        (String::new(), ":1:1: missing field `version`\n  hint: docs/wrapped-commands.md"),
        (fine.replace("version = 1", "version = 2"), ":1:11: this Kordon reads format version 1"),
    ] {
        let error = parse(&text).unwrap_err().to_string();
        assert!(error.starts_with(&format!("tool.toml{expected}")), "{error}");
        assert!(error.contains("hint: "), "{error}");
    }
}
