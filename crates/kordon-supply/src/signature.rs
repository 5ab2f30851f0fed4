//! Signatures, checked by cosign.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::{Ecosystem, Launch, Result, SupplyError, files, helper};

/// The `signature` setting of a server: who must have signed its image or its files.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, schemars::JsonSchema)]
#[serde(try_from = "Table")]
pub struct Signature {
    /// cosign's options that name the signer.
    signer: Vec<String>,
    bundle: Option<PathBuf>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Table {
    key: Option<String>,
    identity: Option<String>,
    issuer: Option<String>,
    /// For a file; `FILE.sigstore.json` unless given.
    bundle: Option<PathBuf>,
    transparency_log: Option<bool>,
}

impl Signature {
    /// Takes the launch that [`Launch::hold_to`] returned, so that what is verified is what runs.
    pub fn verify(&self, launch: &Launch, cosign: &Path) -> Result<()> {
        let command = |verb| {
            let mut command = Command::new(cosign);
            command.arg(verb).args(&self.signer);
            command
        };
        let check = |command: &mut Command| match helper::output(command) {
            Err(SupplyError::Helper { cause, .. }) => Err(SupplyError::Unsigned(cause)),
            outcome => outcome.map(drop),
        };
        match launch.reference() {
            None => files::run_by(launch)?.into_iter().try_for_each(|(_, file)| {
                let beside = || file.with_added_extension("sigstore.json");
                let bundle = self.bundle.clone().unwrap_or_else(beside);
                check(command("verify-blob").arg("--bundle").arg(bundle).arg(file))
            }),
            Some(it) if it.ecosystem == Ecosystem::Image && it.wanted.starts_with("sha256:") => {
                check(command("verify").arg(format!("{}@{}", it.name, it.wanted)))
            }
            Some(other) => Err(SupplyError::Unsigned(format!(
                "cosign checks files and images with a registry's digest, and {other} is neither"
            ))),
        }
    }
}

impl TryFrom<Table> for Signature {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let is_logged = table.transparency_log != Some(false);
        let signer = match (table.key, table.identity, table.issuer) {
            (Some(key), None, None) if !key.is_empty() => {
                vec![format!("--key={key}"), format!("--insecure-ignore-tlog={}", !is_logged)]
            }
            (None, Some(_), Some(_)) if !is_logged => {
                return Err("only a `key` can do without the transparency log");
            }
            (None, Some(identity), Some(issuer)) if !identity.is_empty() && !issuer.is_empty() => {
                vec![
                    format!("--certificate-identity={identity}"),
                    format!("--certificate-oidc-issuer={issuer}"),
                ]
            }
            _ => return Err("a signature needs either a `key`, or an `identity` and its `issuer`"),
        };
        Ok(Self { signer, bundle: table.bundle })
    }
}
