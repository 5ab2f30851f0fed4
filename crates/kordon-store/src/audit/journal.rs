//! This process's journal.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::record::{FORMAT, Head, Record};
use super::{CallId, Decision, JournalId, Outcome};
use crate::{At, Result, Store, StoreError, blocking, create_private_folder};

/// Leaves half of the promised 100 ms for the disk.
const SYNC_DELAY: Duration = Duration::from_millis(50);
const CHECKPOINT_DELAY: Duration = Duration::from_millis(500);
const RETRY_DELAY: Duration = Duration::from_secs(2);
/// Retention deletes whole segments, so none spans more than this.
const SEGMENT_SPAN: Duration = Duration::from_secs(24 * 3600);

/// A decision is with the operating system when its method returns, so it survives `kill -9`. An
/// outcome follows as soon as the runtime has a turn, in one write with whatever else is ready.
#[derive(Debug)]
pub struct Journal {
    shared: Arc<Shared>,
    _upkeep: JoinSet<()>,
}

#[derive(Debug)]
struct Shared {
    id: JournalId,
    store: Store,
    rotate_bytes: u64,
    writer: Mutex<Writer>,
    needs_write: Notify,
    needs_sync: Notify,
    needs_checkpoint: Notify,
}

#[derive(Debug)]
struct Writer {
    head: Head,
    /// The head without `lines`.
    written: Head,
    /// The last record that a checkpoint covers.
    signed: i64,
    segment: i64,
    /// `None` before the first record, and when the file cannot be trusted to take another.
    file: Option<Arc<File>>,
    bytes: u64,
    opened: Instant,
    /// Files with records that may not be on the disk yet.
    unsynced: Vec<Arc<File>>,
    is_closed: bool,
    /// Records that are yet to be written.
    lines: Vec<u8>,
}

impl Journal {
    /// The file is created with the first record.
    pub fn new(store: Store, rotate_bytes: u64) -> Self {
        let id = JournalId::random();
        let writer = Mutex::new(Writer {
            head: Head::start(id),
            written: Head::start(id),
            signed: 0,
            segment: 0,
            file: None,
            bytes: 0,
            opened: Instant::now(),
            unsynced: Vec::new(),
            is_closed: false,
            lines: Vec::new(),
        });
        let (needs_write, needs_sync, needs_checkpoint) = Default::default();
        let shared = Arc::new(Shared {
            id,
            store,
            rotate_bytes,
            writer,
            needs_write,
            needs_sync,
            needs_checkpoint,
        });
        let mut upkeep = JoinSet::new();
        upkeep.spawn(shared.clone().keep_writing());
        upkeep.spawn(shared.clone().keep_syncing());
        upkeep.spawn(shared.clone().keep_checkpointing());
        Self { shared, _upkeep: upkeep }
    }

    pub fn decision(&self, decision: &Decision<'_>) -> Result<CallId> {
        let shared = &*self.shared;
        let writer = &mut *shared.writer.lock();
        if writer.head.seq == 0 {
            let public_key = &shared.store.keys.public_key();
            shared
                .append(writer, &Record::Open { format: FORMAT, journal: shared.id, public_key })?;
        }
        shared.append(writer, &Record::Decision(decision))?;
        shared.write(writer)?;
        shared.needs_checkpoint.notify_one();
        Ok(CallId { journal: shared.id, seq: writer.head.seq })
    }

    pub fn outcome(&self, outcome: &Outcome<'_>) -> Result<()> {
        self.shared.append(&mut self.shared.writer.lock(), &Record::Outcome(outcome))?;
        self.shared.needs_write.notify_one();
        Ok(())
    }

    /// Signs the end of the journal, which tells a clean exit from a crash.
    pub async fn close(&self) -> Result<()> {
        self.shared.checkpoint(true).await
    }
}

impl Shared {
    fn append(&self, writer: &mut Writer, record: &Record<'_>) -> Result<()> {
        let fault = |cause| StoreError::File { path: self.store.audit_files().0, cause };
        if writer.is_closed {
            return Err(fault(io::Error::other("Kordon is shutting down")));
        }
        writer.head = writer.head.extend(record, &mut writer.lines).map_err(fault)?;
        Ok(())
    }

