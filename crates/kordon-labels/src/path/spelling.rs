//! Refuses spellings that some servers rewrite before they open a file.

use std::path::PathBuf;

use url::Url;

use crate::error::{Unparsed, refuse_if};

const MAX_BYTES: usize = 4096;

pub(super) fn check_literal(text: &str) -> Result<(), Unparsed> {
    refuse_if(text.len() > MAX_BYTES, "the path is too long")?;
    refuse_if(
        text.starts_with('~') && text != "~" && !text.starts_with("~/"),
        "the path names another user's home",
    )
}

pub(super) fn check(text: &str) -> Result<(), Unparsed> {
    check_literal(text)?;
    refuse_if(text.contains(char::is_control), "the path has a control character")?;
    refuse_if(
        text.trim() != text || text.starts_with('\'') || text.ends_with('\'') || text.contains('"'),
        "the path has quotes or outer spaces, which some servers strip",
    )?;
    refuse_if(
        !cfg!(windows) && text.contains('\\'),
        "the path has a backslash, which some servers take for a slash",
    )?;
    refuse_if(
        text.split('$')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase() || "{(".contains(c))),
        "the path has a variable, which some servers expand",
    )?;
    refuse_if(is_glob(text), "the path is a pattern that may match other files")
}

pub(super) fn from_file_uri(text: &str) -> Result<PathBuf, Unparsed> {
    refuse_if(text.contains('#'), "the file URI has a fragment")?;
    let path = Url::parse(text).ok().and_then(|url| url.to_file_path().ok());
    let path = path.ok_or(Unparsed("the file URI does not name a file on this machine"))?;
    check(&path.to_string_lossy())?;
    Ok(path)
}

fn is_glob(text: &str) -> bool {
    text.contains(['*', '?'])
        || text.contains('{') && (text.contains(',') || text.contains(".."))
        || text.contains('[')
            && text.split('/').any(|name| name.contains('[') && !is_route_name(name))
}

/// Web frameworks name files `[id].tsx`. As a pattern that matches one-letter names at most.
fn is_route_name(name: &str) -> bool {
    let Some((inside, after)) = name.strip_prefix('[').and_then(|rest| rest.rsplit_once(']'))
    else {
        return false;
    };
    !inside.trim_end_matches(']').contains(']') && (after.is_empty() || after.starts_with('.'))
}
