//! Shows on standard error that long work goes on, if a person is watching.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use kordon_inspect::inert;

/// Cleared when it is dropped.
#[derive(Debug)]
pub(crate) struct Progress(ProgressBar);

impl Progress {
    /// For work of so many parts.
    pub(crate) fn of(what: &str, parts: usize) -> Self {
        let count = if parts > 1 { " {pos}/{len}" } else { "" };
        let style =
            ProgressStyle::with_template(&format!("{{spinner}} {{msg}}{count} ({{elapsed}})"));
        let bar = ProgressBar::new(parts as u64).with_message(inert(what).into_owned());
        style.into_iter().for_each(|style| bar.set_style(style));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar)
    }

    pub(crate) fn advance(&self) {
        self.0.inc(1);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}

pub(crate) async fn during<T>(what: &str, work: impl Future<Output = T>) -> T {
    let _progress = Progress::of(what, 1);
    work.await
}
