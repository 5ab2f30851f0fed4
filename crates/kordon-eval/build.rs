//! Lists the shipped scenarios, so that adding one takes only its file.

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=scenarios");
    let mut names = Vec::new();
    for entry in fs::read_dir("scenarios")? {
        names.push(format!("/scenarios/{}", entry?.file_name().to_string_lossy()));
    }
    names.retain(|name| name.ends_with(".toml"));
    names.sort();
    let entry = |name| {
        format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {name:?}))),")
    };
    let list: String = names.iter().map(entry).collect();
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("scenarios.rs"), format!("&[{list}]"))
}
