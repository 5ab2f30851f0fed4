//! `kordon tools export`

use anyhow::{Result, bail, ensure};
use kordon_wire::{Json, Method, Object};

use crate::output::{self, Status};
use crate::{Options, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[arg(long, value_name = "NAME")]
    server: String,
    /// A SKILL.md instead of the catalog
    #[arg(long)]
    skill: bool,
}

pub(super) async fn execute(Args { server, skill }: Args, options: &Options) -> Result<Status> {
    let export = workspace::in_session(options, Some(&server), async |session| {
        if skill {
            return skill_file(&server, options).map(Err);
        }
        let survey = session.survey().await?;
        if let Some((_, cause)) = survey.unavailable.first() {
            bail!("{server} is unavailable: {cause}");
        }
        let tools: Json = survey.tools.into_iter().filter_map(|row| row.definition).collect();
        let mut catalog = Object::new()
            .with("initialize", session.request(Method::Discover, Object::new()).await?)
            .with("tools", tools);
        for (method, key) in [
            (Method::ListPrompts, "prompts"),
            (Method::ListResources, "resources"),
            (Method::ListTemplates, "resourceTemplates"),
        ] {
            session
                .request(method, Object::new())
                .await?
                .remove(key)
                .into_iter()
                .for_each(|list| catalog.set(key, list));
        }
        Ok(Ok(catalog.to_json()))
    });
    match export.await? {
        Ok(catalog) => output::json(&catalog)?,
        Err(skill) => output::text(&skill)?,
    }
    Ok(Status::Fine)
}

/// It holds none of the server's own words, since an agent obeys a skill.
fn skill_file(server: &str, options: &Options) -> Result<String> {
    let is_plain = |text: &str, marks: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    ensure!(
        is_plain(server, "-_"),
        "a skill needs a server whose name is letters, digits, `-` and `_`"
    );
    let config = options.config.as_deref().map(std::path::absolute).transpose()?;
    let quoted = |path: std::path::PathBuf| {
        format!(" --config '{}'", path.to_string_lossy().replace('\'', r"'\''"))
    };
    let kordon = format!("kordon{}", config.map(quoted).unwrap_or_default());
    Ok(format!(
        "---\nname: {name}\ndescription: Use {server} from the shell, through Kordon.\n---\n\n\
         Find a tool: `{kordon} tools search --server {server} WHAT YOU WANT TO DO`\n\n\
         Call it: `{kordon} call TOOL key=value ...`, or with one JSON object in place of the pairs. \
         Wrong arguments come back with the schema.\n\n\
         If Kordon holds or refuses a call, tell the user, and do not try another way.",
        name = server.to_lowercase().replace('_', "-"),
    ))
}
