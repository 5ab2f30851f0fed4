//! Variables in a client's entry. The client goes on filling them in, and hands Kordon the values.

use std::collections::BTreeMap;
use std::path::Path;

use kordon_config::{Client, Template};

/// Starts the name of a variable that stands for something only a client knows.
pub const RELAYED: &str = "KORDON_CLIENT_";

#[derive(Debug)]
pub(crate) struct References<'a> {
    client: Client,
    project: Option<&'a Path>,
    /// The variables that Kordon needs from the client, each in the client's spelling.
    pub relayed: BTreeMap<String, String>,
}

impl<'a> References<'a> {
    pub(crate) fn new(client: Client, project: Option<&'a Path>) -> Self {
        Self { client, project, relayed: BTreeMap::new() }
    }

    /// The template that means to Kordon what `text` means to the client.
    pub(crate) fn translate(&mut self, text: &str) -> String {
        let (mut out, mut rest) = (String::new(), text);
        while let Some((plain, after)) = rest.split_once('$') {
            out += plain;
            let found = self.reference_in(after);
            match found.and_then(|(name, len)| Some((self.template(name, after.get(..len)?)?, len)))
            {
                Some((template, length)) => {
                    out += &template;
                    rest = after.get(length..).unwrap_or_default();
                }
                None => {
                    out += if after.starts_with('{') { "$$" } else { "$" };
                    rest = after;
                }
            }
        }
        out + rest
    }

    /// What follows a `$`: the reference, and the length of its spelling.
    fn reference_in<'t>(&self, text: &'t str) -> Option<(&'t str, usize)> {
        if let Some(braced) = text.strip_prefix('{') {
            return braced.split_once('}').map(|(name, _)| (name, name.len() + 2));
        }
        let name = text.split(|c| !is_name_part(c)).next().filter(|name| is_name(name))?;
        // Gemini CLI leaves `$word` as it is unless such a variable is set, as in a password.
        let is_meant = std::env::var_os(name).is_some() || name == name.to_uppercase();
        (self.client == Client::Gemini && is_meant).then_some((name, name.len()))
    }

    /// `None` if it is plain text to the client.
    fn template(&mut self, reference: &str, spelling: &str) -> Option<String> {
        let variable = match self.client {
            Client::ClaudeDesktop | Client::Codex | Client::Zed => return None,
            Client::ClaudeCode | Client::Gemini => Some(reference),
            _ => reference.strip_prefix("env:"),
        };
        let name = variable.map(|it| it.split_once(":-").map_or(it, |(name, _)| name));
        let (name, inside) = match (name.filter(|name| is_name(name)), variable) {
            (Some(name), Some(variable)) => (name.to_owned(), variable.to_owned()),
            _ => {
                let letter = |c: char| if is_name_part(c) { c.to_ascii_uppercase() } else { '_' };
                let mut name =
                    RELAYED.to_owned() + &reference.chars().map(letter).collect::<String>();
                while self.relayed.get(&name).is_some_and(|other| *other != format!("${spelling}"))
                {
                    name.push('_');
                }
                let default = self.default_of(reference).map(|it| format!(":-{it}"));
                (name.clone(), name + &default.unwrap_or_default())
            }
        };
        if !matches!(name.as_str(), "HOME" | "PATH") {
            self.relayed.insert(name, format!("${spelling}"));
        }
        Some(format!("${{{inside}}}"))
    }

    /// Lets Kordon's own commands start the server too.
    fn default_of(&self, reference: &str) -> Option<String> {
        let folder = match reference {
            "workspaceFolder" | "workspaceRoot" | "cwd" => self.project.unwrap_or(Path::new(".")),
            "workspaceFolderBasename" => self.project?.file_name()?.as_ref(),
            "pathSeparator" | "/" => Path::new("/"),
            "userHome" => return Template::from("~".to_owned()).resolve().ok(),
            _ => return None,
        };
        folder.to_str().filter(|folder| !folder.contains('}')).map(Into::into)
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_part)
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn text_that_a_client_does_not_fill_in_reaches_the_server_unchanged(text in "[$\\{\\}a:é-]{0,12}") {
            let template = References::new(Client::ClaudeDesktop, None).translate(&text);
            prop_assert_eq!(Template::from(template).resolve().unwrap(), text);
        }
    }
}
