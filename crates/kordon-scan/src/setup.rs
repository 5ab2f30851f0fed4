//! How a server is started or reached.

use kordon_inspect::{is_secret_name, redact, secrets};
use kordon_labels::{AddressClass, WebUrl};

use crate::Severity::{High, Low, Medium};
use crate::text::is_credential_store;
use crate::{Finding, Rule, Severity};

/// One server of a configuration as it is written, with `${VARIABLES}` not filled in.
#[derive(Default)]
pub struct Setup<'a> {
    pub server: &'a str,
    /// The program and its arguments.
    pub command: Vec<&'a str>,
    pub url: Option<&'a str>,
    /// Environment variables, or headers.
    pub settings: Vec<(&'a str, &'a str)>,
    /// The package or image, if the command names no exact version of it.
    pub unpinned: Option<&'a str>,
}

/// Part of a server's package, image or address, and how to make that server read-only.
const READ_ONLY_MODES: [(&str, &str); 9] = [
    ("github-mcp-server", "--read-only"),
    ("api.githubcopilot.com/mcp", "the header X-MCP-Readonly: true"),
    ("mcp-atlassian", "READ_ONLY_MODE=true"),
    ("mcp-server-kubernetes", "ALLOW_ONLY_READONLY_TOOLS=true"),
    ("kubernetes-mcp-server", "--read-only"),
    ("workspace-mcp", "--read-only"),
    ("mongodb-mcp-server", "--readOnly"),
    ("mcp-server-supabase", "--read-only"),
    ("mcp.supabase.com", "?read_only=true"),
];

const SHELLS: [&str; 8] = ["sh", "bash", "zsh", "dash", "fish", "cmd", "powershell", "pwsh"];

