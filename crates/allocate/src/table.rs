//! Small containers that keep their memory from one function to the next.

/// No index.
pub const NONE: u32 = u32::MAX;

/// Makes `table` hold `length` copies of `value`.
pub fn refill<T: Clone>(table: &mut Vec<T>, length: usize, value: T) {
    table.clear();
    table.resize(length, value);
}

/// Items grouped by a small key, each group in the order of insertion.
pub struct Groups<T> {
    pending: Vec<(u32, T)>,
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Groups<T> {
    fn default() -> Self {
        Self { pending: Vec::new(), starts: Vec::new(), items: Vec::new() }
    }
}

impl<T: Copy + Default> Groups<T> {
    #[inline]
    pub fn push(&mut self, key: u32, item: T) {
        self.pending.push((key, item));
    }

    /// Replaces the groups by what was pushed since the last call. Every key is below `keys`.
    pub fn seal(&mut self, keys: usize) {
        refill(&mut self.starts, keys + 2, 0);
        if self.pending.is_empty() {
            return self.items.clear();
        }
        for &(key, _) in &self.pending {
            self.starts[key as usize + 2] += 1;
        }
        let mut sum = 0;
        for start in &mut self.starts {
            sum += *start;
            *start = sum;
        }
        refill(&mut self.items, self.pending.len(), T::default());
        for (key, item) in self.pending.drain(..) {
            let next = &mut self.starts[key as usize + 1];
            self.items[*next as usize] = item;
            *next += 1;
        }
    }

    #[inline]
    pub fn get(&self, key: u32) -> &[T] {
        &self.items[self.start(key) as usize..self.start(key + 1) as usize]
    }

    /// Where the group begins in `all`.
    #[inline]
    pub fn start(&self, key: u32) -> u32 {
        self.starts[key as usize]
    }

    #[inline]
    pub fn all(&self) -> &[T] {
        &self.items
    }
}
