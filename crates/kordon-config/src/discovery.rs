//! Where the MCP clients on this machine keep their servers.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::{Client, ConfigError, Launch, Server, Source, client_list};

/// The folders under which clients keep their files.
#[derive(Debug, Clone)]
pub struct Machine {
    pub home: PathBuf,
    /// `~/.config`, or what `XDG_CONFIG_HOME` names.
    pub config: PathBuf,
    /// The same, but `~/Library/Application Support` on macOS.
    pub applications: PathBuf,
    /// The folder of `.claude.json`.
    pub claude: PathBuf,
    /// The folder of Claude Code's other settings.
    pub claude_settings: PathBuf,
    pub codex: PathBuf,
    /// Holds the list that VS Code shares with Copilot's command line.
    pub copilot: PathBuf,
    /// The list of Cline's command line.
    pub cline: PathBuf,
    /// What an administrator sets for Claude Code.
    pub managed: PathBuf,
    pub working_folder: PathBuf,
}

/// A file in which a client may keep its servers.
#[derive(Debug, Clone)]
pub struct Place {
    pub client: Client,
    pub path: PathBuf,
    /// The folder that it lies in and applies to, or `None` for one of the user's.
    pub project: Option<PathBuf>,
}

/// One list of servers, of one client.
#[derive(Debug)]
pub struct ClientList {
    pub client: Client,
    pub path: PathBuf,
    /// The folder that it applies to, or `None` for all of the user's.
    pub project: Option<PathBuf>,
    pub servers: Result<IndexMap<String, Server>, ConfigError>,
}

const IN_PROJECT: [(Client, &str); 10] = [
    (Client::ClaudeCode, ".mcp.json"),
    (Client::Cursor, ".cursor/mcp.json"),
    (Client::Vscode, ".vscode/mcp.json"),
    (Client::Vscode, ".vscode/settings.json"),
    (Client::Codex, ".codex/config.toml"),
    (Client::Gemini, ".gemini/settings.json"),
    (Client::Windsurf, ".devin/mcp_config.json"),
    (Client::Windsurf, ".devin/mcp_config.local.json"),
    (Client::Zed, ".zed/settings.json"),
    (Client::Roo, ".roo/mcp.json"),
];

/// VS Code and its forks, any of which may hold these extensions.
const EDITORS: [&str; 5] = ["Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf"];
const EXTENSIONS: [(Client, &str); 2] = [
    (Client::Cline, "saoudrizwan.claude-dev/settings/cline_mcp_settings.json"),
    (Client::Roo, "rooveterinaryinc.roo-cline/settings/mcp_settings.json"),
];

impl Machine {
    pub fn this() -> io::Result<Self> {
        let home = etcetera::home_dir().map_err(io::Error::other)?;
        Ok(Self::new(home, std::env::current_dir()?, |name| std::env::var_os(name).map(Into::into)))
    }

    pub fn new(
        home: PathBuf,
        working_folder: PathBuf,
        variable: impl Fn(&str) -> Option<PathBuf>,
    ) -> Self {
        let folder = |name, default| {
            variable(name).filter(|path| path.is_absolute()).unwrap_or_else(|| home.join(default))
        };
        let config = folder("XDG_CONFIG_HOME", ".config");
        let (applications, managed) = match cfg!(target_os = "macos") {
            true => (
                home.join("Library/Application Support"),
                "/Library/Application Support/ClaudeCode",
            ),
            false => (config.clone(), "/etc/claude-code"),
        };
        let (claude, codex) = (folder("CLAUDE_CONFIG_DIR", ""), folder("CODEX_HOME", ".codex"));
        let (claude_settings, managed) = (folder("CLAUDE_CONFIG_DIR", ".claude"), managed.into());
        let copilot = folder("COPILOT_HOME", ".copilot");
        let cline =
            folder("CLINE_MCP_SETTINGS_PATH", ".cline/data/settings/cline_mcp_settings.json");
        Self {
            home,
            config,
            applications,
            claude,
            claude_settings,
            codex,
            copilot,
            cline,
            managed,
            working_folder,
        }
    }

    /// Every list that has servers or cannot be read. One broken file costs only itself.
    pub fn discover(&self) -> Vec<ClientList> {
        self.existing()
            .flat_map(|Place { client, path, project }| read(client, &path, project))
            .filter(|list| !list.servers.as_ref().is_ok_and(IndexMap::is_empty))
            .collect()
    }

