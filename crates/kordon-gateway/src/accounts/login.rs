//! Connects an account, renews its token, and disconnects it.

use std::time::Duration;

use kordon_oauth::{Attempt, Authority, Challenge, Client, Grant, Secret};
use kordon_policy::{Ground, Outcome};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Account, AccountError, Result, Turn};

/// How long a server's last challenge shapes the next login.
const CHALLENGE_LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// Kept apart, so that a call for a login does not displace a call for more scopes.
const CHALLENGE: &str = "challenge";
const LACK: &str = "lack";
const ISSUER: &str = "issuer";
const SAVE_ATTEMPTS: u32 = 10;

/// A login that waits for the browser. What holds for an [`Attempt`] holds for it.
#[derive(Debug, Serialize, Deserialize)]
pub struct PendingLogin {
    pub attempt: Attempt,
    authority: Authority,
    registered: Option<Client>,
}

impl Account {
    /// Waits until no other process is logging in. Returns `None` if one has done so meanwhile.
    pub async fn login_turn(&self, waiting: impl FnOnce()) -> Result<Option<Turn>> {
        let before = self.token().await?;
        let turn = Turn::take(&self.core.store, &self.name("login"), waiting).await?;
        if self.token().await? == before {
            return Ok(Some(turn));
        }
        turn.end().await;
        Ok(None)
    }

    /// `document` is the address of a client metadata document that lists `redirect`.
    pub async fn begin_login(
        &self,
        redirect: &Url,
        document: Option<&Url>,
    ) -> Result<PendingLogin> {
        let authority = self.authority().await?;
        let (attempt, registered) = authority.begin(&self.site, redirect, document).await?;
        Ok(PendingLogin { attempt, authority, registered })
    }

    /// `query` is that of the callback.
    pub async fn finish_login(&self, login: PendingLogin, query: &str) -> Result<()> {
        let PendingLogin { attempt, authority, registered } = login;
        let grant = authority.finish(&self.site, &attempt, registered, query).await?;
        self.core.store.keep_credential(&self.personal_mark(), &(), None).await?;
        self.keep(&grant).await?;
        self.note("login", &grant);
        Ok(())
    }

    pub async fn log_in_unattended(&self) -> Result<()> {
        self.keep(&self.authority().await?.client_credentials(&self.site).await?).await
    }

    /// Returns `None` if there was no login, and else whether its issuer revoked it too.
    pub async fn log_out(&self) -> Result<Option<kordon_oauth::Result<()>>> {
        let store = &self.core.store;
        store.take_credential::<Challenge>(&self.name(LACK)).await?;
        let Some(grant) = store.take_credential(&self.name("grant")).await? else {
            return Ok(None);
        };
        self.note("logout", &grant);
        Ok(Some(grant.revoke(&self.site).await))
    }

    /// Leaves the challenge for the process that logs in. Only a person can agree to more scopes.
    pub(super) async fn hear(&self, challenge: &Challenge) -> Result<()> {
        if !self.is_unattended() {
            let name = self.name(if challenge.lacks_scope { LACK } else { CHALLENGE });
            self.core.store.keep_credential(&name, challenge, Some(CHALLENGE_LIFETIME)).await?;
        }
        Ok(())
    }

    /// Replaces `stale` if that can be done unattended, unless another process has replaced it.
    pub(super) async fn renew(self, stale: Option<Secret>) -> Result<()> {
        let turn = Turn::take(&self.core.store, &self.name("renewal"), || {}).await?;
        let outcome = self.renew_in_turn(stale).await;
        turn.end().await;
        outcome
    }

    async fn renew_in_turn(&self, stale: Option<Secret>) -> Result<()> {
        let kept = self.kept().await?;
        if kept.as_ref().map(|kept| &kept.value.access_token) != stale.as_ref() {
            return Ok(());
        }
        if self.is_unattended() {
            return self.log_in_unattended().await;
        }
        let Some(kept) = kept else { return Ok(()) };
        let (name, renewed) = (self.name("grant"), kept.value.refresh(&self.site).await?);
        // The old refresh token may be spent, so to lose the new one is to lose the login.
        let save = || self.core.store.replace_credential(&name, &kept, &renewed);
        for _ in 1..SAVE_ATTEMPTS {
            if save().await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(save().await?)
    }

    /// Whoever guards the server now, with the scopes that were granted and those found lacking.
    async fn authority(&self) -> Result<Authority> {
        let mut challenge = self.site.challenge().await?;
        if challenge == Challenge::default() {
            challenge = self.heard(CHALLENGE).await?;
        }
        let mut authority = self.site.authority(&challenge).await?;
        let known = self.core.store.credential::<String>(&self.name_for("", ISSUER)).await?;
        if let Some(known) = known.filter(|known| known.value != authority.issuer()) {
            return Err(AccountError::Unfit(format!(
                "its `oauth.client_id` belongs to {:?}, but it now names another issuer; set \
                 `oauth.issuer` if that is right",
                known.value
            )));
        }
        if self.site.login.scopes.is_none() {
            let earlier = self.grant().await?.map(|grant| grant.authority);
            let earlier = earlier.filter(|earlier| earlier.issuer() == authority.issuer());
            authority.widen(earlier.into_iter().flat_map(|earlier| earlier.scopes));
            authority.widen(self.heard(LACK).await?.scopes);
        }
        Ok(authority)
    }

    /// A configured client stays with its first issuer, so the server cannot redirect its secret.
    async fn keep(&self, grant: &Grant) -> Result<()> {
        let store = &self.core.store;
        if self.site.login.client_id.is_some() {
            let name = self.name_for("", ISSUER);
            store.keep_credential(&name, &grant.authority.issuer(), None).await?;
        }
        Ok(store.keep_credential(&self.name("grant"), grant, None).await?)
    }

    async fn heard(&self, what: &str) -> Result<Challenge> {
        let kept = self.core.store.credential(&self.name(what)).await?;
        Ok(kept.map(|kept| kept.value).unwrap_or_default())
    }

    async fn token(&self) -> Result<Option<Secret>> {
        Ok(self.grant().await?.map(|grant| grant.access_token))
    }

    fn note(&self, action: &str, Grant { authority, .. }: &Grant) {
        let ground =
            Ground { outcome: Outcome::Allow, rule: "account".into(), reason: String::new() };
        let details = serde_json::json!({"issuer": authority.issuer(), "scopes": authority.scopes});
        self.core.note_action(&self.identity, action, (&self.server, ""), &details.into(), &ground);
    }
}
