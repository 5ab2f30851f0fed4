//! A page of the manual, taken apart.

use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Default)]
pub(super) struct Page {
    pub path: PathBuf,
    /// Code within a line.
    pub spans: Vec<String>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
    /// Fenced code, after its language.
    blocks: Vec<(String, String)>,
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let top = root().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let top = top.filter(|path| path.extension().is_some_and(|it| it == "md"));
        top.chain(files_in(&root().join("docs"), "md")).map(Self::read).collect()
    }

    pub(super) fn read(path: PathBuf) -> Self {
        let source = std::fs::read_to_string(&path).unwrap();
        let mut page = Self { path, ..Self::default() };
        let (mut language, mut text) = (String::new(), String::new());
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor_of(&text)),
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    (language, text) = (name.to_string(), String::new());
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push((language.clone(), text.clone())),
                Event::Text(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.to_string());
                }
                _ => {}
            }
        }
        page
    }

    pub(super) fn blocks_in(&self, language: &str) -> impl Iterator<Item = &str> {
        self.blocks.iter().filter(move |(it, _)| it == language).map(|(_, text)| &**text)
    }
}

pub(super) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// At any depth.
pub(super) fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|it| if it.is_dir() { files_in(&it, extension) } else { vec![it] });
    files.filter(|file| file.extension().is_some_and(|it| it == extension)).collect()
}

/// As GitHub makes it.
fn anchor_of(heading: &str) -> String {
    let is_kept = |it: char| it.is_alphanumeric() || " -_".contains(it);
    heading.to_lowercase().replace(|it| !is_kept(it), "").replace(' ', "-")
}
