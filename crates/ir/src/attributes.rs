//! The attributes of a function. A kernel has dozens, so they share one string.

/// Keys, each with its value or an empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    text: String,
    entries: Vec<Entry>,
    /// For each length of key, modulo 32, the number of entries up to the last one that has it.
    by_length: [u32; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Entry {
    /// Where the key starts in the text, where the value starts, and where that ends.
    bounds: [u32; 3],
    /// What `by_length` had before it.
    earlier: u32,
}

impl Attributes {
    /// With room for what a front end usually gives a kernel.
    pub fn with_room() -> Self {
        Self { text: String::with_capacity(960), entries: Vec::with_capacity(40), by_length: [0; 32] }
    }

    pub fn push(&mut self, key: &str, value: &str) {
        let start = self.text.len();
        self.text.extend([key, value]);
        let bounds = [start, start + key.len(), self.text.len()].map(|place| place as u32);
        let earlier = std::mem::replace(&mut self.by_length[key.len() % 32], self.entries.len() as u32 + 1);
        self.entries.push(Entry { bounds, earlier });
    }

    /// These and then `more`.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut all = self.clone();
        more.into_iter().for_each(|(key, value)| all.push(key, value));
        all
    }

    fn pair(&self, entry: &Entry) -> (&str, &str) {
        let [key, value, end] = entry.bounds.map(|place| place as usize);
        self.text[key..end].split_at(value - key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|entry| self.pair(entry))
    }

    /// The first value that was given for the key.
    pub fn get(&self, key: &str) -> Option<&str> {
        let last_of = |count: u32| self.entries[..count as usize].last();
        let alike = std::iter::successors(last_of(self.by_length[key.len() % 32]), |entry| last_of(entry.earlier));
        let has_key = |entry: &&Entry| {
            self.text.as_bytes()[entry.bounds[0] as usize..entry.bounds[1] as usize] == *key.as_bytes()
        };
        alike.filter(has_key).last().map(|entry| self.pair(entry).1)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_gives_its_first_value() {
        let long = "k".repeat(35);
        let attributes = Attributes::default().with([("one", "1"), ("two", ""), (&long, "3"), ("one", "4")]);
        assert_eq!(
            ["one", "two", &long, "six", ""].map(|key| attributes.get(key)),
            [Some("1"), Some(""), Some("3"), None, None]
        );
        assert_eq!(attributes.iter().last(), Some(("one", "4")));
    }
}
