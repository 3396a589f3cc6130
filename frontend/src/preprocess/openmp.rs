//! OpenMP's loop directives, which are read as promises that iterations are independent.
//!
//! Nothing else of OpenMP is carried out. A promise that may rest on the rest is dropped, which is always
//! right: the loop is then judged like any other.

use super::PragmaKind;
use crate::name::{Name, Names};
use crate::token::{Kind, Token};

/// `omp parallel for`, `omp simd`, or both in one.
#[derive(Clone, PartialEq, Eq)]
pub struct OpenMpLoop {
    pub parallel: bool,
    pub simd: bool,
    /// The names in the clauses that give each thread a copy of a variable.
    pub private: Vec<Name>,
}

/// Reads what follows `omp`. Gives `None` for any other directive.
pub fn directive(mut tokens: &[Token], names: &Names) -> Option<PragmaKind> {
    let mut eat = |word: &[u8]| {
        let found = tokens
            .first()
            .is_some_and(|token| token.spelling(names) == word);
        if found {
            tokens = &tokens[1..];
        }
        found
    };
    let parallel = eat(b"parallel");
    let (is_loop, simd) = (eat(b"for"), eat(b"simd"));
    if parallel != is_loop || !parallel && !simd {
        return None;
    }
    let promise = |private| {
        PragmaKind::OpenMp(OpenMpLoop {
            parallel,
            simd,
            private,
        })
    };
    Some(private_names(tokens, names).map_or(PragmaKind::Done, promise))
}

/// Gives `None` if a clause weakens the promise, as `safelen`, `ordered` and `if` do, or is unknown.
fn private_names(mut tokens: &[Token], names: &Names) -> Option<Vec<Name>> {
    let mut private = Vec::new();
    while let [clause, rest @ ..] = tokens {
        let group;
        (group, tokens) = rest.split_at(group_length(rest)?);
        let variables = match clause.spelling(names) {
            b"private" | b"firstprivate" | b"lastprivate" | b"linear" => group,
            b"reduction" => &group[group.iter().position(|token| token.kind == Kind::Colon)?..],
            b"default" if matches!(group.get(1)?.spelling(names), b"shared" | b"none") => &[],
            b"num_threads" if group.get(1)?.spelling(names) == b"1" => return None,
            b"," | b"aligned" | b"collapse" | b"nontemporal" | b"num_threads" | b"order"
            | b"proc_bind" | b"schedule" | b"shared" | b"simdlen" => &[],
            _ => return None,
        };
        let variables = variables
            .iter()
            .filter(|token| token.kind == Kind::Identifier);
        private.extend(variables.map(|token| token.name));
    }
    Some(private)
}

/// How many tokens the parentheses at the start take, if there are any. `None` if they never close.
fn group_length(tokens: &[Token]) -> Option<usize> {
    if tokens
        .first()
        .is_none_or(|token| token.kind != Kind::LeftParen)
    {
        return Some(0);
    }
    let mut depth = 0;
    let close = tokens.iter().position(|token| {
        match token.kind {
            Kind::LeftParen => depth += 1,
            Kind::RightParen => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    close.map(|at| at + 1)
}
