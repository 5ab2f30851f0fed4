//! What a process uses, from `/proc`. The time and memory of its children are not counted.

use std::fs::{read_dir, read_to_string};
use std::time::Duration;

use anyhow::{Context, Result};

/// User and system time of all threads, ended ones too. It moves in ticks, usually of 10 ms.
pub(crate) fn cpu(pid: u32) -> Result<Duration> {
    let ticks = ticks(&read_to_string(format!("/proc/{pid}/stat"))?).context("unreadable stat")?;
    Ok(Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64))
}

pub(crate) fn resident_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmRSS:")
}

pub(crate) fn peak_mib(pid: u32) -> Result<f64> {
    status_mib(pid, "VmHWM:")
}

pub(crate) fn descriptors(pid: u32) -> Result<usize> {
    Ok(read_dir(format!("/proc/{pid}/fd"))?.count())
}

/// Its children, theirs, and so on.
pub(crate) fn descendants(pid: u32) -> Vec<u32> {
    let threads = read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.flat_map(|thread| read_to_string(thread.path().join("children"))).collect();
    let children = lists.split_whitespace().flat_map(str::parse);
    children.flat_map(|child| descendants(child).into_iter().chain([child])).collect()
}

fn ticks(stat: &str) -> Option<u64> {
    // The name in brackets may hold spaces; utime and stime are the 12th and 13th fields after it.
    let fields = stat.rsplit_once(')')?.1.split_whitespace();
    fields.skip(11).take(2).map(|field| field.parse::<u64>().ok()).sum()
}

fn status_mib(pid: u32, key: &str) -> Result<f64> {
    let status = read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
    Ok(kib.with_context(|| format!("no {key} for process {pid}"))?.parse::<f64>()? / 1024.0)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_user_plus_system() {
        assert_eq!(
            super::ticks("9 (a) b) S 1 9 9 0 -1 4194304 90 0 0 0 300 45 7 7 20 0"),
            Some(345)
        );
    }
}
