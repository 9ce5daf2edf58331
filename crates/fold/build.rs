//! Searches for the shortest formula for each function of three bits, with each set of gates.

#[path = "src/logic/gate.rs"]
mod gate;

use std::path::Path;
use std::{env, fs, io};

use gate::{GATE_SETS, Gate, INPUTS, Recipe};

fn shortest_formulas(gates: &[Gate]) -> Vec<Recipe> {
    let free = Recipe { gate: Gate::And, inputs: [0; 3], gates: 0 };
    let mut by_size = vec![[&INPUTS[..], &[0, 0xff]].concat()];
    let mut recipes: Vec<Option<Recipe>> = (0..=255).map(|table| by_size[0].contains(&table).then_some(free)).collect();
    while recipes.iter().any(Option::is_none) {
        let mut found = Vec::new();
        for &gate in gates {
            for inputs in input_choices(&by_size, gate.arity(), by_size.len() - 1) {
                let table = gate.apply(inputs);
                recipes[usize::from(table)].get_or_insert_with(|| {
                    found.push(table);
                    Recipe { gate, inputs, gates: by_size.len() as u8 }
                });
            }
        }
        by_size.push(found);
    }
    recipes.into_iter().flatten().collect()
}

/// Every choice of `count` truth tables whose formulas have `size` gates together.
fn input_choices(by_size: &[Vec<u8>], count: usize, size: usize) -> Vec<[u8; 3]> {
    if count == 0 {
        return if size == 0 { vec![[0; 3]] } else { Vec::new() };
    }
    let mut choices = Vec::new();
    for last_size in 0..=size {
        for mut inputs in input_choices(by_size, count - 1, size - last_size) {
            for &last in &by_size[last_size] {
                inputs[count - 1] = last;
                choices.push(inputs);
            }
        }
    }
    choices
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src/logic/gate.rs");
    let source = |Recipe { gate, inputs, gates }| {
        format!("Recipe {{ gate: Gate::{gate:?}, inputs: {inputs:?}, gates: {gates} }},\n")
    };
    let sets =
        GATE_SETS.map(|gates| format!("[{}],", shortest_formulas(gates).into_iter().map(source).collect::<String>()));
    let folder = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&folder).join("recipes.rs"), format!("[{}]", sets.concat()))
}
