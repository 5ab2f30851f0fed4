//! Hands configured and published servers to the scanner.

use kordon_config::{Launch, Server, Template};
use kordon_scan::{Finding, Setup, scan_part};
use kordon_supply::{Entry, Manifest, Reference};

pub(crate) fn of_server(name: &str, server: &Server) -> Vec<Finding> {
    let (command, url, settings) = match &server.launch {
        Launch::Command { command, args, env, .. } => {
            (std::iter::once(command).chain(args).map(Template::as_str).collect(), None, env)
        }
        Launch::Url { url, headers, .. } => (Vec::new(), Some(url.as_str()), headers),
    };
    let settings = settings.iter().filter_map(|(name, value)| match value {
        kordon_sandbox::EnvValue::Text(text) => Some((name.as_str(), text.as_str())),
        kordon_sandbox::EnvValue::Reference(_) => None,
    });
    let settings = settings.collect();
    scan(Setup { server: name, command, url, settings, unpinned: None })
}

pub(crate) fn of_manifest(name: &str, manifest: &Manifest, entries: &[Entry]) -> Vec<Finding> {
    let of_entry = |entry: &Entry| {
        let command = entry.command.iter().chain(&entry.args).map(String::as_str).collect();
        let settings = entry.env.iter().chain(&entry.headers);
        let settings = settings.map(|(name, value)| (name.as_str(), value.as_str())).collect();
        scan(Setup { server: name, command, url: entry.url.as_deref(), settings, unpinned: None })
    };
    let texts = scan_part(name, "manifest", &manifest.document);
    texts.into_iter().chain(entries.iter().flat_map(of_entry)).collect()
}

fn scan(setup: Setup<'_>) -> Vec<Finding> {
    let reference =
        setup.command.split_first().and_then(|(runner, args)| Reference::of(runner, args));
    let unpinned = reference.filter(|it| !it.is_versioned()).map(|it| it.to_string());
    Setup { unpinned: unpinned.as_deref(), ..setup }.scan()
}
