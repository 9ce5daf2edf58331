//! Matches patterns against assembly or an error message.

use anyhow::{Context, Result, ensure};
use regex::Regex;

pub enum Check<'a> {
    /// A line after the one that the last `Next` matched.
    Next(&'a str),
    /// This many lines in all.
    Count(usize, &'a str),
}

/// Plain text, in which a space stands for any spaces, and `{{…}}` holds a regular expression.
fn compile(pattern: &str) -> Result<Regex> {
    let plain = |text: &str| text.split(' ').map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    let mut pieces = pattern.split("{{");
    let mut expression = plain(pieces.next().unwrap_or_default());
    for piece in pieces {
        let (inside, after) = piece.rsplit_once("}}").with_context(|| format!("`{pattern}` lacks a closing brace"))?;
        expression += &format!("(?:{inside}){}", plain(after));
    }
    Ok(Regex::new(&expression)?)
}

pub fn check(checks: &[Check], text: &str) -> Result<()> {
    let mut rest = text.lines();
    for check in checks {
        match *check {
            Check::Next(pattern) => {
                let expression = compile(pattern)?;
                ensure!(rest.any(|line| expression.is_match(line)), "no further line matches `{pattern}`");
            }
            Check::Count(wanted, pattern) => {
                let expression = compile(pattern)?;
                let found = text.lines().filter(|line| expression.is_match(line)).count();
                ensure!(found == wanted, "{found} lines match `{pattern}`, and {wanted} should");
            }
        }
    }
    Ok(())
}

/// The labels and instructions, for a failure's report.
pub fn instructions(assembly: &str) -> String {
    let code = assembly.lines().take_while(|line| !line.contains(".amdgpu_metadata"));
    code.filter(|line| !line.trim_start().starts_with('.') || line.ends_with(':')).collect::<Vec<_>>().join("\n")
}