impl Setup<'_> {
    pub fn scan(&self) -> Vec<Finding> {
        let mut findings = self.plain_secrets();
        let unpinned = self.unpinned.map(|package| (Rule::UnpinnedPackage, Medium, package.into()));
        let of_command = [unpinned, self.shell(), self.write_rights()].into_iter().flatten();
        for (rule, severity, words) in of_command.chain(self.reach()) {
            let place = if self.url.is_some() { "url" } else { "args" };
            findings.push(Finding::about(self.server, place, rule, severity, &redact(&words)));
        }
        findings.extend(self.plain_http());
        findings
    }

    /// Each option with its value, whether they are one argument or two.
    fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        let next = self.command.iter().skip(1).copied().chain([""]);
        self.command.iter().zip(next).map(|(word, next)| match word.split_once('=') {
            Some(joined) => joined,
            None if word.starts_with('-') => (*word, next),
            None => ("", *word),
        })
    }

    /// The value stays out of the finding, and so out of its fingerprint.
    fn plain_secrets(&self) -> Vec<Finding> {
        let settings_place = if self.url.is_some() { "headers" } else { "env" };
        let settings = self.settings.iter().map(|&setting| (settings_place, setting));
        let args = self.options().map(|option| ("args", option));
        let url = self.url.map(|url| ("url", ("", url)));
        let found = settings.chain(args).chain(url).filter_map(|(place, (name, value))| {
            let kind = secret_in(name, value)?;
            let name = if is_secret_name(name) || place == settings_place { name } else { "" };
            let words = format!("{} [masked {kind}]", redact(name));
            Some(Finding::about(self.server, place, Rule::PlainSecret, High, words.trim()))
        });
        let mut found: Vec<_> = found.collect();
        // An option's value is seen again as an argument of its own.
        found.dedup_by(|next, kept| {
            next.place == kept.place && next.excerpt.marked.starts_with('[')
        });
        found
    }

    fn shell(&self) -> Option<(Rule, Severity, String)> {
        let (program, args) = self.command.split_first()?;
        let name = program.rsplit(['/', '\\']).next()?.trim_end_matches(".exe");
        let is_script = |arg: &&str| {
            arg.eq_ignore_ascii_case("/c") || (arg.starts_with('-') && arg.contains(['c', 'C']))
        };
        let flag = args.iter().copied().find(is_script).filter(|_| SHELLS.contains(&name))?;
        let script = args.join(" ");
        let downloads = ["curl ", "wget ", "iwr ", "irm "].iter().any(|word| script.contains(word));
        let severity = if downloads && script.contains(['|', '(', '`']) { High } else { Medium };
        Some((Rule::ShellLauncher, severity, format!("{name} {flag}")))
    }

    fn plain_http(&self) -> Option<Finding> {
        // A bridge such as mcp-remote takes the address as an argument.
        let plain = self.written().filter(|word| word.to_lowercase().starts_with("http://"));
        let mut urls = plain.filter_map(|url| WebUrl::parse(url).ok());
        let url = urls.find(|url| url.endpoint().host.class() != AddressClass::Loopback)?;
        let has_credentials = self.settings.iter().any(|(name, _)| is_secret_name(name));
        let severity = if has_credentials && self.url.is_some() { High } else { Medium };
        let words = format!("http://{}", url.endpoint().host);
        Some(Finding::about(self.server, "url", Rule::PlainHttp, severity, &words))
    }

    /// Folders and container options that give more of the machine than a server needs.
    fn reach(&self) -> impl Iterator<Item = (Rule, Severity, String)> {
        let is_container = self.command.iter().any(|word| {
            ["docker", "podman", "nerdctl"].iter().any(|engine| word.ends_with(engine))
        });
        self.options().skip(1).filter_map(move |(option, value)| {
            let privileged = |severity| {
                let value = if option == "--privileged" { "" } else { value };
                Some((
                    Rule::PrivilegedContainer,
                    severity,
                    format!("{option} {value}").trim().into(),
                ))
            };
            let folder = match option {
                "" if !is_container => value,
                // It comes again as an argument of its own.
                _ if !is_container && self.command.contains(&value) => return None,
                _ if !is_container => value,
                "--privileged" if value != "false" => return privileged(High),
                "--pid" | "--ipc" | "--userns" if value == "host" => return privileged(High),
                "--network" | "--net" if value == "host" => return privileged(Medium),
                "--cap-add" if value == "ALL" || value.contains("SYS_") => return privileged(High),
                "--security-opt" if value.ends_with("unconfined") => return privileged(High),
                "-v" | "--volume" | "--mount" if value.contains(".sock") => {
                    return privileged(High);
                }
                "-v" | "--volume" => value.split(':').next()?,
                "--mount" => value
                    .split(',')
                    .find_map(|part| part.strip_prefix("src=").or(part.strip_prefix("source=")))?,
                _ => return None,
            };
            Some((Rule::WideFolder, width(folder)?, folder.into()))
        })
    }

    fn write_rights(&self) -> Option<(Rule, Severity, String)> {
        let is_used = |server| self.written().any(|word| word.contains(server));
        let (_, mode) = READ_ONLY_MODES.into_iter().find(|&(server, _)| is_used(server))?;
        let says_read_only = |text: &str| {
            let text = text.to_lowercase().replace(['-', '_'], "");
            text.contains("readonly") && !text.ends_with("=false") && !text.ends_with("=0")
        };
        let mut settings = self.settings.iter().map(|(name, value)| format!("{name}={value}"));
        let is_on = self.written().any(says_read_only) || settings.any(|it| says_read_only(&it));
        (!is_on).then(|| (Rule::WriteRights, Low, format!("missing {mode}")))
    }

    fn written(&self) -> impl Iterator<Item = &str> {
        self.command.iter().copied().chain(self.url)
    }
}

/// Leaves out the settings, which may be credentials.
impl std::fmt::Debug for Setup<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Setup").field("server", &self.server).finish_non_exhaustive()
    }
}

fn secret_in(name: &str, value: &str) -> Option<&'static str> {
    let assignment = format!("{}=\"{value}\"", name.trim_start_matches('-'));
    secrets(value).chain(secrets(&assignment)).next().map(|secret| secret.rule)
}

/// `None` for anything but the whole disk, a whole home or a folder of credentials.
fn width(folder: &str) -> Option<Severity> {
    let path = folder.replace('\\', "/");
    let path = path.strip_prefix("C:").unwrap_or(&path);
    let names: Vec<_> = path.trim_end_matches('/').split('/').collect();
    match names.as_slice() {
        _ if path.is_empty() => None,
        [""] => Some(High),
        ["~" | "$HOME" | "${HOME}" | "${env:HOME}" | "${userHome}" | "%USERPROFILE%"]
        | ["", "home" | "Users" | "root" | "etc" | "var"]
        | ["", "home" | "Users", _] => Some(Medium),
        [_, .., last] if last.starts_with('.') && !last.contains("env") => {
            is_credential_store(last).then_some(Medium)
        }
        _ => None,
    }
}
