//! Measures how many of another compiler's waits and no-ops `check` would miss if they were gone.
//!
//! `cargo run --release --example calibrate -- [--cautious] FOLDER...` reads every `.hsaco` file in each folder, and
//! prints the share of mutants that are reported, and the survivors by kind, each with an example.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;

use wavefold_check::Rules;
use wavefold_check::mutation::{self, Kind, Mutant};
use wavefold_object::CodeObject;

/// Each mutant costs a whole check of its kernel.
const MOST_PER_KERNEL: usize = 60;

fn main() -> Result<(), Box<dyn Error>> {
    let mut words = std::env::args_os().skip(1).peekable();
    let rules = if words.next_if_eq("--cautious").is_some() { Rules::Cautious } else { Rules::Manuals };
    for folder in words {
        let folder = Path::new(&folder);
        let mut mutants = Vec::new();
        let mut paths: Vec<_> = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<_>>()?;
        paths.sort();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "hsaco")) {
            let object = CodeObject::parse(&std::fs::read(path)?)?;
            let name = path.file_stem().unwrap_or_default().display().to_string();
            mutants.extend(
                mutation::mutants(&object, rules, MOST_PER_KERNEL)?.into_iter().map(|mutant| (name.clone(), mutant)),
            );
        }
        for kind in [Kind::Wait, Kind::NoOp] {
            print!("{} {kind:?}: ", folder.display());
            summarise(mutants.iter().filter(|(_, mutant)| mutant.kind == kind));
        }
    }
    Ok(())
}

fn summarise<'a>(mutants: impl Iterator<Item = &'a (String, Mutant)> + Clone) {
    let mut survivors = BTreeMap::<_, Vec<_>>::new();
    for entry in mutants.clone().filter(|(_, mutant)| !mutant.is_reported) {
        survivors.entry(entry.1.setting).or_default().push(entry);
    }
    let weight = |(_, mutant): &(String, Mutant)| mutant.weight;
    let (tried, all) = (mutants.clone().count(), mutants.map(weight).sum::<f64>().max(1.0));
    let percent = |group: &[&(String, Mutant)]| 100.0 * group.iter().copied().map(weight).sum::<f64>() / all;
    let missed: f64 = survivors.values().map(|group| percent(group)).sum();
    let reported = tried - survivors.values().map(Vec::len).sum::<usize>();
    println!("{:.1}% of {all:.0} reported, from {reported} of {tried} that were tried", 100.0 - missed);
    for (setting, group) in survivors {
        let (file, Mutant { original, replacement, .. }) = group[group.len() / 2];
        println!("{:6.1}% {setting}", percent(&group));
        println!("        {file}: {original} -> {}", replacement.as_deref().unwrap_or("nothing"));
    }
}
