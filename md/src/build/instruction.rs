//! Instructions and riders: syntax, encoding, cost and meaning.

use connex_isa::{
    Field, Instruction, InstructionId, MAX_OPERANDS, Mode, Operand, OperandKind, Piece, Syntax,
};

use super::encoding::{RIDER_FIELD, field_named, holds};
use super::expression::Local;
use super::{Builder, FormatField, origin, overlap};
use crate::source::{Checked, Span};
use crate::tree::{Form, Node};

const CLAUSES: &[&str] = &["encode", "latency", "origin"];

/// A [`Syntax`] with the source of its operands.
pub struct Header<'a> {
    pub syntax: Syntax,
    pub scope: Vec<Local<'a>>,
    spans: Vec<Span>,
}

impl<'a> Builder<'a> {
    pub(super) fn instructions(&mut self) -> Checked<()> {
        let (instructions, headers) = self.variants("define_insn")?;
        let (riders, rider_headers) = self.variants("define_rider")?;
        overlap::check(&instructions, &headers)?;
        overlap::check(&riders, &rider_headers)?;
        for (rider, header) in riders.iter().zip(&rider_headers) {
            let fields = rider.operands().iter().map(|operand| operand.field.mask());
            if fields.fold(rider.mask, |all, bits| all | bits) & !self.machine.rider_mask != 0 {
                return Err(header
                    .span
                    .error("a rider must fit the `rider` field of a format"));
            }
        }
        for (id, header) in (0..).map(InstructionId).zip(headers) {
            self.mnemonics.entry(header.head).or_default().push(id);
        }
        self.machine.instructions = instructions;
        self.machine.riders = riders;
        Ok(())
    }

    /// The variants of a kind that are not removed, and the syntax that each was written with.
    fn variants(&self, kind: &str) -> Checked<(Vec<Instruction>, Vec<Form<'a>>)> {
        let (mut instructions, mut headers) = (Vec::new(), Vec::new());
        for definition in self.definitions.of(kind) {
            let (header, rest) = definition.form.shift("its syntax")?;
            let header = header.form()?;
            let instruction = self.instruction(header, rest)?;
            let unit = if instruction.uses_array() {
                Mode::Vector
            } else {
                Mode::Scalar
            };
            self.available(unit, header.span)?;
            if !self
                .definitions
                .withdraws(header.head, Some(unit), definition)
            {
                instructions.push(instruction);
                headers.push(header);
            }
        }
        Ok((instructions, headers))
    }

    fn instruction(&self, header: Form<'a>, body: Form<'a>) -> Checked<Instruction> {
        let (clauses, effects) = body.clauses_and_others(CLAUSES)?;
        let Header {
            syntax,
            scope,
            spans,
        } = self.header(header)?;
        let latency = clauses.optional("latency", |node| self.latency(node))?;
        let mut instruction = Instruction {
            name: header.head.to_owned(),
            syntax,
            mask: 0,
            bits: 0,
            takes_rider: false,
            latency: latency.unwrap_or(self.machine.latency),
            effects: self.effects(effects, &scope, CLAUSES)?,
            origin: origin(&clauses)?,
            doc: String::new(),
        };
        self.encode(&mut instruction, &spans, clauses.require("encode")?)?;
        instruction.doc = clauses.doc;
        Ok(instruction)
    }

