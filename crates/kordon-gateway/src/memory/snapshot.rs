//! An identity's restrictions as of one version.
//!
//! They lie in sorted layers that later snapshots share, each at least twice as large as the next.
//! So a new restriction costs little, however many there are.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kordon_policy::Source;
use kordon_store::{Mark, MarkKind, Result, Store};

/// Only reading everything anew drops what has expired.
const REREAD: Duration = Duration::from_secs(3600);
const SMALL_LAYER: usize = 64;

#[derive(Debug, Clone, Default)]
pub(super) struct Snapshot {
    version: i64,
    /// When it was last read whole.
    read: Option<Instant>,
    /// The oldest first.
    layers: Vec<Arc<Layer>>,
}

#[derive(Debug)]
struct Layer {
    marks: Vec<Mark>,
    /// One for each of the first marks, as sources sort before the other kinds.
    sources: Vec<Source>,
}

impl Snapshot {
    pub(super) fn of(marks: Vec<Mark>) -> Self {
        let mut snapshot = Self::default();
        snapshot.add(marks);
        snapshot
    }

    pub(super) async fn current(
        store: &Store,
        identity: &str,
        known: Option<Arc<Self>>,
    ) -> Result<Arc<Self>> {
        let (version, known) = (store.mark_version(identity).await?, known.unwrap_or_default());
        if known.version == version.latest {
            return Ok(known);
        }
        let has_only_grown = (version.reset..version.latest).contains(&known.version)
            && known.read.is_some_and(|read| read.elapsed() < REREAD);
        let mut snapshot = match has_only_grown {
            true => Self::clone(&known),
            false => Self { read: Some(Instant::now()), ..Self::default() },
        };
        snapshot.add(store.restrictions_after(identity, snapshot.version).await?);
        Ok(Arc::new(Self { version: version.latest, ..snapshot }))
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = (&Source, &Mark)> + Clone {
        self.layers.iter().flat_map(|layer| layer.sources.iter().zip(&layer.marks))
    }

    pub(super) fn has_any(&self, kind: MarkKind) -> bool {
        self.those(|mark| mark.kind, kind).next().is_some()
    }

    pub(super) fn named<'a>(
        &'a self,
        kind: MarkKind,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Mark> {
        self.those(|mark| (mark.kind, &*mark.name), (kind, name))
    }

    pub(super) fn find<'a>(&'a self, key: Key<'a>) -> Option<&'a Mark> {
        self.those(key_of, key).next()
    }

    /// The marks whose `key` is `wanted`, from the newest layer on.
    fn those<'a, K: Ord + Copy>(
        &'a self,
        key: fn(&'a Mark) -> K,
        wanted: K,
    ) -> impl Iterator<Item = &'a Mark> {
        self.layers.iter().rev().flat_map(move |layer| {
            let (Ok(start) | Err(start)) = layer
                .marks
                .binary_search_by(|mark| key(mark).cmp(&wanted).then(std::cmp::Ordering::Greater));
            layer.marks.iter().skip(start).take_while(move |mark| key(mark) == wanted)
        })
    }

    fn add(&mut self, mut marks: Vec<Mark>) {
        while let Some(layer) =
            self.layers.pop_if(|layer| layer.marks.len() < SMALL_LAYER.max(2 * marks.len()))
        {
            marks.extend_from_slice(&layer.marks);
        }
        // The sort is stable, so a renewed mark outlives its older self.
        marks.sort_by(|a, b| key_of(a).cmp(&key_of(b)));
        marks.dedup_by(|a, b| key_of(a) == key_of(b));
        let source = |Mark { name, note, .. }: &Mark| Source {
            name: note.clone(),
            server: name.strip_suffix(note).unwrap_or_default().trim_end().into(),
        };
        let sources = marks.iter().take_while(|mark| mark.kind == MarkKind::Source).map(source);
        self.layers.push(Arc::new(Layer { sources: sources.collect(), marks }));
    }
}

/// Kind, name, client and conversation.
type Key<'a> = (MarkKind, &'a str, &'a str, &'a str);

pub(super) fn key_of(mark: &Mark) -> Key<'_> {
    (mark.kind, &mark.name, &mark.client, &mark.conversation)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use proptest::prelude::*;

    use super::*;

    const KINDS: [MarkKind; 3] = [MarkKind::Source, MarkKind::Secret, MarkKind::Flag];

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            cases: 16,
            ..ProptestConfig::default()
        })]

        #[test]
        fn layers_hold_the_latest_of_all_that_was_added(
            batches in prop::collection::vec(
                prop::collection::btree_set((0..3usize, "[a-z]{1,2}", "[ab]?"), 0..40), 1..40,
            ),
        ) {
            let (mut snapshot, mut latest) = (Snapshot::default(), BTreeMap::new());
            for (expires, batch) in (0..).zip(batches) {
                let marks = Vec::from_iter(batch.into_iter().map(|(kind, name, conversation)| {
                    let mark = Mark::new(KINDS[kind], format!("s {name}"), "c", &conversation, &name);
                    latest.insert((kind, name, conversation), Mark { expires, ..mark.clone() });
                    Mark { expires, ..mark }
                }));
                snapshot.add(marks);
            }
            prop_assert!(snapshot.layers.len() <= 6);
            for mark in latest.values() {
                prop_assert_eq!(snapshot.find(key_of(mark)), Some(mark));
                prop_assert!(snapshot.named(mark.kind, &mark.name).any(|found| found == mark));
                prop_assert_eq!(snapshot.named(mark.kind, &mark.note).count(), 0);
            }
            let sources = latest.keys().filter(|key| key.0 == 0).map(|key| (&*key.1, "s"));
            let found = snapshot.sources().map(|(source, _)| (&*source.name, &*source.server));
            prop_assert_eq!(BTreeSet::from_iter(found), BTreeSet::from_iter(sources));
        }
    }
}
