//! What surrounds the instructions: the target, pipeline, memories, devices and interrupts.

use connex_isa::{
    Array, Device, DeviceKind, Fetch, INSTRUCTION_BYTES, Interrupt, Interrupts, Memory, Mode,
    Process, Target,
};

use super::Builder;
use super::parameters::identifier;
use crate::limits::MAX_CYCLES;
use crate::source::Checked;
use crate::tree::{Clauses, Form, Node};

const MAX_THREADS: u32 = 4;
/// What a cell can address, at four addresses a line.
const MAX_LINES: u32 = 1 << 14;
const MAX_QUEUE: u32 = 1024;

impl<'a> Builder<'a> {
    /// A number of cycles, which may be none.
    fn delay(&self, clauses: &Clauses, name: &str) -> Checked<u32> {
        self.bounded(clauses.value(name)?, 0..=MAX_CYCLES)
    }

    pub(super) fn latency(&self, node: &Node) -> Checked<u32> {
        self.bounded(node, 1..=MAX_CYCLES)
    }

    fn power_of_two(&self, node: &Node, min: u32, max: u32) -> Checked<u32> {
        match self.bounded(node, min..=max)? {
            value if value.is_power_of_two() => Ok(value),
            _ => node.expected("a power of two"),
        }
    }

    pub(super) fn alignment(&self, node: &Node) -> Checked<u32> {
        self.power_of_two(node, INSTRUCTION_BYTES, 1 << 16)
    }

    fn word_address(&self, node: &Node) -> Checked<u32> {
        match self.constant(node)? {
            address if address.is_multiple_of(INSTRUCTION_BYTES) => Ok(address),
            _ => node.expected(&format!("a multiple of {INSTRUCTION_BYTES}")),
        }
    }

