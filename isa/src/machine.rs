//! The machine as a whole, and finding its parts by name.

use std::ops;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::encoding::Decoder;
use crate::operator::named;
use crate::{
    Alias, Array, Convention, Device, Expansion, Fetch, Identity, Instruction, InstructionId,
    Interrupts, Memory, Mode, Process, Register, RegisterInfo, RegisterSet, Relocation,
    RelocationId, RiderId, State, StateId, Target,
};

/// A checked description. Index it with any of its ids: `machine[instruction]`.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub identity: Identity,
    pub doc: String,
    pub notes: Vec<Note>,
    pub parameters: Vec<Parameter>,
    pub target: Target,
    /// 1 to 4.
    pub threads: u32,
    /// The latency of an instruction that states none. A run lasts until the issue of its last
    /// instruction plus this.
    pub latency: u32,
    pub fetch: Option<Fetch>,
    pub memory: Memory,
    pub array: Option<Array>,
    pub devices: Vec<Device>,
    pub interrupts: Option<Interrupts>,
    pub process: Option<Process>,
    pub registers: Vec<RegisterInfo>,
    pub states: Vec<State>,
    pub convention: Convention,
    pub relocations: Vec<Relocation>,
    pub instructions: Vec<Instruction>,
    /// The bits of a word that hold its rider, if it takes one. All zeros there means none.
    pub rider_mask: u32,
    pub riders: Vec<Instruction>,
    pub aliases: Vec<Alias>,
    pub expansions: Vec<Expansion>,
    pub index: Index,
}

/// A number of the machine that `--set` can change.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub value: i64,
    pub default: i64,
    pub min: i64,
    pub max: i64,
    pub power_of_two: bool,
    pub doc: String,
    pub origin: Option<Origin>,
}

named! {
    /// Where a fact about a machine comes from.
    Origin {
        Paper = "paper",
        Emulator = "emulator",
        Assumed = "assumed",
    }
}

/// A paragraph for the manual.
#[derive(Clone, Debug)]
pub struct Note {
    pub title: String,
    pub text: String,
    pub origin: Option<Origin>,
}

/// One meaning of a mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spelling {
    Instruction(InstructionId),
    /// A place in [`Machine::aliases`].
    Alias(usize),
    Rider(RiderId),
}

/// Look-up tables, each built on first use.
#[derive(Clone, Debug, Default)]
pub struct Index {
    spellings: OnceLock<FxHashMap<String, Vec<Spelling>>>,
    registers: OnceLock<FxHashMap<String, Register>>,
    pub(crate) decoder: OnceLock<Decoder>,
}

impl Machine {
    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// The value of a parameter.
    pub fn parameter(&self, name: &str) -> Option<i64> {
        let mut parameters = self.parameters.iter();
        parameters.find(|p| p.name == name).map(|p| p.value)
    }

    /// Every instruction with its id.
    pub fn each_instruction(&self) -> impl Iterator<Item = (InstructionId, &Instruction)> {
        (0..).map(InstructionId).zip(&self.instructions)
    }

    /// Every rider with its id.
    pub fn each_rider(&self) -> impl Iterator<Item = (RiderId, &Instruction)> {
        (0..).map(RiderId).zip(&self.riders)
    }

    /// Every register with its number.
    pub fn each_register(&self) -> impl Iterator<Item = (Register, &RegisterInfo)> {
        (0..).map(Register).zip(&self.registers)
    }

    /// The registers of a mode. Their numbers are consecutive.
    pub fn bank(&self, mode: Mode) -> RegisterSet {
        let members = self.each_register().filter(|(_, info)| info.mode == mode);
        members.map(|(register, _)| register).collect()
    }

    /// The scalar register that always reads 0.
    pub fn zero_register(&self) -> Option<Register> {
        let mut registers = self.each_register();
        registers.find_map(|(register, info)| info.zero.then_some(register))
    }

    /// The register with this name or alias, in any case.
    pub fn register_named(&self, name: &str) -> Option<Register> {
        let table = self.index.registers.get_or_init(|| {
            let names = self.each_register().flat_map(|(register, info)| {
                let names = info.aliases.iter().chain([&info.name]);
                names.map(move |name| (name.to_ascii_lowercase(), register))
            });
            names.collect()
        });
        ignoring_case(table, name).copied()
    }

    /// What a mnemonic, in any case, can mean: instructions, then aliases, then riders, each in
    /// the description's order. The first whose operands fit is meant.
    pub fn spellings(&self, mnemonic: &str) -> &[Spelling] {
        let table = self.index.spellings.get_or_init(|| {
            let instructions = self.each_instruction();
            let instructions = instructions.map(|(id, i)| (&i.syntax, Spelling::Instruction(id)));
            let aliases = self.aliases.iter().enumerate();
            let aliases = aliases.map(|(place, alias)| (&alias.syntax, Spelling::Alias(place)));
            let riders = self
                .each_rider()
                .map(|(id, r)| (&r.syntax, Spelling::Rider(id)));
            let mut table = FxHashMap::<_, Vec<_>>::default();
            for (syntax, spelling) in instructions.chain(aliases).chain(riders) {
                let mnemonic = syntax.mnemonic.to_ascii_lowercase();
                table.entry(mnemonic).or_default().push(spelling);
            }
            table
        });
        ignoring_case(table, mnemonic).map_or(&[], Vec::as_slice)
    }

    /// The relocation for a datum of `bytes` bytes.
    pub fn data_relocation(&self, bytes: u32) -> Option<RelocationId> {
        self.find_relocation(|relocation| relocation.data_bytes == Some(bytes))
    }

    /// The relocation with this ELF number.
    pub fn relocation_numbered(&self, number: u32) -> Option<RelocationId> {
        self.find_relocation(|relocation| relocation.elf_number == number)
    }

    fn find_relocation(&self, test: impl Fn(&Relocation) -> bool) -> Option<RelocationId> {
        let place = self.relocations.iter().position(test)?;
        Some(RelocationId(place as u8))
    }
}

/// Looks `name` up in a table of lower-case keys, without allocating if it is short.
fn ignoring_case<'a, T>(table: &'a FxHashMap<String, T>, name: &str) -> Option<&'a T> {
    let mut buffer = [0; 32];
    let Some(lower) = buffer.get_mut(..name.len()) else {
        return table.get(&name.to_ascii_lowercase());
    };
    lower.copy_from_slice(name.as_bytes());
    lower.make_ascii_lowercase();
    table.get(str::from_utf8(lower).ok()?)
}

macro_rules! index_by {
    ($($id:ty => $list:ident: $item:ty,)*) => {$(
        impl ops::Index<$id> for Machine {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[usize::from(id.0)]
            }
        }
    )*};
}

index_by! {
    InstructionId => instructions: Instruction,
    RiderId => riders: Instruction,
    Register => registers: RegisterInfo,
    StateId => states: State,
    RelocationId => relocations: Relocation,
}
