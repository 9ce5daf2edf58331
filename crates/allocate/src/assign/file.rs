//! What the vector registers hold at one point. Virtual registers with one value may share a *cell*, and move with it.

use crate::RegisterSet;
use crate::table::{NONE, refill};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cell(u32);

impl Cell {
    pub const NONE: Self = Self(NONE);
}

#[derive(Clone, Copy)]
struct State {
    place: u32,
    holders: u32,
}

#[derive(Default)]
pub struct RegisterFile {
    cells: Vec<State>,
    /// For each register that is held, its cell.
    occupants: Vec<Cell>,
    held: RegisterSet,
    /// The cells that have moved since the last parallel copy, and from where.
    moved: Vec<(Cell, u32)>,
}

impl RegisterFile {
    pub fn clear(&mut self) {
        self.cells.clear();
        self.moved.clear();
        refill(&mut self.occupants, RegisterSet::CAPACITY as usize, Cell::NONE);
        self.held = RegisterSet::EMPTY;
    }

    #[inline]
    pub fn held(&self) -> RegisterSet {
        self.held
    }

    #[inline]
    pub fn place(&self, cell: Cell) -> u32 {
        self.cells[cell.0 as usize].place
    }

    /// Shares the cell at `place`, or starts one there.
    #[inline]
    pub fn hold(&mut self, place: u32) -> Cell {
        if !self.held.contains(place) {
            self.held.insert(place);
            self.occupants[place as usize] = Cell(self.cells.len() as u32);
            self.cells.push(State { place, holders: 0 });
        }
        let cell = self.occupants[place as usize];
        self.cells[cell.0 as usize].holders += 1;
        cell
    }

    #[inline]
    pub fn release(&mut self, cell: Cell) {
        if let Some(state) = self.cells.get_mut(cell.0 as usize) {
            state.holders -= 1;
            if state.holders == 0 {
                self.held.remove(state.place);
            }
        }
    }

    pub fn relocate(&mut self, from: u32, to: u32) {
        let cell = self.occupants[from as usize];
        if self.moved.iter().all(|&(other, _)| other != cell) {
            self.moved.push((cell, from));
        }
        (self.cells[cell.0 as usize].place, self.occupants[to as usize]) = (to, cell);
        self.held.remove(from);
        self.held.insert(to);
    }

    /// Where each cell that has moved is now, and where it was.
    pub fn take_moves(&mut self) -> impl Iterator<Item = (u32, u32)> {
        self.moved.drain(..).map(|(cell, from)| (self.cells[cell.0 as usize].place, from))
    }
}
