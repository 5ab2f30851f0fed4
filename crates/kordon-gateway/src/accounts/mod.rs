//! Accounts at remote servers. Each identity has its own, and all processes share it through the
//! database. No caller's token ever comes here.

mod bearer;
mod login;
mod turn;

use std::sync::Arc;

use kordon_config::oauth::Grant as GrantKind;
use kordon_oauth::{Grant, Site};
use kordon_store::StoreError;
use kordon_store::credentials::{Kept, Name};

pub(crate) use self::bearer::Bearer;
pub use self::login::PendingLogin;
pub use self::turn::Turn;
use crate::Gateway;
use crate::gateway::Core;
use crate::settings::Server;

/// One identity's account at one server, whether or not it is connected.
#[derive(Debug, Clone)]
pub struct Account {
    core: Arc<Core>,
    identity: String,
    server: Arc<str>,
    site: Site,
}

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error(transparent)]
    OAuth(#[from] kordon_oauth::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{0}")]
    Unfit(String),
}

type Result<T, E = AccountError> = std::result::Result<T, E>;

impl Gateway {
    pub fn account(&self, identity: &str, server: &str) -> Result<Account> {
        let settings = self.core.settings();
        let guard =
            settings.find(server).map_err(|error| AccountError::Unfit(error.to_string()))?;
        Account::new(&self.core, identity, &guard.server)
    }
}

impl Account {
    pub(crate) fn new(core: &Arc<Core>, identity: &str, server: &Server) -> Result<Self> {
        let unfit = |cause| AccountError::Unfit(format!("{} takes no login: {cause}", server.name));
        let site = server.site().map_err(unfit)?;
        Ok(Self {
            core: core.clone(),
            identity: identity.into(),
            server: server.name.clone(),
            site,
        })
    }

    /// Whether it uses client credentials, which are the same for every identity.
    pub fn is_unattended(&self) -> bool {
        self.site.login.grant == GrantKind::ClientCredentials
    }

    pub fn callback_port(&self) -> Option<u16> {
        self.site.login.callback_port
    }

    pub async fn grant(&self) -> Result<Option<Grant>> {
        Ok(self.kept().await?.map(|kept| kept.value))
    }

    /// Whether this gateway has many users, to each of whom the server may show something else.
    pub(crate) async fn is_personal(&self) -> kordon_store::Result<bool> {
        if self.core.address.get().is_none() {
            return Ok(false);
        }
        Ok(self.core.store.credential::<()>(&self.personal_mark()).await?.is_some())
    }

    async fn kept(&self) -> kordon_store::Result<Option<Kept<Grant>>> {
        self.core.store.credential(&self.name("grant")).await
    }

    fn personal_mark(&self) -> Name {
        self.name_for("", "personal")
    }

    fn name(&self, what: &str) -> Name {
        self.name_for(if self.is_unattended() { "" } else { &self.identity }, what)
    }

    /// A token is found only under the address, issuer and client that it was granted for.
    fn name_for(&self, identity: &str, what: &str) -> Name {
        let Site { url, login } = &self.site;
        let issuer = login.issuer.as_ref().map_or("", |issuer| issuer.0.as_str());
        let client = login.client_id.as_ref().and_then(|id| id.resolve().ok()).unwrap_or_default();
        self.core.store.credential_name(&[
            what,
            identity,
            &self.server,
            url.as_str(),
            issuer,
            &client,
        ])
    }
}
