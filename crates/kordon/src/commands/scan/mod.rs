//! `kordon scan`

pub(crate) mod input;
pub(crate) mod report;
mod sarif;
pub(crate) mod setups;
pub(crate) mod start;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kordon_config::{ClientList, Config, Home, Machine, starts_kordon};
use kordon_scan::{Catalog, Finding, Rule, Severity, scan_together};

use self::input::Input;
use self::report::Row;
use crate::output::{self, Status};
use crate::{Options, progress, workspace};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Configurations, saved catalogs or server.json files [default: every client's servers]
    files: Vec<PathBuf>,
    /// Also start the servers of the named files, or else of kordon.toml, and scan what they list
    #[arg(long)]
    start: bool,
    /// Report as SARIF
    #[arg(long)]
    sarif: bool,
    /// Leave out the finding with this fingerprint
    #[arg(long, value_name = "FINGERPRINT")]
    accept: Vec<String>,
}

#[derive(Default)]
struct Scan {
    rows: Vec<Row>,
    catalogs: Vec<Catalog>,
    /// The file behind each catalog.
    catalog_files: Vec<PathBuf>,
    /// A line about each list of servers.
    overview: Vec<String>,
    /// What could not be looked at.
    gaps: Vec<String>,
}

/// `accepted` holds the fingerprints that the configuration accepts.
pub(crate) async fn execute(args: Args, options: &Options, accepted: &[String]) -> Result<Status> {
    ensure!(!(args.sarif && options.json), "choose one of --json and --sarif");
    let mut scan = Scan::default();
    let mut files = args.files;
    if files.is_empty() {
        files.extend(options.config.clone());
    }
    if files.is_empty() {
        Machine::this()?.discover().into_iter().for_each(|list| scan.client(list));
        let own = Home::locate()?.config_file();
        if own.exists()
            && let Err(error) = scan.file(&own, args.start).await
        {
            scan.gaps.push(format!("{error:#}"));
        }
    }
    for file in &files {
        scan.file(file, args.start).await?;
    }
    scan.judge_catalogs();

    let Scan { mut rows, overview, gaps, .. } = scan;
    let found = rows.len();
    rows.retain(|row| {
        !accepted.iter().chain(&args.accept).any(|it| *it == row.finding.fingerprint)
    });
    rows.sort_by_key(|row| std::cmp::Reverse(row.finding.severity));
    match (args.sarif, options.json) {
        (true, _) => output::json(&sarif::log(&rows))?,
        (_, true) => output::json(&rows)?,
        _ => report::for_people(&overview, &rows, found - rows.len())?,
    }
    gaps.iter().for_each(|gap| output::note(&format!("not scanned: {gap}")));
    let is_fine = rows.iter().all(|row| row.finding.severity < Severity::High);
    // A gate must not pass what it could not see.
    ensure!(!is_fine || gaps.is_empty(), "the scan is not complete");
    Ok(Status::fine_if(is_fine))
}

impl Scan {
    async fn file(&mut self, path: &Path, starts: bool) -> Result<()> {
        match Input::read(path)? {
            Input::Catalog(catalog) => self.catalog(path, *catalog),
            Input::Manifest(manifest) => {
                let name = manifest.short_name();
                self.overview.push(format!("{}: {}", path.display(), manifest.name));
                let entries = manifest.entries(&name, &Default::default());
                self.add(path, setups::of_manifest(&name, &manifest, &entries));
            }
            Input::Config(config) => self.config(path, *config, starts).await?,
        }
        Ok(())
    }

    async fn config(&mut self, path: &Path, config: Config, starts: bool) -> Result<()> {
        let names: Vec<_> = config.servers.keys().map(String::as_str).collect();
        let names = if names.is_empty() { "no servers".into() } else { names.join(", ") };
        self.overview.push(format!("{}: {names}", path.display()));
        for (name, server) in &config.servers {
            self.add(path, setups::of_server(name, server));
        }
        if starts {
            let trusted = Config::load(Some(path), &Home::locate()?)?;
            let store = workspace::store_of(&trusted).await?;
            let starting = start::catalogs(trusted, &store, tempfile::tempdir()?, &mut self.gaps);
            let catalogs = progress::during("Starting the servers", starting).await?;
            catalogs.into_iter().for_each(|catalog| self.catalog(path, catalog));
        }
        Ok(())
    }

    /// A client's servers are never started: a project's file may be a stranger's.
    fn client(&mut self, ClientList { client, path, project, servers }: ClientList) {
        let servers = match servers {
            Ok(servers) => servers,
            Err(error) => return self.gaps.push(error.to_string()),
        };
        let client = client.title();
        let scope = project.map_or("user".into(), |folder| format!("project {}", folder.display()));
        self.overview.push(format!("{client}, {scope} ({})", path.display()));
        for (name, server) in &servers {
            let route = if starts_kordon(server) { "through Kordon" } else { "bypasses Kordon" };
            self.overview.push(format!("  {name}: {route}"));
            let bypass =
                || Finding::about(name, "client", Rule::BypassesKordon, Severity::Low, client);
            let bypass = (!starts_kordon(server)).then(bypass);
            self.add(&path, setups::of_server(name, server).into_iter().chain(bypass));
        }
    }

    fn catalog(&mut self, path: &Path, catalog: Catalog) {
        self.overview.push(format!(
            "{}: {}",
            catalog.server,
            report::count(catalog.tools.len(), "tool")
        ));
        self.add(path, catalog.scan());
        self.catalog_files.push(path.into());
        self.catalogs.push(catalog);
    }

    fn judge_catalogs(&mut self) {
        for finding in scan_together(&self.catalogs) {
            let mut sources = self.catalogs.iter().zip(&self.catalog_files);
            let source = sources.find(|(catalog, _)| catalog.server == finding.server);
            self.rows.extend(source.map(|(_, file)| Row::new(file, finding)));
        }
    }

    fn add(&mut self, file: &Path, findings: impl IntoIterator<Item = Finding>) {
        self.rows.extend(findings.into_iter().map(|finding| Row::new(file, finding)));
    }
}
