//! Why code could not be identified or trusted.

#[derive(Debug, thiserror::Error)]
pub enum SupplyError {
    #[error("its code is not the pinned one: {}; see `kordon pins diff`", .0.join("; "))]
    Changed(Vec<String>),
    #[error("it is not installed from a registry, so it has no version to pin")]
    Unpinnable,
    #[error("{0} is not installed, or not on the PATH")]
    NotInstalled(String),
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: String, cause: std::io::Error },
    #[error("{program} failed: {cause}")]
    Helper { program: String, cause: String },
    /// Only the host is named, since an index's address may hold a credential.
    #[error("cannot ask {host}: {cause}")]
    Unreachable { host: String, cause: String },
    #[error("the registry has no {0}")]
    Unknown(String),
    #[error("its signature does not verify: {0}")]
    Unsigned(String),
    #[error("the lock file cannot be used: {0}")]
    Lock(String),
    #[error("{0}")]
    Unusable(String),
}
