//! What the pragmas before a statement ask of it.

use super::Parser;
use crate::ast::{ExprKind, Object, Stmt, StmtKind};
use crate::check::Meaning;
use crate::preprocess::{OpenMpLoop, PragmaKind};
use connex_ir::{Coherence, SourceLoop};

impl<'a> Parser<'a> {
    /// The pragmas that stand directly before a token.
    fn pragmas_before(&self, token: u32) -> impl Iterator<Item = &'a PragmaKind> + use<'a> {
        let first = self.pragmas.partition_point(|pragma| pragma.token < token);
        self.pragmas[first..]
            .iter()
            .take_while(move |pragma| pragma.token == token)
            .map(|pragma| &pragma.kind)
    }

    pub(super) fn follows_loop_pragma(&self, token: u32) -> bool {
        use PragmaKind::{Independent, NoVectorize, OpenMp, Unroll};
        self.pragmas_before(token)
            .any(|pragma| matches!(pragma, Independent | NoVectorize | OpenMp(_) | Unroll(_)))
    }

    pub(super) fn coherence(&self, keyword: u32) -> Coherence {
        self.pragmas_before(keyword)
            .fold(Coherence::default(), |so_far, pragma| match pragma {
                PragmaKind::Coherence(asked) => *asked,
                _ => so_far,
            })
    }

    /// Takes note of the variables that the first clause of a `for` declares or assigns.
    pub(super) fn note_counters(&mut self, clause: &[Stmt]) {
        let unit = &self.check.unit;
        self.counters.extend(
            clause
                .iter()
                .filter_map(|&stmt| match unit.stmts[stmt].kind {
                    StmtKind::Declare(object) => Some(object),
                    StmtKind::Expression(expr)
                        if let ExprKind::Assign(place, _) = unit.kind(expr)
                            && let ExprKind::Object(object) = unit.kind(place) =>
                    {
                        Some(object)
                    }
                    _ => None,
                }),
        );
    }

    /// The hints of the loop just read, and the variables that they take to be each iteration's own.
    /// The counters of that loop, and of those within it, start at `first_counter`.
    pub(super) fn loop_hints(
        &self,
        keyword: u32,
        first_counter: usize,
    ) -> (SourceLoop, Vec<Object>) {
        let (mut hints, mut private) = (SourceLoop::default(), Vec::new());
        for pragma in self.pragmas_before(keyword) {
            match pragma {
                PragmaKind::Independent => hints.independent = true,
                PragmaKind::OpenMp(promise)
                    if let Some(variables) = self.private_variables(promise) =>
                {
                    hints.parallel |= promise.parallel;
                    hints.independent |= promise.simd;
                    private.extend(variables.iter().chain(&self.counters[first_counter..]));
                }
                PragmaKind::NoVectorize => hints.no_vectorize = true,
                PragmaKind::Unroll(count) => hints.unroll = Some(*count),
                _ => {}
            }
        }
        (hints, private)
    }

    /// `None` if the promise may rest on something that the compiler does not do.
    fn private_variables(&self, promise: &OpenMpLoop) -> Option<Vec<Object>> {
        let variable = |&name| match self.check.scopes.meaning(name)? {
            Meaning::Object(object) => Some(object),
            _ => None,
        };
        self.trusts_openmp
            .then(|| promise.private.iter().map(variable).collect())?
    }
}
