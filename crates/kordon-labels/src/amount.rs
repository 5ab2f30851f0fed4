//! Exact decimal amounts.

use std::fmt;

use crate::error::{Unparsed, refuse_if};

const PLACES: usize = 6;

/// A non-negative amount in the tool's own unit, held as a whole number of millionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i64);

impl Amount {
    /// Never rounds, and guesses at no separator: `1,000` is one or a thousand, by country.
    pub fn parse(text: &str) -> Result<Self, Unparsed> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        refuse_if(
            !is_digits(whole) || !is_digits(fraction),
            "the amount is not a plain, non-negative decimal",
        )?;
        let fraction = fraction.trim_end_matches('0');
        refuse_if(fraction.len() > PLACES, "the amount has more than six decimal places")?;
        format!("{whole}{fraction:0<PLACES$}")
            .parse()
            .map(Self)
            .map_err(|_| Unparsed("the amount is too large"))
    }

    pub fn millionths(self) -> i64 {
        self.0
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let padded = format!("{}.{:0PLACES$}", self.0 / 1_000_000, self.0 % 1_000_000);
        f.write_str(padded.trim_end_matches('0').trim_end_matches('.'))
    }
}
