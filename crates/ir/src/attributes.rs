//! The attributes of a function. A kernel has dozens, so they share one string.

/// Keys, each with its value or an empty string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    text: String,
    /// Where each key starts in `text`, where its value starts, and where that ends.
    bounds: Vec<[usize; 3]>,
}

impl Attributes {
    /// With room for what a front end usually gives a kernel.
    pub fn with_room() -> Self {
        Self { text: String::with_capacity(960), bounds: Vec::with_capacity(32) }
    }

    pub fn push(&mut self, key: &str, value: &str) {
        let start = self.text.len();
        self.text.extend([key, value]);
        self.bounds.push([start, start + key.len(), self.text.len()]);
    }

    /// These and then `more`.
    pub fn with<'a>(&self, more: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut all = self.clone();
        more.into_iter().for_each(|(key, value)| all.push(key, value));
        all
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.bounds.iter().map(|&[key, value, end]| (&self.text[key..value], &self.text[value..end]))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        let has_key = |&&[start, end, _]: &&[usize; 3]| end - start == key.len() && self.text[start..end] == *key;
        self.bounds.iter().find(has_key).map(|&[_, value, end]| &self.text[value..end])
    }

    pub fn len(&self) -> usize {
        self.bounds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bounds.is_empty()
    }
}
