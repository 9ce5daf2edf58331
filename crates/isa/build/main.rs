//! Turns the opcode tables in `tables/` into static Rust data.

#[allow(dead_code)]
#[path = "../src/form.rs"]
mod form;
mod row;
#[allow(dead_code)]
#[path = "../src/traits.rs"]
mod traits;

use std::collections::{BTreeSet, HashSet};
use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use form::Isa;
use row::Row;

const TABLES: [&str; 8] = ["pseudo", "scalar", "vector", "compare", "packed", "lds", "memory", "graphics"];

/// Predicates that trade places when the operands do. The others are symmetric.
const MIRRORED: [(&str, &str); 4] = [("lt", "gt"), ("le", "ge"), ("nlt", "ngt"), ("nle", "nge")];
const INTEGER_OPPOSITES: [(&str, &str); 5] = [("lt", "ge"), ("le", "gt"), ("eq", "ne"), ("eq", "lg"), ("f", "t")];
const FLOAT_OPPOSITES: [(&str, &str); 8] = [
    ("lt", "nlt"),
    ("le", "nle"),
    ("gt", "ngt"),
    ("ge", "nge"),
    ("eq", "neq"),
    ("lg", "nlg"),
    ("o", "u"),
    ("f", "tru"),
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=tables");
    let mut rows = Vec::new();
    for table in TABLES {
        let mut section = "";
        for (number, line) in fs::read_to_string(format!("tables/{table}.txt"))?.lines().enumerate() {
            if let Some(heading) = line.strip_prefix('[') {
                section = heading.trim_end_matches(']');
            } else if !line.is_empty() && !line.starts_with('#') {
                rows.push(Row::parse(section, line).map_err(|error| format!("{table}.txt:{}: {error}", number + 1))?);
            }
        }
    }
    fs::write(Path::new(&env::var("OUT_DIR")?).join("tables.rs"), generate(&rows)?)?;
    Ok(())
}

fn generate(rows: &[Row]) -> Result<String, std::fmt::Error> {
    let count = rows.len();
    let names: HashSet<&str> = rows.iter().map(|row| row.name.as_str()).collect();
    let spellings: BTreeSet<(&str, usize)> = (rows.iter().enumerate())
        .flat_map(|(op, row)| row.cells.iter().map(|cell| &cell.mnemonic).chain([&row.name]).map(move |s| (&**s, op)))
        .collect();
    let spellings = Vec::from_iter(spellings);
    let spelling = |text: &str, op: usize| spellings.partition_point(|&entry| entry < (text, op));

    let mut out = String::from("/// The meaning of an instruction. The files in `tables/` list them.\n");
    out += "#[allow(non_camel_case_types)]\n#[derive(Clone, Copy, PartialEq, Eq, Hash)]\n#[repr(u16)]\npub enum Op {\n";
    out.extend(rows.iter().map(|row| format!("{},\n", row.name)));
    writeln!(out, "}}\nimpl Op {{ pub const COUNT: usize = {count}; }}\nstatic OPS: [Op; {count}] = [")?;
    out.extend(rows.iter().map(|row| format!("Op::{},\n", row.name)));

    writeln!(out, "];\nstatic INFO: [Info; {count}] = [")?;
    let option = |name: Option<String>| name.map_or("None".into(), |name| format!("Some(Op::{name})"));
    for (op, row) in rows.iter().enumerate() {
        writeln!(
            out,
            "Info {{ {}, commuted: {}, inverse: {}, spelling: {} }},",
            row.info_fields(),
            option(commuted(row, rows, &names)),
            option(inverse(&row.name, &names)),
            spelling(&row.name, op),
        )?;
    }

    writeln!(out, "];\npub(crate) static FORMS: [[u64; {count}]; {}] = [", Isa::ALL.len())?;
    for isa in Isa::ALL {
        out += "[";
        for (op, row) in rows.iter().enumerate() {
            let cell = &row.cells[isa as usize];
            let fields = [cell.format as u16, cell.opcode, cell.options.bits(), spelling(&cell.mnemonic, op) as u16];
            write!(out, "{},", fields.iter().rev().fold(0, |form, &field| form << 16 | u64::from(field)))?;
        }
        out += "],\n";
    }

    out += "];\n/// The start and length of each spelling, and its opcode, in alphabetical order.\n";
    writeln!(out, "static SPELLINGS: [(u16, u8, u16); {}] = [", spellings.len())?;
    let mut text = String::new();
    for (name, op) in &spellings {
        writeln!(out, "({}, {}, {op}),", text.len(), name.len())?;
        text += name;
    }
    writeln!(out, "];\nstatic SPELLING_TEXT: &str = {text:?};")?;
    Ok(out)
}

/// The prefix, predicate and type of a comparison.
fn comparison(name: &str) -> Option<(&str, &str, &str)> {
    let (rest, ty) = name.rsplit_once('_')?;
    let (prefix, predicate) = rest.rsplit_once('_')?;
    (["v_cmp", "v_cmpx", "s_cmp", "s_cmpk"].contains(&prefix) && predicate != "class")
        .then_some((prefix, predicate, ty))
}

/// The comparison whose predicate is paired with that of `name`.
fn partner(name: &str, pairs: &[(&str, &str)], names: &HashSet<&str>) -> Option<String> {
    let (prefix, predicate, ty) = comparison(name)?;
    (pairs.iter().flat_map(|&(first, second)| [(first, second), (second, first)]))
        .filter(|pair| pair.0 == predicate)
        .map(|pair| format!("{prefix}_{}_{ty}", pair.1))
        .find(|name| names.contains(name.as_str()))
}

fn commuted(row: &Row, rows: &[Row], names: &HashSet<&str>) -> Option<String> {
    match comparison(&row.name) {
        Some(("s_cmpk", ..)) => None,
        Some(_) => partner(&row.name, &MIRRORED, names).or(Some(row.name.clone())),
        None => (row.reversed.clone())
            .or_else(|| Some(rows.iter().find(|other| other.reversed.as_ref() == Some(&row.name))?.name.clone())),
    }
}

fn inverse(name: &str, names: &HashSet<&str>) -> Option<String> {
    let is_float = comparison(name)?.2.starts_with('f');
    partner(name, if is_float { &FLOAT_OPPOSITES } else { &INTEGER_OPPOSITES }, names)
}