    /// Records that cannot be written leave the chain.
    fn write(&self, writer: &mut Writer) -> Result<()> {
        let outcome = if writer.lines.is_empty() { Ok(()) } else { self.write_lines(writer) };
        match outcome {
            Ok(()) => writer.written = writer.head,
            Err(_) => writer.head = writer.written,
        }
        writer.lines.clear();
        outcome
    }

    fn write_lines(&self, writer: &mut Writer) -> Result<()> {
        let has_room = writer.bytes < self.rotate_bytes && writer.opened.elapsed() < SEGMENT_SPAN;
        let file = match &writer.file {
            Some(file) if has_room => file.clone(),
            _ => self.open_segment(writer)?,
        };
        if let Err(error) = (&*file).write_all(&writer.lines) {
            // Half a line would spoil the next one.
            if file.set_len(writer.bytes).is_err() {
                writer.file = None;
            }
            return Err(error).at(&self.store.audit_files().segment(self.id, writer.segment));
        }
        writer.bytes += writer.lines.len() as u64;
        if !writer.unsynced.last().is_some_and(|last| Arc::ptr_eq(last, &file)) {
            writer.unsynced.push(file);
            self.needs_sync.notify_one();
        }
        Ok(())
    }

    /// The lock on the file tells other processes that its writer is alive.
    fn open_segment(&self, writer: &mut Writer) -> Result<Arc<File>> {
        let files = self.store.audit_files();
        let path = files.segment(self.id, writer.segment + 1);
        create_private_folder(&files.0)?;
        let file =
            OpenOptions::new().create(true).append(true).mode(0o600).open(&path).at(&path)?;
        file.lock().at(&path)?;
        writer.unsynced.extend(File::open(&files.0).map(Arc::new));
        (writer.segment, writer.bytes, writer.opened) = (writer.segment + 1, 0, Instant::now());
        Ok(writer.file.insert(file.into()).clone())
    }

    async fn keep_writing(self: Arc<Self>) {
        loop {
            self.needs_write.notified().await;
            if let Err(error) = self.write(&mut self.writer.lock()) {
                tracing::error!("the outcomes of some calls are not recorded: {error}");
            }
            self.needs_checkpoint.notify_one();
        }
    }

    async fn keep_syncing(self: Arc<Self>) {
        loop {
            self.needs_sync.notified().await;
            sleep(SYNC_DELAY).await;
            if let Err(error) = self.sync().await {
                tracing::error!("cannot sync the audit journal: {error}");
            }
        }
    }

    async fn keep_checkpointing(self: Arc<Self>) {
        loop {
            self.needs_checkpoint.notified().await;
            sleep(CHECKPOINT_DELAY).await;
            if let Err(error) = self.checkpoint(false).await {
                tracing::warn!("the audit index is behind, and will catch up: {error}");
                sleep(RETRY_DELAY).await;
                self.needs_checkpoint.notify_one();
            }
        }
    }

    async fn sync(&self) -> Result<()> {
        let files = std::mem::take(&mut self.writer.lock().unsynced);
        let folder = self.store.audit_files().0;
        let sync = |file: &Arc<File>| match file.metadata()?.nlink() {
            0 => Err(io::Error::other("the journal was deleted")),
            _ => file.sync_data(),
        };
        let synced = blocking(move || files.iter().try_for_each(sync).at(&folder)).await;
        synced.inspect_err(|_| self.writer.lock().file = None)
    }

    async fn checkpoint(&self, is_last: bool) -> Result<()> {
        {
            let writer = &mut *self.writer.lock();
            if writer.head.seq == 0 || writer.is_closed {
                return Ok(());
            }
            if is_last || writer.signed < writer.head.seq {
                let kind = if is_last { "close" } else { "checkpoint" };
                let signature =
                    &self.store.keys.sign(writer.head.statement(kind, self.id).as_bytes());
                let record = if is_last {
                    Record::Close { signature }
                } else {
                    Record::Checkpoint { signature }
                };
                self.append(writer, &record)?;
                self.write(writer)?;
                (writer.signed, writer.is_closed) = (writer.head.seq, is_last);
            }
        }
        self.sync().await?;
        self.store.index_journal(self.id).await
    }
}