    /// Reads `(MNEMONIC NAME:TYPE ...)`, where `(NAME:TYPE)` is written in parentheses.
    pub(super) fn header(&self, form: Form<'a>) -> Checked<Header<'a>> {
        if !form.head.starts_with(|c: char| c.is_ascii_alphabetic()) || form.head.contains('-') {
            return Err(form
                .span
                .error("a mnemonic is a letter, then letters, digits, `_` and `.`"));
        }
        let mut header = Header {
            syntax: Syntax {
                mnemonic: form.head.to_owned(),
                pieces: Vec::new(),
                operands: Vec::new(),
            },
            scope: Vec::new(),
            spans: Vec::new(),
        };
        for (position, node) in (0..).zip(form.arguments) {
            let operand = Piece::Operand(position);
            let (node, pieces): (_, &[_]) = match node.as_list() {
                Some([inner]) => (inner, &[Piece::Open, operand, Piece::Close]),
                _ if position == 0 => (node, &[operand]),
                _ => (node, &[Piece::Comma, operand]),
            };
            header.syntax.pieces.extend(pieces);
            self.add_operand(&mut header, node)?;
        }
        Ok(header)
    }

    fn add_operand(&self, header: &mut Header<'a>, node: &'a Node) -> Checked<()> {
        let (name, Some(kind)) = node.split_type() else {
            return node.expected("an operand with its type, as in `d:SI`");
        };
        let name = name.symbol()?;
        if header.scope.iter().any(|local| local.name == name) {
            return Err(node.span.error(format!("two operands are named `{name}`")));
        }
        if header.scope.len() == MAX_OPERANDS {
            return node.expected(&format!("at most {MAX_OPERANDS} operands"));
        }
        let operand = Operand {
            name: name.to_owned(),
            kind: self.operand_kind(kind)?,
            field: Field::default(),
        };
        header.scope.push(Local {
            name,
            mode: operand.mode(),
            in_register: operand.immediate().is_none(),
        });
        header.spans.push(node.span);
        header.syntax.operands.push(operand);
        Ok(())
    }

    /// Applies `(encode FORMAT (FIELD VALUE) ...)`. A value is a constant or an operand; any
    /// other operand goes to the field of its own name.
    fn encode(&self, instruction: &mut Instruction, spans: &[Span], clause: Form) -> Checked<()> {
        let (format, settings) = clause.shift("a format")?;
        let format = self.format_named(format)?;
        let mut used = 0;
        let mut claim = |field: &FormatField, span: Span| {
            if field.name == RIDER_FIELD || field.value.is_some() || used & field.field.mask() != 0
            {
                return Err(span.error(format!("the field `{}` is already filled", field.name)));
            }
            used |= field.field.mask();
            Ok(field.field.clone())
        };
        for setting in settings.arguments {
            let setting = setting.form()?;
            let field = claim(
                field_named(format, setting.head, setting.span)?,
                setting.span,
            )?;
            let value = setting.only()?;
            let mut operands = instruction.syntax.operands.iter_mut();
            match operands.find(|o| value.as_symbol() == Some(&o.name) && o.field.0.is_empty()) {
                Some(operand) => operand.field = field,
                None => instruction.fix(&field, self.field_value(&field, value)?),
            }
        }
        for (position, &span) in spans.iter().enumerate() {
            let operand = &mut instruction.syntax.operands[position];
            if operand.field.0.is_empty() {
                operand.field = claim(field_named(format, &operand.name, span)?, span)?;
            }
            self.settle_operand(operand, span)?;
            if let Some(code) = operand.immediate().filter(|i| i.min == i.max) {
                let (field, code) = (operand.field.clone(), code.min as u32);
                instruction.fix(&field, code);
            }
        }
        for field in format {
            instruction.takes_rider |= field.name == RIDER_FIELD;
            if let Some(value) = field.value {
                instruction.fix(&field.field, value);
            }
        }
        Ok(())
    }

    /// Checks that an operand fits its field, and finds the relocations that can fill it.
    fn settle_operand(&self, operand: &mut Operand, span: Span) -> Checked<()> {
        let field = &operand.field;
        let fits = match &mut operand.kind {
            OperandKind::Register { allowed, .. } => {
                let stored = field.extract(field.mask(), false) as u64;
                let mut numbers = allowed.iter().map(|register| u64::from(register.0));
                numbers.all(|number| number & !stored == 0)
            }
            OperandKind::Immediate(immediate) => {
                immediate.relocations = self.relocations_for(immediate, field);
                holds(field, immediate)
            }
        };
        if !fits {
            let message = format!("a field of {} bits cannot hold this operand", field.bits());
            return Err(span.error(message));
        }
        Ok(())
    }
}
