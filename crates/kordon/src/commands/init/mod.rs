//! `kordon init`

use anyhow::Result;

use crate::Options;
use crate::output::Status;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {}

pub(crate) async fn execute(_: Args, _: &Options) -> Result<Status> {
    anyhow::bail!("not built yet")
}
