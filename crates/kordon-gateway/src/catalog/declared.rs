//! Keeps a call within the approved schema while the server offers a wider one.

use kordon_wire::{Json, Object};

use super::Entry;

impl Entry {
    /// Takes the parameters of a call.
    pub(crate) fn drop_undeclared(&self, params: &mut Object) {
        if let (Some(offered), Some(arguments)) = (&self.offered, params.get("arguments")) {
            let approved = Vec::from_iter(self.definition.get("inputSchema").cloned());
            let offered = Vec::from_iter(offered.get("inputSchema"));
            params.set("arguments", declared(arguments, &approved, &offered));
        }
    }
}

fn declared(value: &Json, approved: &[Json], offered: &[Json]) -> Json {
    if value.is_array() {
        let (approved, offered) = (parts(approved, &["items"]), parts(offered, &["items"]));
        return value.items().map(|item| declared(&item, &approved, &offered)).collect();
    }
    let Some(members) = value.to_object().filter(|_| !approved.is_empty()) else {
        return value.clone();
    };
    // A map has keys of the caller's choice, so it loses only those that the server has added.
    let is_map = parts(approved, &["properties"]).is_empty()
        || !parts(approved, &["patternProperties"]).is_empty()
        || parts(approved, &["additionalProperties"]).iter().any(|it| it.text() != "false");
    let mut kept = Object::new();
    for (key, member) in members.iter() {
        let [approved, offered] = [approved, offered].map(|it| parts(it, &["properties", key]));
        if !approved.is_empty() || (is_map && offered.is_empty()) {
            kept.set(key.to_owned(), declared(member, &approved, &offered));
        }
    }
    kept.into()
}

/// What lies at `path` in each of the schemas and their alternatives.
fn parts(schemas: &[Json], path: &[&str]) -> Vec<Json> {
    let of_schema = |schema: &Json| {
        let lists = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|key| schema.get(key));
        let branches: Vec<_> = lists.flat_map(|list| Vec::from_iter(list.items())).collect();
        schema.at(path).into_iter().chain(parts(&branches, path))
    };
    schemas.iter().flat_map(of_schema).collect()
}