    /// Every file in which a client may keep its servers.
    pub fn files(&self) -> Vec<PathBuf> {
        self.places().map(|place| place.path).collect()
    }

    /// Those that are there, each once.
    pub fn existing(&self) -> impl Iterator<Item = Place> {
        let mut seen = HashSet::new();
        self.places()
            .filter(move |it| it.path.is_file() && seen.insert(it.path.canonicalize().ok()))
    }

    fn places(&self) -> impl Iterator<Item = Place> {
        let of_user = self.user_files().into_iter().map(|(client, path)| (client, path, None));
        let of_projects = self.projects().flat_map(|project| {
            IN_PROJECT.map(|(client, file)| (client, project.join(file), Some(project.to_owned())))
        });
        of_user.chain(of_projects).map(|(client, path, project)| Place { client, path, project })
    }

    fn user_files(&self) -> Vec<(Client, PathBuf)> {
        let mut files = vec![
            (Client::ClaudeCode, self.claude.join(".claude.json")),
            (Client::ClaudeCode, self.managed.join("managed-mcp.json")),
            (Client::ClaudeDesktop, self.applications.join("Claude/claude_desktop_config.json")),
            (Client::Cursor, self.home.join(".cursor/mcp.json")),
            (Client::Codex, self.codex.join("config.toml")),
            (Client::Gemini, self.home.join(".gemini/settings.json")),
            (Client::Windsurf, self.home.join(".codeium/windsurf/mcp_config.json")),
            (Client::Windsurf, self.config.join("devin/mcp_config.json")),
            (Client::Zed, self.config.join("zed/settings.json")),
            (Client::Cline, self.cline.clone()),
            (Client::Vscode, self.copilot.join("mcp-config.json")),
        ];
        for editor in EDITORS {
            let user = self.applications.join(editor).join("User");
            let storage = user.join("globalStorage");
            files.extend(EXTENSIONS.map(|(client, file)| (client, storage.join(file))));
            if editor.contains("Cod") {
                let profiles = user.join("profiles").read_dir().into_iter().flatten().flatten();
                for profile in profiles.map(|entry| entry.path()).chain([user]) {
                    files.extend(
                        ["mcp.json", "settings.json"].map(|it| (Client::Vscode, profile.join(it))),
                    );
                }
            }
        }
        files
    }

    /// The working folder, and those above it within the same repository.
    fn projects(&self) -> impl Iterator<Item = &Path> {
        let folders = self.working_folder.ancestors();
        let depth = folders.clone().position(|folder| folder.join(".git").exists());
        folders.take(depth.unwrap_or(0) + 1)
    }
}

/// Whether this entry of a client starts Kordon, rather than a server of its own.
pub fn starts_kordon(server: &Server) -> bool {
    matches!(&server.launch, Launch::Command { command, .. }
        if Path::new(command.as_str()).file_stem().is_some_and(|name| name == "kordon"))
}

fn read(client: Client, path: &Path, project: Option<PathBuf>) -> Vec<ClientList> {
    let list = |project, servers| ClientList { client, path: path.into(), project, servers };
    let parse = |source: &Source| client_list::servers(source).map(Option::unwrap_or_default);
    let source = match Source::read(path) {
        Ok(source) if source.text.trim().is_empty() => return Vec::new(),
        Ok(source) if source.is_json() => source,
        other => return vec![list(project, other.and_then(|source| parse(&source)))],
    };
    let settings = match source.json::<Value>() {
        Ok(settings) => settings,
        Err(error) => return vec![list(project, Err(error))],
    };
    // Most settings files are about other things, which is no mistake.
    let keys = ["/mcpServers", "/servers", "/context_servers", "/mcp/servers"];
    let has_servers = keys.iter().any(|key| settings.pointer(key).is_some());
    let own = has_servers.then(|| list(project, parse(&source)));

    // Claude Code keeps each project's private servers in the user's file.
    let projects = settings.get("projects").and_then(Value::as_object).into_iter().flatten();
    let nested = projects.filter_map(|(folder, settings)| {
        let text = json!({"mcpServers": settings.get("mcpServers")?}).to_string();
        let path = format!("{} (project {folder})", path.display()).into();
        Some(list(Some(folder.into()), parse(&Source { path, text })))
    });
    own.into_iter().chain(nested).collect()
}
