//! Tells a team's approvers of questions and alerts, signed as Standard Webhooks prescribes.

use std::time::Duration;

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kordon_config::team::Webhook;
use parking_lot::Mutex;
use serde::Serialize;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};
use url::Url;

use crate::gateway::Core;

const PAUSES: [u64; 4] = [0, 1, 5, 25];
const MAX_PENDING: usize = 256;
const LAST_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug, Default)]
pub(crate) struct Webhooks(Mutex<JoinSet<()>>);

#[derive(Clone)]
struct Message {
    url: Url,
    key: hmac::Key,
    id: String,
    body: String,
}

impl Core {
    /// A webhook only tells. Nothing that it answers has any effect.
    pub(crate) fn tell(&self, kind: &str, data: &impl Serialize) {
        let settings = self.settings();
        let Some(webhook) = &settings.config.approvals.webhook else { return };
        let console = settings.config.serve.url.as_ref().and_then(|url| url.join("/console").ok());
        let body = serde_json::json!({"type": kind, "timestamp": Timestamp::now(), "console": console, "data": data});
        let pending = &mut *self.webhooks.0.lock();
        while pending.try_join_next().is_some() {}
        match Message::new(webhook, body.to_string()) {
            Ok(message) if pending.len() < MAX_PENDING => drop(pending.spawn(message.deliver())),
            Ok(_) => tracing::error!("the webhook is too far behind to be told of this {kind}"),
            Err(cause) => tracing::error!("cannot use approvals.webhook: {cause}"),
        }
    }
}

impl Webhooks {
    pub(crate) async fn finish(&self) {
        let pending = std::mem::take(&mut *self.0.lock());
        let _ = timeout(LAST_WAIT, pending.join_all()).await;
    }
}

impl Message {
    fn new(webhook: &Webhook, body: String) -> Result<Self, String> {
        let (url, key) = webhook.resolve()?;
        let id = format!("msg_{}", hex::encode(kordon_store::random::<12>()));
        Ok(Self { url, key: hmac::Key::new(hmac::HMAC_SHA256, &key), id, body })
    }

    async fn deliver(self) {
        for pause in PAUSES {
            sleep(Duration::from_secs(pause)).await;
            let message = self.clone();
            match spawn_blocking(move || message.post()).await {
                Ok(Err(cause)) => tracing::warn!("the webhook did not take a message: {cause}"),
                _ => return,
            }
        }
    }

    fn post(&self) -> Result<(), String> {
        let time = Timestamp::now().as_second().to_string();
        let signature = hmac::sign(&self.key, [&*self.id, &time, &self.body].join(".").as_bytes());
        let agent = kordon_web::settings(&self.url).max_redirects(0).build().new_agent();
        let request = agent
            .post(self.url.as_str())
            .content_type("application/json")
            .header("webhook-id", &self.id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)));
        let status = request.send(&self.body).map_err(|error| error.to_string())?.status();
        status.is_success().then_some(()).ok_or_else(|| format!("HTTP {status}"))
    }
}
