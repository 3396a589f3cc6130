//! Register banks, other state, and the calling convention.

use connex_isa::{
    Convention, Expr, ExprKind, Mode, Register, RegisterInfo, State, StateId, StateKind,
};

use super::Builder;
use super::parameters::identifier;
use crate::definitions::mode;
use crate::source::{Checked, Span};
use crate::tree::{Clauses, Form, Node};

const MAX_REGISTERS: usize = 64;
const MAX_STATES: usize = 64;

/// Whether the registers of a role belong in one of the lists of saved registers.
#[derive(Clone, Copy)]
enum Membership {
    Required,
    Forbidden,
}

impl<'a> Builder<'a> {
    pub(super) fn bank(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a mode")?;
        let mode = self.available(mode(name)?, name.span)?;
        let clauses = rest.clauses(&["registers", "zero"])?;
        for entry in clauses.require("registers")?.arguments {
            let names = entry.as_list().unwrap_or(std::slice::from_ref(entry));
            let number = self.machine.registers.len();
            if number == MAX_REGISTERS {
                return entry.expected(&format!("at most {MAX_REGISTERS} registers"));
            }
            let mut spellings = Vec::new();
            for name in names {
                let kind = ExprKind::Register(Register(number as u8));
                self.declare(name, Expr { mode, kind })?;
                spellings.push(identifier(name)?.to_owned());
            }
            if spellings.is_empty() {
                return entry.expected("a register's names");
            }
            self.machine.registers.push(RegisterInfo {
                name: spellings.remove(0),
                aliases: spellings,
                mode,
                zero: false,
                dwarf: number as u16,
            });
        }
        if let Some(zero) = clauses.optional("zero", |n| self.register_in(n, Mode::Scalar))? {
            self.machine.registers[usize::from(zero.0)].zero = true;
        }
        Ok(())
    }

    pub(super) fn state(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let (kind, rest) = rest.shift("a mode or `flag`")?;
        let kinds = [StateKind::Scalar, StateKind::Vector, StateKind::Flag];
        let kind = kind.keyword(&kinds, StateKind::name)?;
        let clauses = rest.clauses(&["reset"])?;
        let number = self.machine.states.len();
        if number == MAX_STATES {
            return name.expected(&format!("at most {MAX_STATES} states"));
        }
        let meaning = Expr {
            mode: self.available(kind.mode(), name.span)?,
            kind: ExprKind::State(StateId(number as u8)),
        };
        self.declare(name, meaning)?;
        let most = if kind == StateKind::Flag {
            1
        } else {
            kind.mode().wrap(u32::MAX)
        };
        self.machine.states.push(State {
            name: name.text()?.to_owned(),
            kind,
            reset: clauses
                .optional("reset", |n| self.bounded(n, 0..=most))?
                .unwrap_or(0),
            doc: clauses.doc,
        });
        Ok(())
    }

    pub(super) fn convention(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&[
            "arguments",
            "results",
            "vector_arguments",
            "vector_results",
            "caller_saved",
            "callee_saved",
            "link",
            "stack_pointer",
            "frame_pointer",
            "vector_stack_pointer",
            "stack_alignment",
        ])?;
        let scalar = |name| self.register_in(clauses.value(name)?, Mode::Scalar);
        let list = |name, mode| self.registers(clauses.all(name), mode);
        let has_array = self.machine.array.is_some();
        let convention = Convention {
            arguments: list("arguments", Some(Mode::Scalar))?,
            results: list("results", Some(Mode::Scalar))?,
            vector_arguments: list("vector_arguments", Some(Mode::Vector))?,
            vector_results: list("vector_results", Some(Mode::Vector))?,
            caller_saved: list("caller_saved", None)?,
            callee_saved: list("callee_saved", None)?,
            link: scalar("link")?,
            stack_pointer: scalar("stack_pointer")?,
            frame_pointer: scalar("frame_pointer")?,
            vector_stack_pointer: has_array
                .then(|| scalar("vector_stack_pointer"))
                .transpose()?,
            stack_alignment: self.alignment(clauses.value("stack_alignment")?)?,
        };
        self.machine.convention = convention;
        self.check_roles(&clauses, form.span)
    }

    /// Refuses a convention that no compiler could follow.
    fn check_roles(&self, clauses: &Clauses, span: Span) -> Checked<()> {
        let convention = &self.machine.convention;
        if convention.results.len() != 2 {
            return Err(span.error("`results` must name two registers: the low and the high word"));
        }
        if self.machine.array.is_some() && convention.vector_results.is_empty() {
            return Err(span.error("a machine with an array needs `vector_results`"));
        }
        let by_caller = ("caller_saved", &convention.caller_saved);
        let by_callee = ("callee_saved", &convention.callee_saved);
        let rules = [
            ("arguments", Membership::Required, by_caller),
            ("results", Membership::Required, by_caller),
            ("vector_arguments", Membership::Required, by_caller),
            ("vector_results", Membership::Required, by_caller),
            ("link", Membership::Required, by_caller),
            ("callee_saved", Membership::Forbidden, by_caller),
            ("frame_pointer", Membership::Required, by_callee),
            ("stack_pointer", Membership::Forbidden, by_caller),
            ("stack_pointer", Membership::Forbidden, by_callee),
            ("vector_stack_pointer", Membership::Forbidden, by_caller),
            ("vector_stack_pointer", Membership::Forbidden, by_callee),
        ];
        for (role, membership, (list, members)) in rules {
            for node in clauses.all(role) {
                let must = match (membership, members.contains(&self.register(node)?)) {
                    (Membership::Required, false) => "must",
                    (Membership::Forbidden, true) => "cannot",
                    _ => continue,
                };
                let message = format!("a register in `{role}` {must} be in `{list}`");
                return Err(node.span.error(message));
            }
        }
        Ok(())
    }

    pub(super) fn register(&self, node: &Node) -> Checked<Register> {
        let name = node.symbol()?;
        match self.names.get(name).map(|meaning| &meaning.kind) {
            Some(&ExprKind::Register(register)) => Ok(register),
            _ => {
                let known = self.machine.registers.iter().map(|info| &*info.name);
                Err(node.span.unknown("register", name, known))
            }
        }
    }

    pub(super) fn register_in(&self, node: &Node, mode: Mode) -> Checked<Register> {
        match self.register(node)? {
            register if self.machine[register].mode == mode => Ok(register),
            _ => node.expected(&format!("a register of the {} bank", mode.name())),
        }
    }

    /// Distinct registers, of one bank if `mode` is given.
    pub(super) fn registers(&self, nodes: &[Node], mode: Option<Mode>) -> Checked<Vec<Register>> {
        let mut registers = Vec::with_capacity(nodes.len());
        for node in nodes {
            let register =
                mode.map_or_else(|| self.register(node), |m| self.register_in(node, m))?;
            if registers.contains(&register) {
                return Err(node.span.error("this register is listed twice"));
            }
            registers.push(register);
        }
        Ok(registers)
    }

    pub(super) fn scalar_state(&self, node: &Node) -> Checked<StateId> {
        match self.names.get(node.symbol()?) {
            Some(&Expr {
                mode: Mode::Scalar,
                kind: ExprKind::State(state),
            }) => Ok(state),
            _ => node.expected("the name of a scalar state"),
        }
    }
}
