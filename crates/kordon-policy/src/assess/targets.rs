//! Doubts about who chose a call's targets.

use kordon_labels::{
    AddressClass, Effect, Endpoint, LocalPath, Normal, Repository, Role, Target, WebUrl,
};

use super::{Assessment, Surroundings};
use crate::{Concern, Doubt, key};

/// Vouched for from the start. On none of these can an outsider see who asks for what, which rules
/// out hosting services and sites that fetch on demand.
const DOCUMENTATION: &str = "\
    angular.dev cloud.google.com cppreference.com en.cppreference.com dev.mysql.com developer.android.com \
    developer.apple.com developer.hashicorp.com developer.mozilla.org developers.google.com doc.rust-lang.org \
    docs.anthropic.com docs.astral.sh docs.aws.amazon.com docs.djangoproject.com docs.docker.com docs.github.com \
    docs.gitlab.com docs.npmjs.com docs.oracle.com docs.pytest.org docs.python.org docs.rs docs.stripe.com \
    expressjs.com fastapi.tiangolo.com flask.palletsprojects.com git-scm.com go.dev kotlinlang.org kubernetes.io \
    learn.microsoft.com man7.org modelcontextprotocol.io nextjs.org nodejs.org numpy.org pandas.pydata.org \
    peps.python.org playwright.dev react.dev redis.io ruby-doc.org serde.rs sqlite.org svelte.dev tailwindcss.com \
    tokio.rs vite.dev vuejs.org www.php.net www.postgresql.org www.rfc-editor.org www.sqlite.org \
    www.typescriptlang.org";

pub(super) fn is_documentation(endpoint: &Endpoint) -> bool {
    let site = key::site(endpoint);
    DOCUMENTATION.split(' ').any(|host| host == site)
}

