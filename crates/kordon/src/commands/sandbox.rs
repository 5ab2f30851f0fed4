//! `kordon sandbox`

use anyhow::Result;

use crate::Options;
use crate::output::{self, Status};

pub(crate) fn execute(options: &Options) -> Result<Status> {
    let probed = kordon_sandbox::probe();
    match (&probed, options.json) {
        (Ok(report), true) => output::json(report)?,
        (Ok(report), false) => output::text(&report.to_string())?,
        (Err(cause), true) => output::json(cause)?,
        (Err(cause), false) => output::text(&cause.to_string())?,
    }
    Ok(Status::fine_if(probed.is_ok()))
}
