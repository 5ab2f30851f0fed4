//! Times inspection on the given files: `cargo run --release --example speed -- FILE…`.
//!
//! Each file is cut into pieces, so that the processor cannot learn one piece's branches.

use std::{
    env, fs,
    hint::black_box,
    io::{self, Write},
    time::Instant,
};

use kordon_inspect::{Inspector, Personal, revealed};

const SMALL: usize = 200;
const LARGE: usize = 64 * 1024;

fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    let default = Inspector::default();
    let personal = Inspector::new([Personal::Email, Personal::Card, Personal::Ip]);

    let start = Instant::now();
    black_box(default.inspect("The first text builds the searchers, в том числе русский."));
    writeln!(out, "first call: {:?}", start.elapsed())?;

    writeln!(out, "µs for 200 B    64 KiB  personal  revealed")?;
    for path in env::args().skip(1) {
        let text = fs::read_to_string(&path)?;
        let times = [
            time(&text, SMALL, |piece| default.inspect(piece)),
            time(&text, LARGE, |piece| default.inspect(piece)),
            time(&text, LARGE, |piece| personal.inspect(piece)),
            time(&text, LARGE, |piece| revealed(piece).secrets().count()),
        ];
        writeln!(out, "  {}  {path}", times.map(|time| format!("{time:10.2}")).concat())?;
    }
    Ok(())
}

/// Microseconds for `size` bytes, in the best of several rounds.
fn time<T>(text: &str, size: usize, work: impl Fn(&str) -> T) -> f64 {
    let cut = |at| text.floor_char_boundary(at);
    let starts = (0..text.len()).step_by(size);
    let pieces: Vec<_> = starts.filter_map(|at| text.get(cut(at)..cut(at + size))).collect();
    let round = |_| {
        let start = Instant::now();
        pieces.iter().for_each(|piece| drop(black_box(work(piece))));
        start.elapsed().as_secs_f64()
    };
    (0..10).map(round).fold(f64::MAX, f64::min) * 1e6 * size as f64 / text.len() as f64
}
