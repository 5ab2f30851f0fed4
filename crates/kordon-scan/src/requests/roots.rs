//! The folders that a server is told about.

use std::path::{Component, PathBuf};

use kordon_wire::{Json, Object};
use url::Url;

/// Takes the result of `roots/list`, and keeps what lies within the absolute `folders`. A root
/// that is wider than a folder gives way to that folder.
pub fn narrow_roots(result: Object, folders: &[PathBuf]) -> Object {
    let mut narrowed = Vec::new();
    for root in result.get("roots").into_iter().flat_map(Json::items) {
        let Some(path) = path_of(&root) else { continue };
        if folders.iter().any(|folder| path.starts_with(folder)) {
            narrowed.push(root);
            continue;
        }
        let inside = folders.iter().filter(|folder| folder.starts_with(&path));
        for uri in inside.filter_map(|folder| Url::from_file_path(folder).ok()) {
            let root = Object::new().with("uri", uri.as_str()).to_json();
            if !narrowed.contains(&root) {
                narrowed.push(root);
            }
        }
    }
    result.with("roots", Json::from_iter(narrowed))
}

fn path_of(root: &Json) -> Option<PathBuf> {
    let uri = Url::parse(&root.get("uri")?.as_str()?).ok().filter(|uri| uri.scheme() == "file")?;
    // An escaped slash can hide `..` from the URL's parser.
    uri.to_file_path().ok().filter(|path| path.components().all(|it| it != Component::ParentDir))
}
