//! Reads a list to its end.

use std::collections::HashSet;
use std::time::Duration;

use kordon_upstream::Outgoing;
use kordon_wire::{Json, Object, RpcError};

use super::{Ready, Unavailable};
use crate::catalog::Kind;

const LIST_LIMIT: Duration = Duration::from_secs(60);
const MAX_PAGES: usize = 10_000;
const MAX_BYTES: usize = 128 << 20;

/// Every entry on every page, and the other fields of the first page.
pub(super) async fn walk(ready: &Ready, kind: Kind) -> Result<(Vec<Json>, Object), Unavailable> {
    let fault = |what: &str| Unavailable::new(format!("its {} {what}", kind.method()));
    let has_none = |error: &RpcError| {
        error.code() == RpcError::METHOD_NOT_FOUND || !ready.offers(kind.capability())
    };
    let pages = async {
        let (mut entries, mut first, mut cursors) = (Vec::new(), None, HashSet::new());
        let (mut params, mut bytes) = (Object::new(), 0);
        loop {
            let mut page =
                match ready.0.request(Outgoing::new(kind.method(), params)).reply().await? {
                    Ok(page) => page,
                    Err(error) if first.is_none() && has_none(&error) => {
                        return Ok(Default::default());
                    }
                    Err(error) => return Err(fault(&format!("failed: {error}"))),
                };
            bytes += page.encoded_length();
            if bytes > MAX_BYTES {
                return Err(fault(&format!("is larger than {} MiB", MAX_BYTES >> 20)));
            }
            // Go writes an empty list as `null`.
            let listed = page.remove(kind.field()).filter(|list| list.is_array() || list.is_null());
            entries.extend(listed.ok_or_else(|| fault("holds no list"))?.items());
            let next =
                page.remove("nextCursor").filter(|cursor| cursor.is_string() && !cursor.is(""));
            let rest = first.get_or_insert(page);
            let Some(next) = next else { return Ok((entries, std::mem::take(rest))) };
            if !cursors.insert(next.clone()) || cursors.len() == MAX_PAGES {
                return Err(fault("never ends"));
            }
            params = Object::new().with("cursor", next);
        }
    };
    if kind != Kind::Tools && !ready.offers(kind.capability()) {
        return Ok(Default::default());
    }
    tokio::time::timeout(LIST_LIMIT, pages).await.unwrap_or_else(|_| Err(fault("took too long")))
}
