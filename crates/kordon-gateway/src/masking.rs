//! Takes credentials and hidden characters out of what servers say, and puts them back when a file
//! that was read masked is written again.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use kordon_inspect::{Kind, is_high_entropy, is_secret_name};
use kordon_wire::{Json, Object};

use crate::memory::Memory;
use crate::settings::Guard;

const PLACEHOLDER: &str = "[masked ";
const TAG_CHARS: usize = 12;
const MAX_FILE_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Masker<'a> {
    pub guard: &'a Guard,
    pub memory: &'a Memory,
}

/// What was met on the way.
#[derive(Debug, Default)]
pub(crate) struct Sightings {
    pub secrets: Vec<String>,
    pub has_hidden_text: bool,
    pub has_orders: bool,
}

impl Masker<'_> {
    /// Cleans every text in a message. `read` is shown each as the model will get it.
    pub(crate) fn clean(self, message: &mut Object, mut read: impl FnMut(&str)) -> Sightings {
        let mut seen = Sightings::default();
        message.edit_each(|member, value| {
            // These go back to the server, and never to a model.
            if matches!(
                member,
                "requestState" | "nextCursor" | "taskId" | "progressToken" | "resultType"
            ) {
                return None;
            }
            value.rewrite_strings(|key, text| {
                if is_media(key, text) {
                    return None;
                }
                let cleaned = self.clean_text(key, text, &mut seen);
                read(cleaned.as_deref().unwrap_or(text));
                cleaned
            })
        });
        seen
    }

    pub(crate) fn clean_text(self, key: &str, text: &str, seen: &mut Sightings) -> Option<String> {
        let mut mask = |rule: &str, secret: &str| {
            seen.secrets.push(secret.into());
            if self.guard.config().masks_secrets {
                self.placeholder(rule, secret)
            } else {
                secret.into()
            }
        };
        let findings = self.guard.inspector.inspect(text);
        if findings.is_empty() {
            return is_named_secret(key, text)
                .then(|| mask("secret", text))
                .filter(|masked| masked != text);
        }
        let cleaned = findings.rewrite(text, mask);
        seen.has_hidden_text |= findings.iter().any(|finding| finding.kind == Kind::Hidden);
        seen.has_orders |= findings.iter().any(|finding| finding.kind == Kind::Order);
        (cleaned != text).then(|| cleaned.into_owned())
    }

    /// Puts back into `contents` what was masked in `file`. Nothing is stored for this: a
    /// placeholder is filled only from the file that is being written, through the server that
    /// showed it. Fails if one is left over.
    pub(crate) fn restore(
        self,
        arguments: &Json,
        contents: &[&str],
        file: Option<&Path>,
    ) -> Result<Option<Json>, ()> {
        let original = file.and_then(read_text).unwrap_or_default();
        let findings = self.guard.inspector.inspect(&original);
        let mut secrets = HashMap::new();
        findings.rewrite(&original, |rule, secret| {
            secrets.insert(self.placeholder(rule, secret), secret.to_owned());
            String::new()
        });
        // Masks without a tag, and removed characters, are known by the line that they stood in.
        let mut lines = HashMap::<String, Option<&str>>::new();
        if findings.iter().any(|finding| matches!(finding.kind, Kind::Hidden | Kind::Personal(_))) {
            for line in original.lines() {
                let shown =
                    self.clean_text("", line, &mut Sightings::default()).unwrap_or(line.into());
                lines
                    .entry(shown)
                    .and_modify(|known| *known = known.filter(|known| *known == line))
                    .or_insert(Some(line));
            }
        }

        let mut is_whole = true;
        let restored = arguments.rewrite_strings(|_, text| {
            contents.contains(&text).then_some(())?;
            let mut filled = String::with_capacity(text.len());
            for line in text.split_inclusive('\n') {
                let bare = line.trim_end_matches(['\r', '\n']);
                let known = lines.get(bare).copied().flatten();
                is_whole &= known.is_some() || !self.has_personal_mask(bare);
                filled.extend([known.unwrap_or(bare), line.get(bare.len()..).unwrap_or_default()]);
            }
            let mut out = String::with_capacity(filled.len());
            let (mut rest, mut put_back) = (filled.as_str(), Vec::new());
            while let Some((before, placeholder, after)) = split_at_placeholder(rest) {
                is_whole &= secrets.contains_key(placeholder) || original.contains(placeholder);
                out.extend([before, secrets.get(placeholder).map_or(placeholder, String::as_str)]);
                put_back.extend(secrets.get(placeholder));
                rest = after;
            }
            out += rest;
            is_whole &= put_back.is_empty() || self.hides_again(&out, &put_back);
            Some(out).filter(|out| out != text)
        });
        if is_whole { Ok(restored) } else { Err(()) }
    }

    /// A secret that is known only by its name would be read in the clear under another.
    fn hides_again(self, text: &str, secrets: &[&String]) -> bool {
        let mut seen = Sightings::default();
        self.clean_text("", text, &mut seen);
        let count = |secret| secrets.iter().filter(|other| **other == secret).count();
        secrets.iter().all(|&secret| {
            seen.secrets.iter().filter(|found| *found == secret).count() >= count(secret)
        })
    }

    fn has_personal_mask(self, text: &str) -> bool {
        let marks = ["[masked email]", "[masked card]", ".x.x", ":x:x"];
        !self.guard.config().mask.is_empty() && marks.iter().any(|mark| text.contains(mark))
    }

    fn placeholder(self, rule: &str, secret: &str) -> String {
        let tag = self.memory.digest(&format!("{:?} {secret}", self.guard.server.name));
        format!("{PLACEHOLDER}{rule} {tag:.TAG_CHARS$}]")
    }
}

pub(crate) fn has_placeholder(text: &str) -> bool {
    split_at_placeholder(text).is_some()
}

fn split_at_placeholder(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices(PLACEHOLDER).find_map(|(start, _)| {
        let length =
            text.as_bytes().get(start..)?.iter().take(96).position(|&byte| byte == b']')? + 1;
        let (before, rest) = text.split_at(start);
        let (placeholder, after) = rest.split_at(length);
        let tag = placeholder.strip_suffix(']')?.rsplit(' ').next()?;
        (tag.len() == TAG_CHARS && tag.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some((
            before,
            placeholder,
            after,
        ))
    })
}

/// A chance match inside an image would corrupt it.
fn is_media(key: &str, text: &str) -> bool {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=');
    matches!(key, "data" | "blob")
        && text.len() >= 256
        && text.bytes().fold(true, |all, byte| all & is_base64(byte))
}

/// `{"password": "…"}` in structured content, where the name stands apart from the value.
fn is_named_secret(key: &str, text: &str) -> bool {
    let is_word = (6..=512).contains(&text.len()) && !text.contains(char::is_whitespace);
    is_word
        && is_secret_name(key)
        && (is_high_entropy(text) || text.contains(|c: char| c.is_ascii_digit()))
}

fn read_text(path: &Path) -> Option<String> {
    let mut text = String::new();
    path.is_file().then_some(())?;
    std::fs::File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
    Some(text)
}
