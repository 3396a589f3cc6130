//! The function being defined: its labels, and the rules on where control may go.

use super::{Checker, Purpose};
use crate::ast::*;
use crate::diagnostic::Warning;
use crate::name::Name;
use crate::types::{Shape, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub struct Function {
    /// `None` outside any function.
    pub object: Option<Object>,
    pub region: Region,
    pub reads_inactive_cells: bool,
    /// Where `break` and `continue` go.
    pub exit: Option<Label>,
    pub next: Option<Label>,
    pub switch: Option<OpenSwitch>,
    /// The last token, so far, that control can reach from later text.
    pub last_entry: u32,
    pub labels: FxHashMap<Name, Label>,
    first_label: u32,
    addressed_labels: Vec<Label>,
    /// The token of a computed `goto`.
    computed_jump: Option<u32>,
    /// Each jump's target, origin and token.
    jumps: Vec<(Label, Region, u32)>,
}

impl Default for Function {
    fn default() -> Function {
        Function {
            object: None,
            region: Region::OUTERMOST,
            reads_inactive_cells: false,
            exit: None,
            next: None,
            switch: None,
            last_entry: 0,
            labels: FxHashMap::default(),
            first_label: 0,
            addressed_labels: Vec::new(),
            computed_jump: None,
            jumps: Vec::new(),
        }
    }
}

impl Function {
    /// Whether control has only moved forward through the text since `token`.
    pub fn is_straight_since(&self, token: u32) -> bool {
        self.last_entry <= token
    }
}

pub struct OpenSwitch {
    ty: Type,
    region: Region,
    /// By their lowest value.
    cases: BTreeMap<i128, Case>,
    default: Option<Label>,
}

impl Checker<'_> {
    pub fn begin_function(&mut self, object: Object) {
        self.function = Function {
            object: Some(object),
            first_label: self.unit.labels.len() as u32,
            ..Function::default()
        };
    }

    pub fn end_function(
        &mut self,
        parameters: Vec<(Object, Type)>,
        block: Stmt,
        closing_brace: u32,
    ) {
        let mut function = std::mem::take(&mut self.function);
        self.check_labels(function.first_label);
        function.addressed_labels.sort();
        function.addressed_labels.dedup();
        if let Some(token) = function.computed_jump {
            let targets = function.addressed_labels.iter();
            function.jumps.extend(
                targets
                    .map(|&label| (label, Region::OUTERMOST, token))
                    .filter(|&(label, ..)| self.is_sealed(label)),
            );
        }
        for (label, from, token) in function.jumps {
            if let Some(to) = self.unit.labels[label].region {
                self.check_jump(from, to, token);
            }
        }
        let body = Body {
            parameters,
            block,
            closing_brace,
            addressed_labels: function.addressed_labels,
            reads_inactive_cells: function.reads_inactive_cells,
        };
        if let Some(object) = function.object {
            self.unit.objects[object].definition = Definition::Function(Box::new(body));
        }
    }

    /// Whether a label lies where no computed jump may go, wherever that comes from.
    fn is_sealed(&self, label: Label) -> bool {
        let region = self.unit.labels[label].region.unwrap_or(Region::OUTERMOST);
        self.unit
            .regions_between(region, Region::OUTERMOST)
            .any(|region| {
                matches!(
                    region.kind,
                    RegionKind::Where | RegionKind::StatementExpression
                )
            })
    }

    fn check_labels(&mut self, first: u32) {
        for label in (first..self.unit.labels.len() as u32).map(Label) {
            let data = &self.unit.labels[label];
            let (token, name) = (data.token, self.names.text(data.name));
            match (data.region, data.used) {
                _ if name.is_empty() => {}
                (None, true) => self.error(token, format!("use of undeclared label '{name}'")),
                (_, false) => self.warn(
                    Warning::UnusedLabel,
                    token,
                    format!("unused label '{name}'"),
                ),
                _ => {}
            }
        }
    }

    pub fn enter_region(&mut self, kind: RegionKind, token: u32) {
        self.function.region = self.unit.regions.push(RegionData {
            parent: self.function.region,
            kind,
            token,
        });
    }

    fn check_jump(&mut self, mut from: Region, mut to: Region, token: u32) {
        while from != to {
            let RegionData {
                parent,
                kind,
                token: start,
            } = self.unit.regions[from.max(to)];
            let obstacle = match kind {
                RegionKind::Where if from > to => "out of a 'where'",
                _ if from > to => {
                    from = parent;
                    continue;
                }
                RegionKind::Where => "into a 'where'",
                RegionKind::StatementExpression => "into a statement expression",
                RegionKind::Array(_) => "into the scope of a variable-length array",
                RegionKind::Cleanup(_) => "into the scope of a variable with a cleanup",
                RegionKind::Function => {
                    to = parent;
                    continue;
                }
            };
            self.error(token, format!("cannot jump {obstacle}"));
            return self.note(start, "it starts here");
        }
    }

    /// A label that is not defined yet.
    pub fn add_label(&mut self, name: Name, token: u32) -> Label {
        self.unit.labels.push(LabelData {
            name,
            token,
            region: None,
            used: false,
        })
    }

    /// An unnamed label, defined in the current region.
    pub fn label_here(&mut self, token: u32) -> Label {
        let label = self.add_label(Name::NONE, token);
        self.unit.labels[label].region = Some(self.function.region);
        label
    }

    pub fn named_label(&mut self, token: u32) -> Label {
        let name = self.tokens[token as usize].name;
        self.function.labels.get(&name).copied().unwrap_or_else(|| {
            let label = self.add_label(name, token);
            self.function.labels.insert(name, label);
            label
        })
    }

    pub fn define_label(&mut self, token: u32) -> Stmt {
        let label = self.named_label(token);
        let data = &mut self.unit.labels[label];
        let (previous, defined) = (
            std::mem::replace(&mut data.token, token),
            data.region.replace(self.function.region),
        );
        if defined.is_some() {
            self.redeclared(token, previous, "redefinition of label");
        }
        self.function.last_entry = token;
        self.statement(StmtKind::Label(label), token)
    }

    /// `&&label`, where the label is the last token of `span`.
    pub fn label_address(&mut self, span: Span) -> Expr {
        if self.function.object.is_none() {
            return self.invalid(
                span,
                "a label's address can be taken only inside its function",
            );
        }
        let label = self.named_label(span.last);
        self.unit.labels[label].used = true;
        self.function.addressed_labels.push(label);
        self.constant(label.address(), Type::VOID_POINTER, span)
    }

    pub fn jump(&mut self, label: Label, token: u32) -> Stmt {
        let region = self.function.region;
        self.unit.labels[label].used = true;
        self.function.jumps.push((label, region, token));
        self.statement(StmtKind::Goto(label, region), token)
    }

    pub fn computed_jump(&mut self, target: Expr, token: u32) -> Stmt {
        let to_any = self
            .unit
            .types
            .pointer_to(Type::VOID.with(crate::types::CONST));
        let target = self.assigned(target, to_any, Purpose::Argument);
        self.check_jump(self.function.region, Region::OUTERMOST, token);
        self.function.computed_jump = Some(token);
        self.statement(StmtKind::ComputedGoto(target), token)
    }

    pub fn return_statement(&mut self, value: Option<Expr>, token: u32) -> Stmt {
        let Some(function) = self.function.object else {
            return self.statement(StmtKind::Return(None, Region::OUTERMOST), token);
        };
        let result = self
            .unit
            .types
            .signature(self.unit.objects[function].ty)
            .map_or(Type::ERROR, |signature| signature.result);
        let value = match (value, self.unit.types.is_void(result)) {
            (Some(value), false) => {
                let value = self.assigned(value, result, Purpose::Return);
                self.lint_returned_address(value);
                Some(value)
            }
            (Some(value), true) => {
                if !self.unit.types.is_void(self.ty(value)) && !self.is_erroneous(value) {
                    self.warn(
                        Warning::ReturnType,
                        self.span(value),
                        format!(
                            "void function '{}' should not return a value",
                            self.name_of(function)
                        ),
                    );
                }
                Some(self.cast(value, Type::VOID, self.span(value)))
            }
            (None, is_void) => {
                if !is_void {
                    self.warn(
                        Warning::ReturnType,
                        token,
                        format!(
                            "function '{}' should return a value",
                            self.name_of(function)
                        ),
                    );
                }
                None
            }
        };
        self.check_jump(self.function.region, Region::OUTERMOST, token);
        self.statement(StmtKind::Return(value, self.function.region), token)
    }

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