    pub(super) fn target(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&[
            "elf_machine",
            "elf_flags",
            "code_origin",
            "port",
            "macros",
            "signed_char",
            "comments",
            "align_is_log2",
        ])?;
        let macros = clauses
            .all("macros")
            .iter()
            .map(|node| match node.as_form() {
                Some(form) => Ok((
                    identifier(&node.list()?[0])?.into(),
                    form.only()?.to_string(),
                )),
                None => Ok((identifier(node)?.into(), "1".into())),
            });
        let (first, others) = clauses.require("comments")?.shift("a string")?;
        let comments = [first].into_iter().chain(others.arguments);
        let comments = comments.map(|node| match node.text()? {
            "" => node.expected("what starts a comment"),
            text if !text.bytes().all(|b| b.is_ascii_punctuation()) => node.expected("punctuation"),
            text => Ok(text.to_owned()),
        });
        self.machine.target = Target {
            elf_machine: self.bounded(clauses.value("elf_machine")?, 0..=0xFFFF)? as u16,
            elf_flags: clauses
                .optional("elf_flags", |n| self.constant(n))?
                .unwrap_or(0),
            origin: self.word_address(clauses.value("code_origin")?)?,
            port: identifier(clauses.value("port")?)?.to_owned(),
            macros: macros.collect::<Checked<_>>()?,
            char_is_signed: clauses.flag("signed_char")?,
            comments: comments.collect::<Checked<_>>()?,
            align_is_log2: clauses.flag("align_is_log2")?,
        };
        Ok(())
    }

    pub(super) fn pipeline(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&["threads", "latency", "fetch"])?;
        self.machine.threads = self.bounded(clauses.value("threads")?, 1..=MAX_THREADS)?;
        self.machine.latency = self.latency(clauses.value("latency")?)?;
        if let Some(fetch) = clauses.get("fetch") {
            let fetch = fetch.clauses(&["block_bytes", "refill"])?;
            self.machine.fetch = Some(Fetch {
                block_bytes: self.alignment(fetch.value("block_bytes")?)?,
                refill: self.delay(&fetch, "refill")?,
            });
        }
        Ok(())
    }

    pub(super) fn memory(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&["base", "bytes", "misaligned"])?;
        let base = self.word_address(clauses.value("base")?)?;
        let size = clauses.value("bytes")?;
        self.bounded(size, INSTRUCTION_BYTES..=u32::MAX - base)?;
        let bytes = self.word_address(size)?;
        if !(base..base + bytes).contains(&self.machine.target.origin) {
            return Err(form
                .span
                .error("main memory does not hold the `code_origin`"));
        }
        self.machine.memory = Memory {
            base,
            bytes,
            misaligned: clauses.flag("misaligned")?,
        };
        Ok(())
    }

    pub(super) fn array(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&["cells", "lines", "shift_start", "shift_step"])?;
        self.machine.array = Some(Array {
            cells: self.power_of_two(clauses.value("cells")?, 16, 4096)?,
            lines: self.bounded(clauses.value("lines")?, 1..=MAX_LINES)?,
            shift_start: self.delay(&clauses, "shift_start")?,
            shift_step: self.delay(&clauses, "shift_step")?,
        });
        Ok(())
    }

    pub(super) fn device(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let (address, rest) = rest.shift("an address")?;
        let (kind, doc) = self.device_kind(name, rest)?;
        let base = self.word_address(address)?;
        let Memory {
            base: low, bytes, ..
        } = self.machine.memory;
        let devices = self.machine.devices.iter();
        let mut taken = devices
            .map(|d| (d.base, d.kind.bytes()))
            .chain([(low, bytes)]);
        let free = base
            .checked_add(kind.bytes())
            .is_some_and(|end| taken.all(|(start, bytes)| end <= start || start + bytes <= base));
        if !free {
            return address.expected("an address outside main memory and the other devices");
        }
        self.machine.devices.push(Device {
            name: name.text()?.to_owned(),
            base,
            kind,
            doc,
        });
        Ok(())
    }

    fn device_kind(&self, name: &Node, form: Form) -> Checked<(DeviceKind, String)> {
        Ok(match name.text()? {
            "serial" => (DeviceKind::Serial, form.clauses(&[])?.doc),
            "host" => (DeviceKind::Host, form.clauses(&[])?.doc),
            "timer" => {
                let clauses = form.clauses(&["period"])?;
                let period = self.bounded(clauses.value("period")?, 1..=u32::MAX)?;
                (DeviceKind::Timer { period }, clauses.doc)
            }
            "transfer" => {
                self.need_array(name.span)?;
                let clauses = form.clauses(&["start", "setup", "bus_bytes", "queue"])?;
                let kind = DeviceKind::Transfer {
                    start: self.delay(&clauses, "start")?,
                    setup: self.delay(&clauses, "setup")?,
                    bus_bytes: self.power_of_two(clauses.value("bus_bytes")?, 2, 8192)?,
                    queue: self.bounded(clauses.value("queue")?, 1..=MAX_QUEUE)?,
                };
                (kind, clauses.doc)
            }
            _ => return name.expected("one of: serial, transfer, timer, host"),
        })
    }

    pub(super) fn interrupts(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses =
            form.clauses(&["hardware", "software", "hardware_was_disabled", "latency"])?;
        let interrupt = |name| -> Checked<Interrupt> {
            let clauses = clauses
                .require(name)?
                .clauses(&["vector", "link", "enable"])?;
            Ok(Interrupt {
                vector: self.word_address(clauses.value("vector")?)?,
                link: self.register_in(clauses.value("link")?, Mode::Scalar)?,
                enable: self.scalar_state(clauses.value("enable")?)?,
            })
        };
        self.machine.interrupts = Some(Interrupts {
            hardware: interrupt("hardware")?,
            software: interrupt("software")?,
            hardware_was_disabled: self.scalar_state(clauses.value("hardware_was_disabled")?)?,
            latency: self.latency(clauses.value("latency")?)?,
        });
        Ok(())
    }

    pub(super) fn process(&mut self, form: Form<'a>) -> Checked<()> {
        let clauses = form.clauses(&["number", "arguments", "result", "stack_top"])?;
        let Memory { base, bytes, .. } = self.machine.memory;
        self.machine.process = Some(Process {
            number: self.register_in(clauses.value("number")?, Mode::Scalar)?,
            arguments: self
                .registers(clauses.require("arguments")?.arguments, Some(Mode::Scalar))?,
            result: self.register_in(clauses.value("result")?, Mode::Scalar)?,
            stack_top: self.bounded(clauses.value("stack_top")?, base..=base + bytes)?,
        });
        Ok(())
    }
}
