//! Interned spellings: every identifier and literal is a `u32`, and equal spellings are equal.

use rustc_hash::FxHasher;
use std::borrow::Cow;
use std::hash::Hasher;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name(pub u32);

impl Name {
    /// The empty spelling, which stands for "unnamed".
    pub const NONE: Name = Name(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn is_none(self) -> bool {
        self == Name::NONE
    }
}

pub struct Names {
    bytes: Vec<u8>,
    /// Name `n` is `bytes[ends[n]..ends[n + 1]]`.
    ends: Vec<u32>,
    /// Open addressing over (hash, name), at most half full. `Name::NONE` marks a free bucket.
    buckets: Vec<(u32, Name)>,
}

impl Names {
    pub fn new() -> Names {
        Names {
            bytes: Vec::new(),
            ends: vec![0, 0],
            buckets: vec![(0, Name::NONE); 2048],
        }
    }

    pub fn count(&self) -> usize {
        self.ends.len() - 1
    }

    pub fn intern(&mut self, spelling: &[u8]) -> Name {
        if spelling.is_empty() {
            return Name::NONE;
        }
        let mut hasher = FxHasher::default();
        hasher.write(spelling);
        let hash = hasher.finish() as u32;
        let mask = self.buckets.len() - 1;
        let mut at = hash as usize & mask;
        while let (other, name @ Name(1..)) = self.buckets[at] {
            if other == hash && self.bytes(name) == spelling {
                return name;
            }
            at = (at + 1) & mask;
        }
        let name = Name(self.count() as u32);
        self.bytes.extend_from_slice(spelling);
        self.ends.push(self.bytes.len() as u32);
        self.buckets[at] = (hash, name);
        if self.count() * 2 > mask {
            self.grow();
        }
        name
    }

    fn grow(&mut self) {
        let mut buckets = vec![(0, Name::NONE); self.buckets.len() * 4];
        let mask = buckets.len() - 1;
        for &(hash, name) in self.buckets.iter().filter(|(_, name)| !name.is_none()) {
            let mut at = hash as usize & mask;
            while !buckets[at].1.is_none() {
                at = (at + 1) & mask;
            }
            buckets[at] = (hash, name);
        }
        self.buckets = buckets;
    }

    pub fn bytes(&self, name: Name) -> &[u8] {
        &self.bytes[self.ends[name.index()] as usize..self.ends[name.index() + 1] as usize]
    }

    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }
}

/// A side table over names, in which every name starts out with the default value.
#[derive(Default)]
pub struct NameMap<T>(Vec<T>);

impl<T: Copy + Default> NameMap<T> {
    pub fn get(&self, name: Name) -> T {
        self.0.get(name.index()).copied().unwrap_or_default()
    }

    /// Returns the value that `name` had.
    pub fn set(&mut self, name: Name, value: T) -> T {
        if name.index() >= self.0.len() {
            self.0.resize(name.index() + 256, T::default());
        }
        std::mem::replace(&mut self.0[name.index()], value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Name, T)> {
        self.0
            .iter()
            .enumerate()
            .map(|(index, &value)| (Name(index as u32), value))
    }
}
