//! The gateway: listeners, the catalog, and the road that every call takes.
//!
//! A [`Session`] is one client. Its requests are resolved against the servers of its *fleet*,
//! decided and recorded in `road`, and then relayed by a *flight*.

pub mod accounts;
mod catalog;
mod disk;
mod errands;
mod fleet;
mod flight;
mod gateway;
mod lease;
pub mod listen;
mod masking;
mod memory;
mod offer;
pub mod overview;
pub mod response;
mod road;
mod schema;
mod seal;
mod session;
mod settings;
mod translate;
mod upkeep;

pub use catalog::pinning::findings_in;
pub use catalog::survey::{Label, Survey, ToolRow};
pub use gateway::{Gateway, StartError};
pub use kordon_policy::Principal;
pub use memory::LEASE;
pub use offer::{SCRIPT_ENGINE, lazy_tools, misfits};
pub use road::{Recall, Trial, describe};
pub use session::Session;
pub use settings::WRAPPED;

/// A task that ends when its handle is dropped.
#[derive(Debug)]
struct Task(tokio::task::AbortHandle);

impl Task {
    fn spawn(work: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
