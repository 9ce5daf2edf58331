//! The `; name: text` comments that say what a file tests.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use crate::listing::Check;

const ALL: [&str; 9] = ["gfx803", "gfx900", "gfx906", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

#[derive(Default)]
pub struct Directives<'a> {
    pub options: Vec<&'a str>,
    pub checks: Vec<Check<'a>>,
    pub errors: Vec<Check<'a>>,
    pub runs: Vec<&'a str>,
}

/// Each directive's name, the targets in its brackets, and its text.
fn lines(text: &str) -> impl Iterator<Item = (&str, Option<&str>, &str)> {
    static DIRECTIVE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^\s*; ([a-z0-9-]+)(?:\[(.*?)\])?: (.*)").unwrap());
    text.lines().filter_map(|line| {
        let found = DIRECTIVE.captures(line)?;
        Some((found.get(1)?.as_str(), found.get(2).map(|targets| targets.as_str()), found.get(3)?.as_str().trim()))
    })
}

fn expand(list: &str) -> impl Iterator<Item = &str> {
    let words = list.split([' ', ',']).filter(|word| !word.is_empty());
    words.flat_map(|word| if word == "all" { ALL.to_vec() } else { vec![word] })
}

/// A file that names no target runs on all.
pub fn targets(text: &str) -> Vec<String> {
    let list = lines(text).find(|&(name, ..)| name == "target").map_or("all", |(.., list)| list);
    expand(list).map(String::from).collect()
}

impl<'a> Directives<'a> {
    pub fn parse(text: &'a str, target: &str) -> Result<Self> {
        let (mut directives, tested) = (Self::default(), targets(text));
        for (name, only, text) in lines(text) {
            for named in only.into_iter().flat_map(expand) {
                ensure!(tested.iter().any(|tested| tested == named), "`{named}` is not one of the file's targets");
            }
            if only.is_some_and(|only| !expand(only).any(|named| named == target)) {
                continue;
            }
            match name {
                "target" => {}
                "options" => directives.options.extend(text.split_whitespace()),
                "check" => directives.checks.push(Check::Next(text)),
                "check-not" => directives.checks.push(Check::Count(0, text)),
                "error" => directives.errors.push(Check::Next(text)),
                "run" => directives.runs.push(text),
                _ => match name.strip_prefix("check-count-").map(str::parse) {
                    Some(Ok(count)) => directives.checks.push(Check::Count(count, text)),
                    _ => bail!("unknown directive `{name}`"),
                },
            }
        }
        let Self { checks, errors, runs, .. } = &directives;
        ensure!(checks.len() + errors.len() + runs.len() > 0, "nothing is asserted for {target}");
        Ok(directives)
    }
}