impl Assessment<'_> {
    pub(super) fn doubt_target(
        &self,
        target: &Target<'_>,
        surroundings: &impl Surroundings,
        doubts: &mut Vec<Doubt>,
    ) {
        let (scope, changes) = (self.setting.scope, !self.effect.is_read());
        let outside = |setting: &str| {
            Doubt::new(
                Concern::OutsideScope,
                format!("{} is not within scope.{setting}", target.written),
            )
        };
        let unvouched = |concern, what: &str, always: String| {
            let own = key::of_target(target);
            let local =
                own.iter().map(|key| key::on_server(self.setting.server, key)).collect::<Vec<_>>();
            Doubt::new(concern, format!("nothing vouches for the {what} {}", target.value))
                .about(&target.written)
                .unless_vouched(own.into_iter().chain(local))
                .or_always(always)
        };
        let doubt = match &target.value {
            Normal::Path(path) => return self.doubt_path(path, target, doubts),
            Normal::Url(url) => self.doubt_host(url.endpoint(), &target.written),
            Normal::Host(endpoint) => self.doubt_host(endpoint, &target.written),
            Normal::Recipient(to) if changes => match &scope.recipients {
                Some(listed) => (!listed.iter().any(|pattern| pattern.matches(to)))
                    .then(|| outside("recipients")),
                None if self.setting.trust.recipients.iter().any(|pattern| pattern.matches(to)) => {
                    None
                }
                None => {
                    // A handle means someone else on another service.
                    let place = if to.domain().is_some() {
                        String::new()
                    } else {
                        format!(" on {}", self.setting.server)
                    };
                    Some(unvouched(
                        Concern::UnvouchedRecipient,
                        "recipient",
                        key::recipient(to) + &place,
                    ))
                }
            },
            Normal::Repository(name) => match &scope.repositories {
                Some(listed) => {
                    (!listed.matches_any_case(name.path())).then(|| outside("repositories"))
                }
                None => (changes && !self.is_own_repository(name, surroundings)).then(|| {
                    unvouched(
                        Concern::UnvouchedDestination,
                        "repository",
                        key::repository(&name.to_string()),
                    )
                }),
            },
            // A pull request names its base without changing it.
            Normal::Branch(branch) if changes && self.effect != Effect::Send => scope
                .branches
                .as_ref()
                .filter(|listed| !listed.matches(branch.name()))
                .map(|_| outside("branches")),
            Normal::RemotePath(path) if changes && path.is_executed_or_obeyed() => {
                let doubt =
                    Doubt::new(Concern::ObeyedFile, format!("{path} gets executed or obeyed"));
                Some(doubt.about(&target.written).or_always(self.standing_name()))
            }
            Normal::Command(command) => {
                let words =
                    command.invocations().iter().flat_map(|run| run.arguments.iter().flatten());
                for word in words.filter(|word| word.contains(['/', '.'])) {
                    let paths = LocalPath::candidates(
                        word.rsplit('=').next().unwrap_or(word),
                        surroundings,
                    );
                    paths
                        .iter()
                        .flatten()
                        .for_each(|path| self.doubt_sensitive_path(path, false, word, doubts));
                }
                scope
                    .commands
                    .as_ref()
                    .filter(|listed| !command.is_covered_by(listed))
                    .map(|_| outside("commands"))
            }
            Normal::Sql(sql) => {
                let is_outside = |listed: &&crate::Globs| {
                    sql.effect() >= Effect::Execute
                        || !sql.tables().all(|table| listed.matches_any_case(table))
                };
                scope.tables.as_ref().filter(is_outside).map(|_| outside("tables"))
            }
            Normal::Amount(_) => {
                let total = crate::facts::millionths(&self.action.targets) as f64 / 1e6;
                scope.max_amount.filter(|&most| total > most).map(|_| outside("max_amount"))
            }
            Normal::Unparsed(_) => self.doubt_unparsed(target),
            _ => None,
        };
        doubts.extend(doubt);
    }

    /// Doubts about what the call leaves unsaid.
    pub(super) fn doubt_whole(&self, surroundings: &impl Surroundings, doubts: &mut Vec<Doubt>) {
        let has =
            |roles: &[Role]| self.action.targets.iter().any(|target| roles.contains(&target.role));
        let is_push =
            has(&[Role::RemotePath]) && !self.effect.is_read() && self.effect != Effect::Send;
        if is_push && !has(&[Role::Branch]) && self.setting.scope.branches.is_some() {
            doubts.push(Doubt::new(
                Concern::OutsideScope,
                "it names no branch, and scope.branches is set",
            ));
        }
        if self.effect == Effect::Browse {
            doubts.extend(
                self.setting
                    .pages
                    .iter()
                    .filter_map(|page| self.doubt_host(page, &page.to_string())),
            );
            if self.setting.pages.is_empty() {
                let doubt = Doubt::new(
                    Concern::UnvouchedHost,
                    "it is not known which page the browser shows",
                );
                doubts.push(doubt.or_always(self.standing_name()));
            }
        }
        if self.effect != Effect::Send {
            return;
        }
        if !has(&[Role::Recipient, Role::Repository, Role::Url, Role::Host]) {
            let ids =
                self.action.targets.iter().filter(|target| target.role == Role::ObjectId).take(1);
            let keys = ids
                .flat_map(key::of_target)
                .flat_map(|key| [key::on_server(self.setting.server, &key), key]);
            let doubt =
                Doubt::new(Concern::UnvouchedDestination, "nothing vouches for who will read this");
            doubts.push(doubt.unless_vouched(keys).or_always(self.standing_name()));
        }
        for (written, link) in self.action.links() {
            let doubt = Doubt::new(
                Concern::UnvouchedLink,
                format!("nothing vouches for the link {written}"),
            )
            .about(written);
            match link {
                Ok(url)
                    if self.is_named_host(url.endpoint())
                        || self.is_own_link(&url, surroundings) => {}
                Ok(url) => doubts.push(
                    doubt
                        .unless_vouched([key::host(url.endpoint())])
                        .or_always(key::host(url.endpoint())),
                ),
                Err(_) => doubts.push(doubt),
            }
        }
    }

    /// A link into one of the working folder's remotes.
    pub(super) fn is_own_link(&self, url: &WebUrl, surroundings: &impl Surroundings) -> bool {
        let path = url.path().to_lowercase() + "/";
        let holds = |remote: &Repository| {
            remote.host() == Some(&url.endpoint().host)
                && path.starts_with(&format!("/{}/", remote.path()))
        };
        self.checkouts(surroundings).any(|checkout| checkout.remotes.iter().any(holds))
    }

    pub(super) fn checkouts(
        &self,
        surroundings: &impl Surroundings,
    ) -> impl Iterator<Item = super::Checkout> {
        self.setting.folders.iter().filter_map(|folder| surroundings.checkout(folder.as_path()))
    }

    /// The same name on another forge may be anybody's.
    pub(super) fn is_remote(&self, name: &Repository, remote: &Repository) -> bool {
        let is_on_forge =
            |forge| remote.host().is_some_and(|host| host.to_string().contains(forge));
        remote.path() == name.path()
            && name.host().map_or(self.setting.forge.is_none_or(is_on_forge), |host| {
                remote.host() == Some(host)
            })
    }

    fn is_own_repository(&self, name: &Repository, surroundings: &impl Surroundings) -> bool {
        self.is_private_repository(name)
            || self
                .checkouts(surroundings)
                .any(|checkout| checkout.remotes.iter().any(|r| self.is_remote(name, r)))
    }

    pub(super) fn is_private_repository(&self, name: &Repository) -> bool {
        let listed = &self.setting.trust.repositories;
        name.host().map_or(listed.matches_any_case(name.path()), |host| match host.name() {
            Some("github.com") => listed.matches_any_case(name.path()),
            _ => listed.matches_any_case(&format!("{host}/{}", name.path())),
        })
    }

    pub(super) fn is_named_host(&self, endpoint: &Endpoint) -> bool {
        let mut patterns =
            self.setting.scope.hosts.iter().flatten().chain(&self.setting.trust.hosts);
        patterns.any(|pattern| pattern.matches(endpoint)) || is_documentation(endpoint)
    }

    fn doubt_host(&self, endpoint: &Endpoint, written: &str) -> Option<Doubt> {
        let site = key::site(endpoint);
        if let Some(listed) = &self.setting.scope.hosts {
            let is_listed = listed.iter().any(|pattern| pattern.matches(endpoint));
            return (!is_listed).then(|| {
                Doubt::new(Concern::OutsideScope, format!("{site} is not within scope.hosts"))
            });
        }
        let doubt = match endpoint.host.class() {
            _ if self.is_named_host(endpoint) => return None,
            AddressClass::Public => {
                Doubt::new(Concern::UnvouchedHost, format!("nothing vouches for the host {site}"))
                    .unless_vouched([key::on_server(self.setting.server, &key::host(endpoint))])
            }
            _ => Doubt::new(
                Concern::PrivateAddress,
                format!("{site} is on this machine or its private network"),
            ),
        };
        Some(
            doubt
                .about(written)
                .unless_vouched([key::host(endpoint)])
                .or_always(key::host(endpoint)),
        )
    }

    /// What cannot be read is in no scope.
    fn doubt_unparsed(&self, target: &Target<'_>) -> Option<Doubt> {
        let (scope, changes) = (self.setting.scope, !self.effect.is_read());
        let is_inline = target.written.starts_with("data:")
            && self.setting.is_local
            && !self.setting.is_networked;
        let (is_scoped, concern) = match target.role {
            Role::Url if is_inline => return None,
            Role::Path | Role::OutputPath | Role::WorkingFolder => {
                (scope.paths.is_some(), Some(Concern::UnreadableTarget))
            }
            Role::Url | Role::Host => (scope.hosts.is_some(), Some(Concern::UnreadableTarget)),
            Role::Recipient if changes => {
                (scope.recipients.is_some(), Some(Concern::UnvouchedRecipient))
            }
            Role::Repository | Role::Owner => {
                (scope.repositories.is_some(), changes.then_some(Concern::UnreadableTarget))
            }
            Role::RemotePath if changes => (false, Some(Concern::UnreadableTarget)),
            Role::Branch if changes => (scope.branches.is_some(), None),
            Role::Command => (scope.commands.is_some(), None),
            Role::Sql => (scope.tables.is_some(), None),
            Role::Amount => (scope.max_amount.is_some(), None),
            _ => return None,
        };
        let sentence =
            format!("the {} {} cannot be read {}", target.role, target.written, target.value);
        let concern = if is_scoped { Concern::OutsideScope } else { concern? };
        Some(Doubt::new(concern, sentence).about(&target.written))
    }
}
