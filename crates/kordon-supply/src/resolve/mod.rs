//! Which release a registry would hand out now.

mod image;
mod indexes;
mod npm;
mod pypi;

use std::collections::BTreeSet;

use crate::{Ecosystem, Launch, Package, Reference, Result, SupplyError};

/// A version and its hashes.
type Release = (String, BTreeSet<String>);

pub(crate) fn package(reference: &Reference, launch: &Launch) -> Result<Package> {
    let Reference { ecosystem, name, wanted, .. } = reference.clone();
    let (version, hashes) = match ecosystem {
        _ if name.is_empty() => return Err(SupplyError::Unpinnable),
        Ecosystem::Npm => npm::release(reference, launch)?,
        Ecosystem::Pypi => pypi::release(reference, launch)?,
        Ecosystem::Image => (image::by_digest(reference, launch)?, BTreeSet::new()),
    };
    Ok(Package { ecosystem, name, wanted, version, hashes })
}
