//! Compares two sets of kernels, pairing them by file and name.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;

use crate::{COLUMNS, Column, KernelStats, table};

#[derive(Debug, Serialize)]
pub struct Comparison<'a> {
    pub figures: Vec<Figure>,
    /// From the largest win in instructions to the largest loss.
    pub kernels: Vec<Pair<'a>>,
    /// The kernels that only one side has.
    pub unpaired: Vec<String>,
    /// How many wins and how many losses the text lists.
    #[serde(skip)]
    listed: usize,
}

/// One figure, summed over the paired kernels.
#[derive(Debug, Serialize)]
pub struct Figure {
    pub name: &'static str,
    pub before: u64,
    pub after: u64,
    /// How many kernels have less of it, and how many more.
    pub fewer: usize,
    pub more: usize,
}

#[derive(Debug, Serialize)]
pub struct Pair<'a> {
    pub before: &'a KernelStats,
    pub after: &'a KernelStats,
}

impl Pair<'_> {
    fn ratio(&self) -> f64 {
        f64::from(self.after.instructions) / f64::from(self.before.instructions.max(1))
    }

    fn row(&self) -> Vec<String> {
        let Self { before, after } = self;
        let both = |figure: fn(&KernelStats) -> u32| format!("{} -> {}", figure(before), figure(after));
        let change = change(before.instructions.into(), after.instructions.into());
        let others = [both(|stats| stats.valu), both(|stats| stats.vgprs), both(|stats| stats.waves)];
        [before.label(), both(|stats| stats.instructions), change].into_iter().chain(others).collect()
    }
}

fn change(before: u64, after: u64) -> String {
    match before {
        _ if before == after => "0%".into(),
        0 => "new".into(),
        _ => format!("{:+.1}%", 100.0 * (after as f64 / before as f64 - 1.0)),
    }
}

impl<'a> Comparison<'a> {
    pub fn new(before: &'a [KernelStats], after: &'a [KernelStats], listed: usize) -> Self {
        let key = |stats: &'a KernelStats| (&stats.file, &stats.kernel);
        let mut others: HashMap<_, _> = after.iter().map(|stats| (key(stats), stats)).collect();
        let (mut kernels, mut unpaired) = (Vec::new(), Vec::new());
        for before in before {
            match others.remove(&key(before)) {
                Some(after) => kernels.push(Pair { before, after }),
                None => unpaired.push(before.label()),
            }
        }
        unpaired.extend(after.iter().filter(|stats| others.contains_key(&key(stats))).map(KernelStats::label));
        kernels.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
        let sum = |(name, figure): Column| {
            let values = kernels.iter().map(|pair| (u64::from(figure(pair.before)), u64::from(figure(pair.after))));
            Figure {
                name,
                before: values.clone().map(|(before, _)| before).sum(),
                after: values.clone().map(|(_, after)| after).sum(),
                fewer: values.clone().filter(|(before, after)| after < before).count(),
                more: values.filter(|(before, after)| after > before).count(),
            }
        };
        Self { figures: COLUMNS.map(sum).into(), kernels, unpaired, listed }
    }
}

impl fmt::Display for Comparison<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = |&Figure { name, before, after, fewer, more }: &Figure| {
            vec![
                name.into(),
                before.to_string(),
                after.to_string(),
                change(before, after),
                fewer.to_string(),
                more.to_string(),
            ]
        };
        let title = format!("paired kernels: {}", self.kernels.len());
        f.write_str(&table::align(
            [&title, "before", "after", "change", "fewer", "more"],
            self.figures.iter().map(row),
        ))?;

        let wins: Vec<_> = self.kernels.iter().take_while(|pair| pair.ratio() < 1.0).take(self.listed).collect();
        let losses: Vec<_> =
            self.kernels.iter().rev().take_while(|pair| pair.ratio() > 1.0).take(self.listed).collect();
        for (title, pairs) in [("largest wins", wins), ("largest losses", losses)] {
            if !pairs.is_empty() {
                let header = [title, "instructions", "change", "valu", "vgprs", "waves"];
                write!(f, "\n{}", table::align(header, pairs.into_iter().map(Pair::row)))?;
            }
        }
        if !self.unpaired.is_empty() {
            writeln!(f, "\non one side only: {}", self.unpaired.join(", "))?;
        }
        Ok(())
    }
}
