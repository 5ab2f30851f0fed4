//! The manual is true: its examples load, and what it names exists.

mod examples;
mod page;

use std::collections::HashMap;
use std::path::Path;

use self::page::{Page, files_in, root};
use crate::harness::Home;

/// The starts of the texts that the audit log signs, which only look like commands.
const SIGNED: [&str; 2] = ["kordon KIND ", "kordon anchor "];

/// Holds command lines against the binary's own help.
struct Help {
    home: Home,
    texts: HashMap<Vec<String>, String>,
}

impl Help {
    fn of(&mut self, command: &[String]) -> &str {
        self.texts.entry(command.into()).or_insert_with(|| {
            self.home.run(&Vec::from_iter(command.iter().map(|it| &**it).chain(["-h"]))).stdout
        })
    }

    /// The first word after `kordon` that is neither a subcommand, a flag nor an argument.
    fn stray_word(&mut self, line: &str) -> Option<String> {
        let words = shlex::split(line).unwrap_or_else(|| panic!("unbalanced quotes in {line}"));
        let (mut command, mut is_value) = (Vec::new(), false);
        for word in words.into_iter().skip(1).take_while(|it| !["||", "|", ">"].contains(&&**it)) {
            let (help, word) = (self.of(&command), word.trim_matches(['[', ']']));
            let entry = |name: &str| {
                let heads = help.lines().filter_map(|line| line.trim().split("  ").next());
                heads.into_iter().find(|head| {
                    head == &name
                        || head.starts_with('-') && head.split([' ', ',']).any(|it| it == name)
                })
            };
            let was_value = std::mem::take(&mut is_value);
            match entry(word) {
                Some(flag) if word.starts_with('-') => is_value = flag.contains('<'),
                None if word.starts_with('-') => return Some(word.into()),
                _ if was_value || word == "…" => {}
                Some(_) => command.push(word.into()),
                // A plain word is meant as a subcommand wherever there are any.
                None if help.contains("\nCommands:") && word.chars().all(char::is_lowercase) => {
                    return Some(word.into());
                }
                None if !help.contains("\nArguments:") => return Some(word.into()),
                None => {}
            }
        }
        None
    }
}

#[test]
fn every_command_line_names_real_subcommands_and_flags() {
    let mut help = Help { home: Home::new(""), texts: HashMap::new() };
    for line in ["audit gone", "eval gone", "audit list --gone", "audit verify gone"] {
        assert!(help.stray_word(&format!("kordon {line}")).unwrap().ends_with("gone"), "{line}");
    }
    let mut checked = 0;
    for page in Page::all() {
        let script_lines = page.blocks_in("sh").flat_map(str::lines);
        let lines = script_lines.chain(page.spans.iter().map(String::as_str));
        let is_command = |line: &&str| {
            line.starts_with("kordon ") && !SIGNED.iter().any(|it| line.starts_with(it))
        };
        for line in lines.filter(is_command) {
            assert_eq!(help.stray_word(line), None, "{}: {line}", page.path.display());
            checked += 1;
        }
    }
    assert!(checked > 100);
}

#[test]
fn every_test_in_the_threat_model_exists() {
    let sources = files_in(&root().join("crates/kordon/tests/it"), "rs");
    let sources = String::from_iter(sources.iter().map(|it| std::fs::read_to_string(it).unwrap()));
    let page = Page::read(root().join("docs/threat-model.md"));
    let names = Vec::from_iter(page.spans.iter().filter(|span| span.contains('_')));
    assert!(!names.is_empty());
    for name in names {
        assert!(sources.contains(&format!("#[test]\nfn {name}()")), "no test is called {name}");
    }
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    for page in Page::all() {
        for link in page.links.iter().filter(|link| !link.contains(':')) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let folder = page.path.parent().map_or_else(root, Path::to_path_buf);
            let target = if file.is_empty() { page.path.clone() } else { folder.join(file) };
            let is_there = target.exists()
                && (anchor.is_empty() || Page::read(target).anchors.iter().any(|it| it == anchor));
            assert!(is_there, "{}: {link}", page.path.display());
        }
    }
}
