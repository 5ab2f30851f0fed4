//! Each stated limit, at it and just past it, with Kordon's memory and CPU time capped.

mod files;
mod messages;
mod sessions;

use crate::harness::{Home, Remote};

const MIB: usize = 1 << 20;
/// The caps, in MiB: for most tests, and for those that move tens of MiB.
const SMALL: usize = 256;
const LARGE: usize = 768;

/// For tests in which no call is made. The server takes no process.
fn any_server() -> String {
    Remote::new(|_, _| None).config("")
}

#[cfg(target_os = "linux")]
#[test]
fn the_cap_on_memory_is_real() {
    let lists = |mib| Home::new("").capped(mib).run(&["audit", "list"]).code == Some(0);
    assert!(lists(SMALL) && !lists(4));
}
