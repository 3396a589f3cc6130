//! Directives that stand for statements. Those that choose or repeat text are in the parent.

use super::grammar::Cursor;
use crate::assemble::{Assembler, datum_bytes};
use crate::object::MAX_BYTES;
use crate::{Binding, Expression, FrameRule, Label, SectionKind, Statement, SymbolKind};
use connex_ir::Location;
use connex_isa::Identity;

/// The alignment of a `.comm` or `.lcomm` that states none.
const COMMON_ALIGNMENT: u32 = 8;

/// The operand of `.machine`.
pub(super) fn machine_record(cursor: &mut Cursor) -> Result<Identity, String> {
    cursor
        .text()?
        .parse::<Identity>()
        .map_err(|cause| cause.to_string())
}

impl Assembler<'_> {
    pub(super) fn directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<(), String> {
        let statement = match name {
            ".byte" => return self.values(1, cursor),
            ".short" | ".half" | ".hword" | ".2byte" => return self.values(2, cursor),
            ".word" | ".long" | ".int" | ".4byte" => return self.values(4, cursor),
            ".quad" | ".dword" | ".8byte" => return self.values(8, cursor),
            ".ascii" => return self.literals(cursor, |cursor| cursor.string()),
            ".asciz" | ".string" => {
                return self.literals(cursor, |cursor| Ok([cursor.string()?, vec![0]].concat()));
            }
            ".float" => {
                return self.literals(cursor, |it| Ok(it.real::<f32>()?.to_le_bytes().into()));
            }
            ".double" => {
                return self.literals(cursor, |it| Ok(it.real::<f64>()?.to_le_bytes().into()));
            }
            ".globl" | ".global" => return self.bindings(Binding::Global, cursor),
            ".weak" => return self.bindings(Binding::Weak, cursor),
            ".local" => return self.bindings(Binding::Local, cursor),
            ".text" | ".data" | ".rodata" | ".bss" => Statement::section(name),
            ".section" => self.section(cursor)?,
            ".pushsection" | ".popsection" | ".previous" => {
                return self.section_stack(name, cursor);
            }
            ".org" => Statement::Origin(self.narrow(cursor)?),
            ".align" | ".balign" | ".p2align" => self.alignment(name, cursor)?,
            ".skip" | ".space" | ".zero" => Statement::Fill {
                count: self.narrow(cursor)?,
                byte: datum_bytes(self.optional(cursor)?.unwrap_or(0), 1)?[0],
            },
            ".fill" => self.pattern(cursor)?,
            ".incbin" => Statement::Bytes(self.read_file(&cursor.text()?, MAX_BYTES as usize)?.1),
            ".equ" | ".set" | ".size" | ".type" | ".comm" | ".lcomm" => {
                return self.symbol_directive(name, cursor);
            }
            ".file" if cursor.rest.starts_with('"') => return cursor.string().map(drop),
            ".file" => Statement::File(self.narrow(cursor)?, cursor.text()?.into()),
            ".loc" => return self.location(cursor),
            ".machine" => return self.check_machine(&machine_record(cursor)?),
            ".error" => return Err(cursor.text()?.escape_debug().to_string()),
            ".ident" | ".option" | ".attribute" | ".hidden" | ".extern" => {
                cursor.rest = "";
                return Ok(());
            }
            _ => Statement::Frame(self.frame_rule(name, cursor)?),
        };
        self.statement(&statement)
    }

    /// An expression that the lines above decide.
    pub(super) fn number(&mut self, cursor: &mut Cursor) -> Result<i64, String> {
        let expression = cursor.expression(self.machine)?;
        self.absolute(&expression)
            .ok_or_else(|| "this must be a number, defined before this line".into())
    }

    /// The same, if it fits a `T`.
    pub(super) fn narrow<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor) -> Result<T, String> {
        let number = self.number(cursor)?;
        T::try_from(number).map_err(|_| format!("the value {number} is out of range here"))
    }

    /// The next operand, unless it is left out.
    fn optional<T: TryFrom<i64>>(&mut self, cursor: &mut Cursor) -> Result<Option<T>, String> {
        let given = cursor.more() && !cursor.rest.starts_with(',');
        given.then(|| self.narrow(cursor)).transpose()
    }

    fn each(
        &mut self,
        cursor: &mut Cursor,
        read: impl Fn(&mut Cursor) -> Result<Statement, String>,
    ) -> Result<(), String> {
        loop {
            self.statement(&read(cursor)?)?;
            if !cursor.more() {
                return Ok(());
            }
        }
    }

    fn literals(
        &mut self,
        cursor: &mut Cursor,
        read: fn(&mut Cursor) -> Result<Vec<u8>, String>,
    ) -> Result<(), String> {
        self.each(cursor, |cursor| read(cursor).map(Statement::Bytes))
    }

    fn values(&mut self, size: u8, cursor: &mut Cursor) -> Result<(), String> {
        let machine = self.machine;
        self.each(cursor, |cursor| {
            Ok(Statement::Value(
                size,
                Box::new(cursor.expression(machine)?),
            ))
        })
    }

    fn bindings(&mut self, binding: Binding, cursor: &mut Cursor) -> Result<(), String> {
        self.each(cursor, |cursor| {
            Ok(Statement::Binding(cursor.symbol()?, binding))
        })
    }

    fn section_stack(&mut self, name: &str, cursor: &mut Cursor) -> Result<(), String> {
        let now = (self.current, self.previous);
        (self.current, self.previous) = match name {
            ".previous" => (self.previous, self.current),
            ".popsection" => self
                .text
                .sections
                .pop()
                .ok_or("`.popsection` has no `.pushsection`")?,
            _ => {
                self.text.sections.push(now);
                return self.statement(&self.section(cursor)?);
            }
        };
        Ok(())
    }

    fn alignment(&mut self, name: &str, cursor: &mut Cursor) -> Result<Statement, String> {
        let mut bytes: u32 = self.narrow(cursor)?;
        if name == ".p2align" || name == ".align" && self.machine.target.align_is_log2 {
            bytes = 1u32
                .checked_shl(bytes)
                .ok_or_else(|| format!("an alignment of 2 to the {bytes} is too large"))?;
        }
        if self
            .optional(cursor)?
            .is_some_and(|filling: i64| filling != 0)
        {
            return Err("padding is always zeros, or idle instructions in code".into());
        }
        let most = self.optional(cursor)?.unwrap_or(u32::MAX);
        Ok(Statement::Align { bytes, most })
    }

    /// `.fill count, size, value`
    fn pattern(&mut self, cursor: &mut Cursor) -> Result<Statement, String> {
        let count: u32 = self.narrow(cursor)?;
        let size: u8 = self.optional(cursor)?.unwrap_or(1);
        let value = self.optional(cursor)?.unwrap_or(0);
        if size > 8 || count.saturating_mul(size.into()) > MAX_BYTES {
            return Err("`.fill` makes at most 512 MiB, in items of at most 8 bytes".into());
        }
        let item = &datum_bytes(value, size.max(1))?[..size.into()];
        Ok(Statement::Bytes(item.repeat(count as usize)))
    }

    fn symbol_directive(&mut self, name: &str, cursor: &mut Cursor) -> Result<(), String> {
        let label = cursor.symbol()?;
        cursor.eat(',');
        let statement = match name {
            ".equ" | ".set" => Statement::Equate(label, Box::new(cursor.expression(self.machine)?)),
            ".size" => Statement::Size(label, Box::new(cursor.expression(self.machine)?)),
            ".type" => match cursor.word().trim_start_matches(['@', '%']) {
                "function" => Statement::Kind(label, SymbolKind::Function),
                "object" => Statement::Kind(label, SymbolKind::Variable),
                "notype" => Statement::Kind(label, SymbolKind::Label),
                _ => return Err("a symbol's type is `@function`, `@object` or `@notype`".into()),
            },
            _ => {
                let size = self.narrow(cursor)?;
                let alignment = self.optional(cursor)?.unwrap_or(COMMON_ALIGNMENT);
                if name == ".lcomm" || self.symbols.entry(&label).binding == Some(Binding::Local) {
                    return self.private_zeros(label, size, alignment);
                }
                Statement::Common {
                    label,
                    size,
                    alignment,
                }
            }
        };
        self.statement(&statement)
    }

    /// Reserves room in `.bss`, and stays in the current section.
    fn private_zeros(&mut self, label: Label, size: u32, alignment: u32) -> Result<(), String> {
        let outer = (self.current, self.previous);
        let block = [
            Statement::section(".bss"),
            Statement::align(alignment),
            Statement::Label(label.clone()),
            Statement::Size(label, Box::new(Expression::Number(size.into()))),
            Statement::zeros(size),
        ];
        let result = block.iter().try_for_each(|each| self.statement(each));
        (self.current, self.previous) = outer;
        result
    }

    /// `.loc file line column`, or with `prologue_end` after them or alone.
    fn location(&mut self, cursor: &mut Cursor) -> Result<(), String> {
        let numeric = |cursor: &Cursor| cursor.rest.starts_with(|c: char| c.is_ascii_digit());
        if numeric(cursor) {
            let (file, line) = (self.narrow(cursor)?, self.narrow(cursor)?);
            let column = if numeric(cursor) {
                self.narrow(cursor)?
            } else {
                0
            };
            self.statement(&Statement::Location(Location { file, line, column }))?;
        }
        if std::mem::take(&mut cursor.rest).contains("prologue_end") {
            self.statement(&Statement::PrologueEnd)?;
        }
        Ok(())
    }

    fn frame_rule(&mut self, name: &str, cursor: &mut Cursor) -> Result<FrameRule, String> {
        let with_offset = match name {
            ".cfi_startproc" => return Ok(FrameRule::Start),
            ".cfi_endproc" => return Ok(FrameRule::End),
            ".cfi_remember_state" => return Ok(FrameRule::Remember),
            ".cfi_restore_state" => return Ok(FrameRule::Recall),
            ".cfi_restore" => return cursor.register(self.machine).map(FrameRule::Restored),
            ".cfi_def_cfa_offset" => {
                return Ok(FrameRule::Address(
                    self.machine.convention.stack_pointer,
                    self.narrow(cursor)?,
                ));
            }
            ".cfi_def_cfa" => FrameRule::Address,
            ".cfi_offset" => FrameRule::Saved,
            ".cfi_lowered" => FrameRule::Lowered,
            _ => return Err(format!("unknown directive `{name}`")),
        };
        let register = cursor.register(self.machine)?;
        cursor.eat(',');
        Ok(with_offset(register, self.narrow(cursor)?))
    }

    fn check_machine(&self, record: &Identity) -> Result<(), String> {
        crate::object::check_record(record, self.machine)
            .map_err(|cause| format!("this file {cause}"))
    }

    /// `.section name, "flags", @type`
    fn section(&self, cursor: &mut Cursor) -> Result<Statement, String> {
        let name = match cursor.rest.starts_with('"') {
            true => cursor.text()?,
            false => cursor.word().into(),
        };
        if name.is_empty() || name.contains('\0') {
            return Err(cursor.expected("a section's name"));
        }
        if !cursor.more() {
            let kind = self.kind_called(&name);
            return Ok(Statement::Section(name.into(), kind));
        }
        let flags = cursor.string()?;
        let has = |flag| flags.contains(&flag);
        let kind = match std::mem::take(&mut cursor.rest).contains("nobits") {
            _ if SectionKind::of_name(&name) == SectionKind::Local => SectionKind::Local,
            true if has(b'a') => SectionKind::Zero,
            true => SectionKind::Local,
            false if has(b'x') => SectionKind::Code,
            false if has(b'w') => SectionKind::Data,
            false if has(b'a') => SectionKind::ReadOnly,
            false => SectionKind::Metadata,
        };
        Ok(Statement::Section(name.into(), kind))
    }
}
