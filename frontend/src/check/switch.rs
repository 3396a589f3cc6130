//! The cases of a `switch`, gathered as its body is read.

use super::Checker;
use crate::ast::{Case, Expr, Label, Region, Stmt, StmtKind, Switch};
use crate::diagnostic::Warning;
use crate::types::{Shape, Type};
use std::collections::BTreeMap;

pub struct OpenSwitch {
    ty: Type,
    region: Region,
    /// By their lowest value.
    cases: BTreeMap<i128, Case>,
    default: Option<Label>,
}

impl Checker<'_> {
    /// The promoted value that a `switch` tests, and its empty set of cases.
    pub fn open_switch(&mut self, expr: Expr) -> (Expr, OpenSwitch) {
        let mut value = self.promote(expr);
        if !self.unit.types.is_integer(self.ty(value)) && !self.is_erroneous(value) {
            value = self.invalid(
                self.span(value),
                format!(
                    "'switch' needs an integer, not {}",
                    self.quoted(self.ty(value))
                ),
            );
        }
        (
            value,
            OpenSwitch {
                ty: self.ty(value),
                region: self.function.region,
                cases: BTreeMap::new(),
                default: None,
            },
        )
    }

    /// A `case` with its lowest and highest value, or a `default`.
    pub fn case_label(&mut self, range: Option<[Expr; 2]>, token: u32) -> Stmt {
        let label = self.label_here(token);
        self.unit.labels[label].used = true;
        match self.function.switch.take() {
            None => self.error(
                token,
                format!("'{}' is not inside a switch", self.token_text(token)),
            ),
            Some(mut switch) => {
                self.check_jump(switch.region, self.function.region, token);
                let clash = match range {
                    Some(range) => self.add_case(&mut switch, range, label),
                    None => switch.default.replace(label),
                };
                if let Some(previous) = clash {
                    self.error(
                        token,
                        format!("duplicate '{}' in the switch", self.token_text(token)),
                    );
                    self.note(self.unit.labels[previous].token, "the previous one is here");
                }
                self.function.switch = Some(switch);
            }
        }
        self.statement(StmtKind::Label(label), token)
    }

    /// Returns the label of a case that it overlaps.
    fn add_case(
        &mut self,
        switch: &mut OpenSwitch,
        range: [Expr; 2],
        label: Label,
    ) -> Option<Label> {
        let mut bound = |expr| {
            let value = self.integer_constant(expr, "a case label")?;
            let types = &self.unit.types;
            Some(types.number(
                switch.ty,
                types.representation(switch.ty).wrap(value as u64),
            ))
        };
        let (low, high) = (bound(range[0])?, bound(range[1])?);
        if low > high {
            self.warn(
                Warning::Switch,
                self.span(range[0]),
                "the case's range is empty",
            );
            return None;
        }
        match switch.cases.range(..=high).next_back() {
            Some((_, earlier)) if earlier.high >= low => Some(earlier.label),
            _ => switch
                .cases
                .insert(low, Case { low, high, label })
                .and(None),
        }
    }

    pub fn close_switch(
        &mut self,
        open: OpenSwitch,
        value: Expr,
        body: Stmt,
        exit: Label,
        token: u32,
    ) -> Stmt {
        let mut exhaustive = false;
        if let (None, Shape::Enumeration(enumeration)) = (
            open.default,
            self.unit.types.spelled(self.unit.types.origin(open.ty)),
        ) {
            let is_handled = |value: i64| {
                open.cases
                    .range(..=i128::from(value))
                    .next_back()
                    .is_some_and(|(_, case)| case.high >= value.into())
            };
            let missed = self.unit.types.enumerations[enumeration]
                .values
                .iter()
                .filter(|(_, value)| !is_handled(*value));
            let missed: Vec<String> = missed
                .map(|(name, _)| format!("'{}'", self.names.text(*name)))
                .take(4)
                .collect();
            exhaustive = missed.is_empty();
            if !exhaustive {
                let more = if missed.len() > 3 { " and others" } else { "" };
                self.warn(
                    Warning::Switch,
                    self.span(value),
                    format!(
                        "the switch does not handle {}{more}",
                        missed[..missed.len().min(3)].join(", ")
                    ),
                );
            }
        }
        let switch = Switch {
            value,
            cases: open.cases.into_values().collect(),
            default: open.default,
            body,
            exit,
            exhaustive,
        };
        self.statement(StmtKind::Switch(Box::new(switch)), token)
    }
}
