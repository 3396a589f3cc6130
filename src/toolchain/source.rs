//! The files that go into a build, told apart by their contents and names.

use crate::{Failure, input};
use connex_asm::{Object, is_archive, is_elf, read_archive};
use connex_isa::Identity;
use std::path::{Path, PathBuf};

pub struct Source {
    pub path: PathBuf,
    pub contents: Contents,
}

pub enum Contents {
    Text(Language, Vec<u8>),
    Object(Object),
    /// Each member's name and contents.
    Archive(Vec<(String, Object)>),
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    C,
    Assembler,
    /// Assembly that goes through the C preprocessor first
    AssemblerWithCpp,
}

impl Language {
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "C" | "i" | "h" => Some(Self::C),
            "s" | "asm" => Some(Self::Assembler),
            "S" | "sx" => Some(Self::AssemblerWithCpp),
            _ => None,
        }
    }
}

impl Source {
    /// Reads a file, which is text in `language` unless it is an object or an archive.
    pub fn read(path: &Path, language: Option<Language>) -> Result<Self, Failure> {
        let bytes = input::read(path)?;
        let contents = match language {
            _ if is_elf(&bytes) => Object::parse(&bytes).map(Contents::Object),
            _ if is_archive(&bytes) => read_archive(&bytes).map(Contents::Archive),
            Some(language) => Ok(Contents::Text(language, bytes)),
            None => {
                let cause = "this is not an object or an archive, and its name does not end in .c, .s or .S; -x names its language";
                return Err(Failure::in_file(path, cause));
            }
        };
        Ok(Self {
            path: path.into(),
            contents: contents.map_err(|cause| Failure::in_file(path, cause))?,
        })
    }

    /// What messages and debugging information call it.
    pub fn name(&self) -> String {
        if self.path == Path::new("-") {
            "<stdin>".into()
        } else {
            self.path.to_string_lossy().into()
        }
    }

    /// The machine that it was made for, if it says.
    pub fn record(&self) -> Option<Identity> {
        match &self.contents {
            Contents::Text(Language::C, _) => None,
            Contents::Text(_, bytes) => {
                connex_asm::recorded_machine(&connex_asm::decode_text(bytes))
            }
            Contents::Object(object) => object.record.clone(),
            Contents::Archive(members) => {
                members.iter().find_map(|(_, object)| object.record.clone())
            }
        }
    }
}

impl Contents {
    /// Gives an object to the linker, or offers it an archive's members. Text has nothing to give.
    pub fn link(self, name: &str, linker: &mut connex_asm::Linker) {
        match self {
            Self::Text(..) => {}
            Self::Object(object) => linker.add(name, object, connex_asm::Role::Program),
            Self::Archive(members) => {
                for (member, object) in members {
                    linker.offer(&format!("{name}({member})"), object);
                }
            }
        }
    }
}
