//! A list for each value, all in one array.

use connex_ir::{Function, Table, Value};

pub(crate) struct Lists<T> {
    heads: Table<Value, u32>,
    links: Vec<(T, u32)>,
}

impl<T: Copy> Lists<T> {
    pub fn new(function: &Function) -> Lists<T> {
        Lists {
            heads: Table::filled(function.values.len(), u32::MAX),
            links: Vec::new(),
        }
    }

    pub fn push(&mut self, value: Value, item: T) {
        let next = std::mem::replace(&mut self.heads[value], self.links.len() as u32);
        self.links.push((item, next));
    }

    /// The latest first.
    pub fn of(&self, value: Value) -> impl Iterator<Item = T> {
        let link = |index: u32| self.links.get(index as usize);
        std::iter::successors(link(self.heads[value]), move |last| link(last.1)).map(|link| link.0)
    }
}

/// The arguments that each parameter receives.
pub(crate) fn incoming(function: &Function) -> Lists<Value> {
    let mut lists = Lists::new(function);
    for edge in function
        .blocks
        .values()
        .flat_map(|block| block.terminator.edges())
    {
        for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
            lists.push(param, arg);
        }
    }
    lists
}
