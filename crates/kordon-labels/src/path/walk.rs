//! Follows symbolic links as the kernel does.

use std::path::{Component, Path, PathBuf};

use super::Places;
use crate::error::{Unparsed, refuse_if};

/// Linux gives up after as many.
const MAX_HOPS: usize = 40;

pub(super) struct Walked {
    pub(super) end: PathBuf,
    /// Where the last component itself lies, if it is a link.
    pub(super) final_link: Option<PathBuf>,
}

/// Components that do not exist yet are kept as they are, so a dangling link leads to the file
/// that a write would create.
pub(super) fn follow(path: &Path, places: &impl Places) -> Result<Walked, Unparsed> {
    let mut end = PathBuf::with_capacity(path.as_os_str().len());
    let final_link = advance(&mut end, path, &mut 0, places)?;
    Ok(Walked { end, final_link })
}

fn advance(
    at: &mut PathBuf,
    route: &Path,
    hops: &mut usize,
    places: &impl Places,
) -> Result<Option<PathBuf>, Unparsed> {
    let mut final_link = None;
    for component in route.components() {
        final_link = None;
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = at.pop(),
            Component::RootDir | Component::Prefix(_) => at.push(component),
            Component::Normal(name) => {
                at.push(name);
                let link = places
                    .read_link(at)
                    .map_err(|_| Unparsed("a part of the path cannot be examined"))?;
                let Some(destination) = link else { continue };
                *hops += 1;
                refuse_if(*hops > MAX_HOPS, "the path has too many symbolic links")?;
                refuse_if(
                    at.starts_with("/proc"),
                    "links under /proc lead elsewhere for each process",
                )?;
                final_link = Some(at.clone());
                at.pop();
                advance(at, &destination, hops, places)?;
            }
        }
    }
    Ok(final_link)
}
