//! Runs one work-group. A wave runs until it waits at a barrier or has had its turn, so a missing barrier shows.

use std::fmt::Write;

use wavefold_isa::{Inst, Kind, Operand, Traits};

use crate::dispatch::Dispatch;
use crate::error::Violation;
use crate::execute::Executor;
use crate::lanes::Lanes;
use crate::memory::Memory;
use crate::timing::ComputeUnit;
use crate::wave::{Wave, each_lane};
use crate::{Error, Fault, Result, Trace, garbage};

/// After so many instructions the other waves get a turn, in case this one spins until they act.
const TURN: u32 = 1 << 14;

pub(crate) struct Runner<'a> {
    pub dispatch: &'a Dispatch<'a>,
    pub executed: u64,
    pub limit: u64,
    /// If it is there, each work-group is timed after it has run.
    pub timing: Option<ComputeUnit<'a>>,
    waves: Vec<Wave>,
    lanes: Lanes,
}

impl<'a> Runner<'a> {
    pub fn new(dispatch: &'a Dispatch, limit: u64) -> Self {
        let wave = |index| Wave::new(index, dispatch.target().wave_size(), dispatch.program.file);
        Self {
            dispatch,
            executed: 0,
            limit,
            timing: None,
            waves: (0..dispatch.waves_per_group).map(wave).collect(),
            lanes: Lanes::default(),
        }
    }

    /// `number` counts work-groups along x first.
    pub fn run(&mut self, number: u64, memory: &mut Memory, mut trace: Option<&mut Trace>) -> Result<()> {
        let (dispatch, program) = (self.dispatch, &self.dispatch.program);
        let [x, y, _] = dispatch.grid.map(u64::from);
        let group = [number % x, number / x % y, number / x / y].map(|id| id as u32);
        self.waves.iter_mut().for_each(|wave| dispatch.start(wave, group));
        let mut lds = garbage::bytes(7, dispatch.lds_bytes);
        let mut paths = vec![Vec::new(); if self.timing.is_some() { self.waves.len() } else { 0 }];

        while let Some(completed) =
            self.waves.iter().filter(|wave| !wave.has_ended).map(|wave| wave.barriers_signalled).min()
        {
            let is_ready = |wave: &Wave| !wave.has_ended && wave.barriers_awaited <= completed;
            for wave in self.waves.iter_mut().filter(|wave| is_ready(wave)) {
                let index = wave.index;
                let serial = number * u64::from(dispatch.waves_per_group) + u64::from(index);
                let mut trace = trace.as_mut().filter(|trace| trace.wave == serial);
                let mut executor = Executor { dispatch, wave, memory, lds: &mut lds, lanes: &mut self.lanes };
                for _ in 0..TURN {
                    let pc = executor.wave.pc;
                    let fault = |Violation(details)| {
                        let (what, lane) = *details;
                        Box::new(Fault {
                            what,
                            lane,
                            group,
                            wave: index,
                            instruction: program.text(pc),
                            place: program.place(pc),
                        })
                    };
                    if self.executed == self.limit {
                        return Err(
                            fault(Violation::new(format!("is past the limit of {} instructions", self.limit))).into()
                        );
                    }
                    self.executed += 1;
                    let instruction = program.fetch(pc).map_err(fault)?;
                    executor.execute(instruction).map_err(fault)?;
                    if let Some(path) = paths.get_mut(index as usize) {
                        path.push(instruction);
                    }
                    if let Some(trace) = &mut trace {
                        let insts = std::iter::once(&instruction.inst).chain(&instruction.second);
                        let results: String = insts.map(|inst| results(executor.wave, inst)).collect();
                        writeln!(trace.out, "{pc:#06x}  {}{results}", program.text(pc)).map_err(Error::Trace)?;
                    }
                    if !is_ready(executor.wave) {
                        break;
                    }
                }
            }
        }
        if let Some(timing) = &mut self.timing {
            timing.start(paths);
        }
        Ok(())
    }
}

/// The registers that an instruction wrote, in hexadecimal. Inactive lanes are left out.
fn results(wave: &Wave, inst: &Inst) -> String {
    let mut text = String::new();
    let mut line =
        |name: String, value: String| write!(text, "\n            {name} = {value}").expect("a string can grow");
    let is_shown = |def: &Operand| def.is_vector() || def.kind == Kind::Sgpr && def.value < Operand::M0 + 1;
    for def in inst.defs.into_iter().filter(is_shown) {
        for register in (0..def.dwords).map(|dword| def.part(dword, 1)) {
            let lanes = if register.is_vector() { wave.exec() } else { 1 };
            let mut values: Vec<_> = each_lane(lanes).map(|lane| format!("{:x}", wave.value(register, lane))).collect();
            if values.windows(2).all(|pair| pair[0] == pair[1]) {
                values.truncate(1);
            }
            let name = wave.file.registers(register, true).map(|registers| wave.file.name(registers.start));
            line(name.unwrap_or_default(), values.join(" "));
        }
    }
    if inst.op.has(Traits::WRITES_SCC) {
        line("scc".into(), u8::from(wave.scc).to_string());
    }
    if inst.op.has(Traits::WRITES_EXEC)
        || inst.defs.iter().any(|def| def.kind == Kind::Sgpr && def.value >= Operand::EXEC_LO)
    {
        line("exec".into(), format!("{:x}", wave.exec()));
    }
    text
}
