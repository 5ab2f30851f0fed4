//! Files that hold credentials, and files that get executed or obeyed.
//!
//! An entry matches consecutive components anywhere in a path, or from the root if it starts with
//! `/`. `*` matches within a component, and `_` also matches a space.

use std::path::Path;
use std::sync::LazyLock;

use crate::text::{Words, glob_matches};

const CREDENTIAL_STORES: Words = Words(
    ".ssh .aws .azure .gnupg .kube .oci .docker/config.json .password-store .vault-token .terraform.d
     .netrc .pgpass .my.cnf .npmrc .pypirc .git-credentials .htpasswd .s3cfg .boto .mcp-auth
     .cargo/credentials* .gem/credentials .m2/settings*.xml .gradle/gradle.properties
     .config/gcloud .config/gh .config/hub .config/op .config/rclone .config/sops .config/git/credentials
     .config/github-copilot .config/containers/auth.json huggingface/token
     .env .env.* *.env .envrc .dev.vars *.tfstate *.tfstate.backup *.tfvars
     id_rsa id_dsa id_ecdsa id_ed25519 *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx wallet.dat
     credentials.json .credentials.json client_secret*.json service-account*.json secrets.y*ml secrets.json
     .claude.json .codex/auth.json .gemini/oauth_creds.json claude_desktop_config.json .cursor/mcp.json
     .*_history library/keychains *.keychain *.keychain-db .local/share/keyrings .local/share/kwalletd
     .mozilla .thunderbird .config/google-chrome* .config/chromium .config/bravesoftware .config/microsoft-edge*
     library/cookies library/safari application_support/google/chrome* application_support/firefox
     application_support/bravesoftware application_support/microsoft_edge appdata/local/*/*/user_data
     /proc/*/environ /proc/*/task /proc/*/mem /proc/*/cmdline /proc/kcore run/secrets
     etc/shadow* etc/gshadow* etc/ssh etc/ssl/private etc/kubernetes",
);

/// Committed on purpose, with placeholders for values.
const TEMPLATES: Words = Words(".env.example .env.sample .env.template .env.dist");

const EXECUTED_OR_OBEYED: Words = Words(
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin
     .zlogout .kshrc .cshrc .tcshrc .xinitrc .xprofile .oh-my-zsh .config/fish .config/powershell .envrc
     .ssh .vimrc .vim .config/nvim .emacs .emacs.d .tmux.conf
     .git .gitconfig .gitattributes .gitmodules .config/git .hg .husky .githooks .pre-commit-config.yaml lefthook.y*ml
     .github/workflows .github/actions .gitlab-ci.yml .circleci .buildkite .travis.yml .drone.yml .woodpecker*
     .forgejo/workflows .gitea/workflows jenkinsfile azure-pipelines.y*ml bitbucket-pipelines.yml
     .vscode .idea .zed .devcontainer .devcontainer.json *.code-workspace code/user/settings.json
     .claude .claude.json claude.md claude.local.md claude_desktop_config.json agents.md agents.override.md
     gemini.md .gemini .codex .agents .cursor .cursorrules .windsurf .windsurfrules .codeium .clinerules .roo
     .kiro .continue .aider.conf.yml opencode.json* .github/copilot-instructions.md .github/instructions
     .github/prompts .github/agents .github/hooks .mcp.json mcp.json mcp_config.json *mcp_settings.json
     kordon.toml *.cedar .kordon .config/kordon .local/*/kordon application_support/kordon
     .cargo/config .cargo/config.toml .cargo/bin .local/bin .npmrc .yarnrc* .pnpmfile.cjs pip.conf .kube/config
     .aws/config sitecustomize.py usercustomize.py site-packages/*.pth node_modules/.bin
     .config/autostart .config/systemd .config/environment.d library/launchagents library/launchdaemons
     start_menu/programs/startup /var/spool/cron /etc /private/etc /bin /sbin /lib /usr /opt/homebrew",
);

pub(super) fn is_credential_store(path: &Path) -> bool {
    static ENTRIES: LazyLock<Entries> = LazyLock::new(|| Entries::new(CREDENTIAL_STORES));
    let mut names = folded_names(path);
    names.pop_if(|name| TEMPLATES.has(name));
    ENTRIES.cover(&names)
}

pub(super) fn is_executed_or_obeyed(path: &Path) -> bool {
    static ENTRIES: LazyLock<Entries> = LazyLock::new(|| Entries::new(EXECUTED_OR_OBEYED));
    ENTRIES.cover(&folded_names(path))
}

/// Folds as case-insensitive file systems do; by way of upper case, so that `ſ` becomes `s`.
fn folded_names(path: &Path) -> Vec<String> {
    let folded = path.to_string_lossy().to_uppercase().to_lowercase().replace(' ', "_");
    folded.split(std::path::is_separator).map(str::to_owned).collect()
}

/// Split once, because every path of every call is checked against all of them.
struct Entries(Vec<Vec<Part>>);

enum Part {
    Exact(&'static str),
    Glob(&'static str),
}

impl Entries {
    fn new(list: Words) -> Self {
        let part = |text: &'static str| {
            if text.contains('*') { Part::Glob(text) } else { Part::Exact(text) }
        };
        Self(list.iter().map(|entry| entry.split('/').map(part).collect()).collect())
    }

    fn cover(&self, names: &[String]) -> bool {
        let matches = |(part, name): (&Part, &String)| match part {
            Part::Exact(text) => text == name,
            Part::Glob(glob) => glob_matches(glob, name),
        };
        self.0
            .iter()
            .any(|entry| names.windows(entry.len()).any(|run| entry.iter().zip(run).all(matches)))
    }
}
