//! Variables as SSA values, in `alloca`s and in a struct.
//!
//! A *register* is what may need phis: each variable has the one with its number, and the struct the one after those.

use super::{Body, Value, listed};
use crate::program::{Function, Home, Record, Statement};

/// Where a register's value comes from at some point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Unknown,
    EndOf(usize),
    PhiOf(usize),
}

/// For each block and register, the origin on entry. `predecessors` has an entry for each edge.
pub(super) fn origins(function: &Function, order: &[usize], predecessors: &[Vec<usize>]) -> Vec<Vec<Origin>> {
    let record = function.variables.len();
    let mut assigns = vec![vec![false; record + 1]; function.blocks.len()];
    assigns[0].fill(true);
    for (block, assigns) in function.blocks.iter().zip(&mut assigns) {
        for statement in &block.statements {
            let Statement::Assign(variable, _) = *statement else { continue };
            match function.variables[variable].home {
                Home::Value => assigns[variable] = true,
                Home::Field if function.record == Record::Value => assigns[record] = true,
                _ => {}
            }
        }
    }
    let mut origins = vec![vec![Origin::Unknown; record + 1]; function.blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (&block, register) in
            order[1..].iter().flat_map(|block| (0..=record).map(move |register| (block, register)))
        {
            let leaving =
                |&from: &usize| if assigns[from][register] { Origin::EndOf(from) } else { origins[from][register] };
            let known = predecessors[block].iter().map(leaving).filter(|&origin| origin != Origin::Unknown);
            let met = known.reduce(|one, other| if one == other { one } else { Origin::PhiOf(block) });
            if let Some(origin) =
                met.filter(|&origin| ![origin, Origin::PhiOf(block)].contains(&origins[block][register]))
            {
                (origins[block][register], has_changed) = (origin, true);
            }
        }
    }
    origins
}

/// The variables in the function's struct, and its type. Two of three are the second part of a struct or an array.
pub(super) fn record(function: &Function) -> (Vec<usize>, String) {
    let fields: Vec<_> =
        (0..function.variables.len()).filter(|&at| function.variables[at].home == Home::Field).collect();
    let types =
        fields.iter().enumerate().map(|(field, &variable)| match (field % 3, function.variables[variable].ty) {
            (0, ty) => ty.to_string(),
            (1, ty) => format!("{{ i8, {ty} }}"),
            (_, ty) => format!("[2 x {ty}]"),
        });
    let ty = format!("{{ {} }}", listed(types));
    (fields, ty)
}

impl Body<'_> {
    pub(super) fn register_type(&self, register: usize) -> String {
        self.function
            .variables
            .get(register)
            .map_or_else(|| self.record_type.clone(), |variable| variable.ty.to_string())
    }

    pub(super) fn start_variables(&mut self) {
        let (function, record) = (self.function, self.record_type.clone());
        self.registers[function.variables.len()] = "zeroinitializer".into();
        if function.record != Record::Value && !self.fields.is_empty() {
            self.line(format_args!("%record = alloca {record}, addrspace(5)"));
            self.line(format_args!("store {record} zeroinitializer, ptr addrspace(5) %record"));
        }
        for (number, variable) in function.variables.iter().enumerate() {
            let (ty, parameter) = (variable.ty, format!("%a{number}"));
            if variable.home == Home::Slot {
                self.line(format_args!("%slot{number} = alloca {ty}, addrspace(5)"));
            }
            let value = match variable.home {
                _ if number < function.parameters && function.result.is_none() => Value::named(ty, parameter),
                _ if number < function.parameters => self.received(number, ty, parameter),
                Home::Value if variable.starts_as_poison => Value::named(ty, "poison"),
                Home::Value | Home::Slot if !variable.starts_as_poison => Value::splat(ty, 0),
                _ => continue,
            };
            self.assign(number, value);
        }
    }

    /// The indices of a variable in the struct.
    fn path(&self, variable: usize) -> Vec<u32> {
        let field = self.fields.partition_point(|&earlier| earlier < variable) as u32;
        if field.is_multiple_of(3) { vec![field] } else { vec![field, 1] }
    }

    /// The pointer to a variable that is loaded and stored by itself.
    fn address(&mut self, variable: usize) -> Option<String> {
        match (self.function.variables[variable].home, self.function.record) {
            (Home::Slot, _) => Some(format!("%slot{variable}")),
            (Home::Field, Record::Fields) => {
                let (record, path) =
                    (self.record_type.clone(), listed(self.path(variable).into_iter().map(Value::word)));
                Some(
                    self.name(format_args!("getelementptr inbounds {record}, ptr addrspace(5) %record, i32 0, {path}")),
                )
            }
            _ => None,
        }
    }

    /// The struct, with its type.
    fn whole_record(&mut self) -> String {
        let record = self.record_type.clone();
        match self.function.record {
            Record::Value => format!("{record} {}", self.registers[self.function.variables.len()]),
            _ => format!("{record} {}", self.name(format_args!("load {record}, ptr addrspace(5) %record"))),
        }
    }

    pub(super) fn variable(&mut self, variable: usize) -> Value {
        let ty = self.function.variables[variable].ty;
        if let Some(address) = self.address(variable) {
            self.define(ty, format_args!("load {ty}, ptr addrspace(5) {address}"))
        } else if self.function.variables[variable].home == Home::Field {
            let (whole, path) = (self.whole_record(), listed(self.path(variable)));
            self.define(ty, format_args!("extractvalue {whole}, {path}"))
        } else {
            Value::named(ty, &self.registers[variable])
        }
    }

    pub(super) fn assign(&mut self, variable: usize, value: Value) {
        if let Some(address) = self.address(variable) {
            self.line(format_args!("store {value}, ptr addrspace(5) {address}"));
        } else if self.function.variables[variable].home == Home::Field {
            let (whole, path, record) = (self.whole_record(), listed(self.path(variable)), self.record_type.clone());
            let changed = self.name(format_args!("insertvalue {whole}, {value}, {path}"));
            match self.function.record {
                Record::Value => self.registers[self.function.variables.len()] = changed,
                _ => self.line(format_args!("store {record} {changed}, ptr addrspace(5) %record")),
            }
        } else {
            self.registers[variable] = value.text;
        }
    }
}
