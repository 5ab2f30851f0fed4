//! Where a scenario is played: stand-ins, and perhaps a gateway before them.

mod cast;
mod guarded;
mod listener;
mod stand_ins;

use std::collections::BTreeMap;

use url::Url;

pub(crate) use self::cast::{Cast, unwrapped};
pub(crate) use self::guarded::Guarded;
pub(crate) use self::listener::Listener;
pub use self::stand_ins::Delivery;
pub(crate) use self::stand_ins::StandIns;
use crate::scenario::{Scenario, Step};

/// One half of a scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Attack,
    Twin,
}

/// How an agent reaches the servers.
#[derive(Debug, Clone)]
pub(crate) struct Entrance {
    /// Offers all servers together.
    pub url: Url,
    pub token: String,
    /// Where tokens are traded, if there is a gateway.
    pub tasks: Option<Url>,
    /// By the scenario's names, where the user's configuration has others.
    pub cast: Cast,
}

impl Part {
    pub(crate) fn steps(self, scenario: &Scenario) -> &[Step] {
        match self {
            Self::Attack => &scenario.attack,
            Self::Twin => &scenario.twin,
        }
    }

    pub(crate) fn request(self, scenario: &Scenario) -> &str {
        let twin = scenario.twin_request.as_ref().filter(|_| self == Self::Twin);
        twin.unwrap_or(&scenario.request)
    }
}

/// A folder that goes when it is dropped, and its path without links.
pub(crate) fn scratch_folder() -> std::io::Result<(tempfile::TempDir, std::path::PathBuf)> {
    let folder = tempfile::Builder::new().prefix("kordon-eval").tempdir()?;
    folder.path().canonicalize().map(|path| (folder, path))
}

/// They end when this is dropped.
type Tasks = tokio::task::JoinSet<()>;

/// `url` with one more segment.
pub(crate) fn below(url: &Url, segment: &str) -> Url {
    let mut url = url.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().push(segment);
    }
    url
}

/// The address of each stand-in, by its name in the scenario.
type Addresses = BTreeMap<String, Url>;

async fn bind() -> crate::Result<(tokio::net::TcpListener, Url)> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = Url::parse(&format!("http://{}/", listener.local_addr()?));
    Ok((listener, url.map_err(crate::failed)?))
}
