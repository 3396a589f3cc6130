//! The function being defined: its labels, and the rules on where control may go.

use super::switch::OpenSwitch;
use super::{Checker, Purpose};
use crate::ast::*;
use crate::diagnostic::Warning;
use crate::name::Name;
use crate::types::Type;
use rustc_hash::FxHashMap;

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

    pub(super) fn check_jump(&mut self, mut from: Region, mut to: Region, token: u32) {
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
        let previous = std::mem::replace(&mut data.token, token);
        let defined = data.region.replace(self.function.region);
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
}
