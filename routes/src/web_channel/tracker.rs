//! Sending a list once, and from then on only what changed in it.

use std::collections::HashMap;

/// A list as a browser has it.
pub struct Tracker<T> {
    key_of: fn(&T) -> &str,
    sent: HashMap<String, T>,
}

impl<T: Clone + PartialEq> Tracker<T> {
    pub fn new(key_of: fn(&T) -> &str) -> Self {
        Self { key_of, sent: HashMap::new() }
    }

    /// The items that are new or changed, and the keys of those that are gone.
    pub fn delta_to(&mut self, list: impl IntoIterator<Item = T>) -> (Vec<T>, Vec<String>) {
        let (mut earlier, mut put) = (std::mem::take(&mut self.sent), Vec::new());
        for item in list {
            let key = (self.key_of)(&item).to_owned();
            if earlier.remove(&key).as_ref() != Some(&item) {
                put.push(item.clone());
            }
            self.sent.insert(key, item);
        }
        (put, earlier.into_keys().collect())
    }
}
