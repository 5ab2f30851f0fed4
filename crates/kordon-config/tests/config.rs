//! Files as people write them.
#![cfg(test)]

use kordon_config::{Config, Launch, Source};

fn load(name: &str, bytes: impl AsRef<[u8]>) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    let shorten = |error: kordon_config::ConfigError| {
        error.to_string().replace(&format!("{}/", folder.path().display()), "")
    };
    Source::read(&path).and_then(|source| Config::parse(&source)).map_err(shorten)
}

fn launches(config: &Config) -> Vec<String> {
    let describe = |launch: &Launch| match launch {
        Launch::Command { command, args, .. } => {
            args.iter().fold(command.as_str().to_owned(), |line, arg| line + " " + arg.as_str())
        }
        Launch::Url { url, .. } => url.as_str().to_owned(),
    };
    config
        .servers
        .iter()
        .map(|(name, server)| format!("{name}: {}", describe(&server.launch)))
        .collect()
}

#[test]
fn every_dialect_gives_the_same_servers() {
    let entries = |url_key: &str| {
        format!(
            r#"{{"z": {{"command": "npx", "args": ["-y", "x"], "env": null}}, // first
                "off": {{"command": "x", "disabled": true}},
                "a": {{"{url_key}": "https://example.com/mcp", "timeout": 5,}},}}"#
        )
    };
    let toml =
        "[T.z]\ncommand = 'npx'\nargs = ['-y', 'x']\n[T.a]\nurl = 'https://example.com/mcp'\n";
    for (name, text) in [
        ("claude.json", format!(r#"{{"theme": 1, "mcpServers": {}}}"#, entries("url"))),
        (
            "gemini.json",
            format!(r#"{{"mcp": {{"allowed": []}}, "mcpServers": {}}}"#, entries("httpUrl")),
        ),
        ("windsurf.json", format!("\u{feff}{{\"mcpServers\": {}}}", entries("serverUrl"))),
        ("mcp.json", format!(r#"{{"inputs": [], "servers": {}}}"#, entries("url"))),
        ("settings.json", format!(r#"{{"mcp": {{"servers": {}}}}}"#, entries("url"))),
        ("zed", format!("// Zed\n{{\"context_servers\": {}}}", entries("url"))),
        ("config.toml", format!("model = 'm'\n{}", toml.replace('T', "mcp_servers"))),
        ("kordon.toml", toml.replace('T', "servers").replace('\n', "\r\n")),
    ] {
        let config = load(name, text).unwrap();
        assert_eq!(launches(&config), ["z: npx -y x", "a: https://example.com/mcp"], "{name}");
    }
}

#[test]
fn utf16_with_a_mark_reads_like_utf8() {
    let bytes = "\u{feff}[servers.'é']\ncommand = 'x'".encode_utf16().flat_map(u16::to_le_bytes);
    assert_eq!(launches(&load("kordon.toml", bytes.collect::<Vec<_>>()).unwrap()), ["é: x"]);
}

#[test]
fn a_mistake_gets_file_line_and_hint() {
    for (name, text, place, hint) in [
        ("k.toml", "[servers.a]\ncomand = 'x'", "k.toml:2:1: unknown setting", "`command`?"),
        ("k.toml", "[servers.a]\ncommand = 'x'\nallow = '*'", "k.toml:3:9", "square brackets"),
        ("k.toml", "[servers.a]\ncommand = “x”", "k.toml:2:11", "typographic"),
        ("k.toml", "[servers.a]\ncommand = \"C:\\my\"", "k.toml:2:", "backslash"),
        ("k.toml", "\n[servers.a]\nargs = []", "k.toml:2:1", "`command` or a `url`"),
        ("k.toml", "version = 2", "k.toml:1:11", "upgrade Kordon"),
        (
            "m.json",
            "{\"mcpServers\": {\n\"a\": {\"command\": \"x\"}\n\"b\": {}}}",
            "m.json:",
            "comma",
        ),
        ("m.json", "{\"mcpServers\": {\n\"a\": {\"args\": 1}}}", "m.json:2:", "square brackets"),
        ("m.json", "{\"mcpservers\": {}}", "m.json: ", "\"mcpServers\""),
    ] {
        let error = load(name, text).unwrap_err();
        assert!(error.starts_with(place) && error.contains(hint), "{error}");
    }
}
