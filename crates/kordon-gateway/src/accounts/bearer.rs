//! Puts an account's token on the requests to its server, and renews it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, StatusCode};
use kordon_oauth::{Challenge, Grant};
use kordon_upstream::{Credentials, Failure};
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::{Account, AccountError, Result};
use crate::lease::Leased;
use crate::listen::page;

/// A logout takes this long to count.
const LEASE: Duration = Duration::from_millis(500);
/// Most servers never want a login, and one that does says so at once.
const ANONYMOUS_LEASE: Duration = Duration::from_secs(30);
/// Processes would otherwise keep renewing each other's tokens for a server that takes none.
const RESPITE: Duration = Duration::from_secs(30);
/// How often a gateway with many users looks for the login of one who is not calling.
const SHARED_POLL: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Bearer {
    pub account: Account,
    token: Leased<Option<Arc<Token>>>,
    /// A crowd of calls causes one renewal.
    renewing: tokio::sync::Mutex<()>,
    /// When the server last turned down even a new token.
    futile: Mutex<Option<Instant>>,
    /// While only a login will help, the header that was turned down.
    stuck: watch::Sender<Option<Option<HeaderValue>>>,
    /// When the latest login was noticed.
    logged_in: Mutex<Option<Instant>>,
}

#[derive(Debug)]
struct Token {
    grant: Grant,
    header: HeaderValue,
}

impl Bearer {
    pub(crate) fn new(account: Account) -> Arc<Self> {
        let (token, renewing, futile, stuck, logged_in) = Default::default();
        Arc::new(Self { account, token, renewing, futile, stuck, logged_in })
    }

    /// Whether the login that the server asked for has just been made.
    pub(crate) async fn look_for_login(&self) -> bool {
        if self.stuck.borrow().is_none() {
            return false;
        }
        let Ok(Some(token)) = self.reread().await else { return false };
        let is_new = |refused: &mut Option<HeaderValue>| refused.as_ref() != Some(&token.header);
        let is_made = self.stuck.send_if_modified(|stuck| stuck.take_if(is_new).is_some());
        if is_made {
            *self.logged_in.lock() = Some(Instant::now());
        }
        is_made
    }

    pub(crate) async fn has_login_since(&self, time: Instant) -> bool {
        self.look_for_login().await;
        self.logged_in.lock().is_some_and(|noticed| noticed > time)
    }

    /// Completes when the server has asked for a login, and that has been made.
    pub(crate) async fn until_login(&self) {
        let poll = if self.account.core.address.get().is_some() { SHARED_POLL } else { LEASE };
        let mut stuck = self.stuck.subscribe();
        let _ = stuck.wait_for(Option::is_some).await;
        while timeout(poll, stuck.wait_for(Option::is_none)).await.is_err() {
            self.look_for_login().await;
        }
    }

    async fn read(&self, lease: Duration) -> Result<Option<Arc<Token>>> {
        let read = |_| async { Ok(self.account.kept().await?.and_then(|it| Token::of(it.value))) };
        Ok(self.token.get(lease, read).await?)
    }

    async fn reread(&self) -> Result<Option<Arc<Token>>> {
        self.read(Duration::ZERO).await
    }

    fn can_renew(&self, token: Option<&Token>) -> bool {
        self.account.is_unattended() || token.is_some_and(|token| token.grant.is_renewable())
    }

    /// A header other than `stale`, if one can be had without a person.
    async fn successor(
        &self,
        stale: Option<&HeaderValue>,
        may_renew: bool,
    ) -> Result<Option<HeaderValue>> {
        let _renewing = self.renewing.lock().await;
        let mut token = self.reread().await?;
        let is_stale = token.as_ref().map(|token| &token.header) == stale;
        if is_stale && may_renew && self.can_renew(token.as_deref()) {
            let stale = token.map(|token| token.grant.access_token.clone());
            // A call that is cancelled must not cut a renewal short.
            let renewal = tokio::spawn(self.account.clone().renew(stale)).await;
            renewal.map_err(|error| AccountError::Unfit(error.to_string()))??;
            token = self.reread().await?;
        }
        Ok(token.map(|token| token.header.clone()).filter(|header| Some(header) != stale))
    }

    async fn answer(
        &self,
        challenge: Challenge,
        sent: Option<&HeaderValue>,
        may_retry: bool,
    ) -> Result<Option<HeaderValue>, Failure> {
        if may_retry {
            let is_futile = self.futile.lock().is_some_and(|since| since.elapsed() < RESPITE);
            let may_renew = !challenge.lacks_scope && !is_futile;
            if let Some(header) = self.successor(sent, may_renew).await.map_err(failure)? {
                return Ok(Some(header));
            }
        } else if !challenge.lacks_scope {
            *self.futile.lock() = Some(Instant::now());
        }
        self.account.hear(&challenge).await.map_err(failure)?;
        self.stuck.send_replace(Some(sent.cloned()));
        Err(Failure::Unauthorized(self.advice(&challenge)))
    }

    fn advice(&self, challenge: &Challenge) -> String {
        let Account { core, server, site, .. } = &self.account;
        let need = match challenge.lacks_scope {
            true => format!("it wants the scope {:?}", challenge.scopes.join(" ")),
            false => "it wants a login".into(),
        };
        let is_fixed = self.account.is_unattended() || site.login.scopes.is_some();
        let remedy = match core.base_url() {
            _ if is_fixed && challenge.lacks_scope => {
                "add that to the server's `oauth.scopes`, and log in again".into()
            }
            _ if self.account.is_unattended() => {
                return "it turns down the token that its client credentials get".into();
            }
            Some(base) => {
                format!("the user should open {base}{}", page("connect", server))
            }
            None => format!("the user should run `kordon login {server}`"),
        };
        format!("{need}; {remedy}")
    }
}

impl Credentials for Bearer {
    fn authorization(&self) -> BoxFuture<'_, Result<Option<HeaderValue>, Failure>> {
        Box::pin(async {
            let token = match self.read(ANONYMOUS_LEASE).await.map_err(failure)? {
                Some(_) => self.read(LEASE).await.map_err(failure)?,
                None => None,
            };
            let header = token.as_ref().map(|token| token.header.clone());
            let is_due = token.as_ref().is_none_or(|token| token.grant.is_due());
            if !is_due || !self.can_renew(token.as_deref()) {
                return Ok(header);
            }
            match Box::pin(self.successor(header.as_ref(), true)).await {
                Err(error) if header.is_none() => Err(failure(error)),
                // A token that is due may still be good.
                renewed => Ok(renewed.ok().flatten().or(header)),
            }
        })
    }

    fn refused<'a>(
        &'a self,
        status: StatusCode,
        headers: &HeaderMap,
        sent: Option<&'a HeaderValue>,
        may_retry: bool,
    ) -> BoxFuture<'a, Result<Option<HeaderValue>, Failure>> {
        match Challenge::of(headers) {
            Challenge { lacks_scope: false, .. } if status == StatusCode::FORBIDDEN => {
                Box::pin(async { Ok(None) })
            }
            challenge => Box::pin(self.answer(challenge, sent, may_retry)),
        }
    }
}

impl Token {
    fn of(grant: Grant) -> Option<Arc<Self>> {
        let mut header = HeaderValue::try_from(format!("Bearer {}", grant.access_token.0)).ok()?;
        header.set_sensitive(true);
        Some(Arc::new(Self { grant, header }))
    }
}

fn failure(error: AccountError) -> Failure {
    Failure::Unauthorized(format!("no token can be had for it: {error}"))
}
