//! Finding headers, and the stack of open files.
//!
//! A header is read once. One that has an include guard or `#pragma once` is not entered again.

use super::Preprocessor;
use crate::lex::Lexer;
use crate::name::Name;
use crate::source::{Location, Source, Text};
use crate::token::Kind;
use crate::{Dependency, limits};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// What messages put before the name of an embedded header.
const EMBEDDED_FOLDER: &str = "<libconnex>/";

#[derive(Clone, PartialEq, Eq, Hash)]
enum Place {
    Disk(PathBuf),
    Embedded(String),
}

struct Header {
    place: Place,
    name: Name,
    text: Rc<Text>,
    system: bool,
    guard: Option<Name>,
    was_entered: bool,
}

#[derive(Default)]
pub struct Headers {
    all: Vec<Header>,
    by_place: FxHashMap<Place, Option<usize>>,
    /// The places, with links resolved, of those that said `#pragma once`.
    once: FxHashSet<Place>,
    entered: usize,
    repeated_bytes: usize,
}

/// A header, and how many folders of the search path come up to and including its own.
#[derive(Clone, Copy)]
pub struct Found {
    header: usize,
    folders_searched: usize,
}

/// An open file.
pub struct Frame {
    /// Indexes `Sources::files`.
    pub source: usize,
    /// How many conditionals were open when it was entered.
    pub conditionals: usize,
    /// The position of its first token, where an include guard stands.
    pub first_token: u32,
    found: Found,
    /// Where the file around it resumes.
    outer: Lexer,
}

impl Place {
    fn beside(&self, name: &str) -> Place {
        match self {
            Place::Disk(path) => Place::Disk(path.parent().unwrap_or(path).join(name)),
            Place::Embedded(path) => {
                let mut parts: Vec<&str> = path.split('/').collect();
                for part in [".."].into_iter().chain(name.split('/')) {
                    match part {
                        ".." => parts.truncate(parts.len().saturating_sub(1)),
                        _ => parts.push(part),
                    }
                }
                Place::Embedded(parts.join("/"))
            }
        }
    }

    fn canonical(&self) -> Place {
        match self {
            Place::Disk(path) => Place::Disk(path.canonicalize().unwrap_or_else(|_| path.clone())),
            embedded => embedded.clone(),
        }
    }
}

impl Preprocessor<'_> {
    pub(super) fn frame(&self) -> &Frame {
        self.frames.last().expect("the main file stays open")
    }

    pub(super) fn open_main(&mut self, name: &str, source: &[u8]) {
        let place = if self.options.embedded_source {
            Place::Embedded(name.into())
        } else {
            Place::Disk(name.into())
        };
        let fits = source.len() <= limits::SOURCE_BYTES;
        self.open(
            place,
            name,
            if fits { source.to_vec() } else { Vec::new() }.into(),
        );
        if !fits {
            self.too_much_source(Location::at(0));
        }
    }

    /// Opens text of the compiler's own, which looks for `"headers"` in the current folder.
    pub(super) fn open_preamble(&mut self, name: &str, text: Cow<'static, [u8]>) {
        self.open(Place::Disk(name.into()), name, text);
    }

    /// Enters a file that no `#include` has named.
    fn open(&mut self, place: Place, name: &str, text: Cow<'static, [u8]>) {
        let header = self.add_header(place, name, text, false);
        self.enter(
            Found {
                header,
                folders_searched: 0,
            },
            None,
        );
    }

    fn add_header(
        &mut self,
        place: Place,
        name: &str,
        bytes: Cow<'static, [u8]>,
        system: bool,
    ) -> usize {
        let standard = self.options.standard;
        let text = Rc::new(Text::new(bytes, !standard.gnu && standard.year < 2023));
        let name = self.out.names.intern(name.as_bytes());
        self.headers.all.push(Header {
            place,
            name,
            text,
            system,
            guard: None,
            was_entered: false,
        });
        self.headers.all.len() - 1
    }

    fn enter(&mut self, found: Found, included_from: Option<u32>) {
        self.headers.all[found.header].was_entered = true;
        let Header {
            name,
            ref text,
            system,
            ..
        } = self.headers.all[found.header];
        let (base, source) = (self.out.sources.end(), self.out.sources.files.len());
        self.text = Rc::clone(text);
        let text = Rc::clone(text);
        self.out.sources.files.push(Source {
            name,
            text,
            base,
            included_from,
            system,
            line_marks: Vec::new(),
        });
        let outer = std::mem::replace(&mut self.lexer, Lexer::new(base));
        self.frames.push(Frame {
            source,
            conditionals: self.conditionals.len(),
            first_token: base + Lexer::new(0).scan(&self.text.bytes).1 as u32,
            found,
            outer,
        });
        if matches!(
            self.text.bytes[..],
            [0xff, 0xfe, ..]
                | [0xfe, 0xff, ..]
                | [1..=255, 0, 1..=255, 0, ..]
                | [0, 1..=255, 0, 1..=255, ..]
        ) {
            self.stop(
                Location::at(base),
                "this file is in UTF-16; save it as UTF-8".into(),
            );
        }
    }

    /// Leaves the file that has ended. Returns false if it is the main file.
    pub(super) fn close_file(&mut self) -> bool {
        for open in self.conditionals.split_off(self.frame().conditionals) {
            self.diagnostics
                .error(open.location, "this conditional has no #endif");
        }
        let is_included = self.frames.len() > 1;
        if let Some(frame) = self.frames.pop_if(|_| is_included) {
            self.lexer = frame.outer;
            self.text = Rc::clone(&self.out.sources.files[self.frame().source].text);
        }
        is_included
    }

    pub(super) fn include(&mut self, next: bool) {
        let name = self.header_name().inspect(|_| self.expect_line_end());
        self.end_directive();
        let Some((name, quoted, at)) = name else {
            return;
        };
        let Some(found) = self.find_header(&name, quoted, next, at) else {
            return self.missing_header(&name, quoted, at);
        };
        let header = &self.headers.all[found.header];
        if header.guard.is_some_and(|guard| self.is_defined(guard))
            || !self.headers.once.is_empty()
                && self.headers.once.contains(&header.place.canonical())
        {
            return;
        }
        self.headers.entered += 1;
        if header.was_entered {
            self.headers.repeated_bytes += header.text.bytes.len();
        }
        if self.frames.len() >= limits::INCLUDE_DEPTH {
            self.stop(
                at,
                format!("includes are nested deeper than {}", limits::INCLUDE_DEPTH),
            );
        } else if self.headers.entered > limits::INCLUDES {
            self.stop(
                at,
                format!("more than {} files are included", limits::INCLUDES),
            );
        } else if self.out.sources.end() as usize + header.text.bytes.len() > limits::SOURCE_BYTES {
            self.too_much_source(at);
        } else if self.headers.repeated_bytes > limits::REPEATED_BYTES {
            let most = limits::REPEATED_BYTES >> 20;
            self.stop(
                at,
                format!("more than {most} MiB of source is included again"),
            );
        } else {
            self.enter(found, Some(self.out.sources.root(at)));
        }
    }

    fn too_much_source(&mut self, at: Location) {
        self.stop(
            at,
            format!(
                "the source is larger than {} MiB",
                limits::SOURCE_BYTES >> 20
            ),
        );
    }

    fn missing_header(&mut self, name: &str, quoted: bool, at: Location) {
        let plain = name.replace('\\', "/");
        let spellings = [
            (name.to_owned(), true),
            (plain.clone(), quoted),
            (plain.to_lowercase(), quoted),
        ];
        let advice = match spellings
            .into_iter()
            .find(|(name, quoted)| self.find_header(name, *quoted, false, at).is_some())
        {
            Some((name, true)) => format!("; did you mean \"{name}\"?"),
            Some((name, false)) => format!("; did you mean <{name}>?"),
            None => String::new(),
        };
        self.stop(at, format!("header '{name}' not found{advice}"));
    }

    /// Reads `"name"` or `<name>`, perhaps out of macros. The flag tells the first form.
    pub(super) fn header_name(&mut self) -> Option<(String, bool, Location)> {
        let (spelling, at) = match self
            .pending
            .is_empty()
            .then(|| self.lexer.header_name(&self.text.bytes))
        {
            Some(Some(name)) => (
                name.to_vec(),
                Location::at(self.lexer.base + (self.lexer.at - name.len()) as u32),
            ),
            _ => {
                let mut tokens = vec![self.expanded()];
                while tokens[0].kind == Kind::Less
                    && !matches!(
                        tokens[tokens.len() - 1].kind,
                        Kind::Greater | Kind::Newline | Kind::End
                    )
                {
                    tokens.push(self.expanded());
                }
                (self.spell(&tokens), tokens[0].location)
            }
        };
        if let [b'"', name @ .., b'"'] | [b'<', name @ .., b'>'] = &spelling[..] {
            return Some((
                String::from_utf8_lossy(name).into_owned(),
                spelling[0] == b'"',
                at,
            ));
        }
        self.stop(at, "expected \"header\" or <header>".into());
        None
    }

    pub(super) fn find_header(
        &mut self,
        name: &str,
        quoted: bool,
        next: bool,
        at: Location,
    ) -> Option<Found> {
        let options = self.options;
        let current = self.frame().found;
        if quoted && !next || Path::new(name).is_absolute() {
            let includer = &self.headers.all[current.header];
            if let Some(header) = self.load(includer.place.beside(name), includer.system, at) {
                return Some(Found { header, ..current });
            }
        }
        let user_folders = options.quote_paths.len() + options.include_paths.len();
        let folders = options
            .quote_paths
            .iter()
            .chain(&options.include_paths)
            .chain(&options.system_paths);
        let skipped = match (next, quoted) {
            _ if options.embedded_source => usize::MAX,
            (true, _) => current.folders_searched,
            (false, true) => 0,
            (false, false) => options.quote_paths.len(),
        };
        for (index, folder) in folders.enumerate().skip(skipped) {
            if let Some(header) =
                self.load(Place::Disk(folder.join(name)), index >= user_folders, at)
            {
                return Some(Found {
                    header,
                    folders_searched: index + 1,
                });
            }
        }
        let header = self.load(Place::Embedded(name.into()), true, at)?;
        Some(Found {
            header,
            folders_searched: usize::MAX,
        })
    }

    fn load(&mut self, place: Place, system: bool, at: Location) -> Option<usize> {
        if let Some(&known) = self.headers.by_place.get(&place) {
            return known;
        }
        let contents = match &place {
            Place::Embedded(name) => (self.options.embedded_headers)(name).map(|text| {
                (
                    // A header beside an embedded source has the folder in its name already.
                    format!(
                        "{EMBEDDED_FOLDER}{}",
                        name.trim_start_matches(EMBEDDED_FOLDER)
                    ),
                    Cow::Borrowed(text.as_bytes()),
                )
            }),
            Place::Disk(path) => self.read(path, at).map(|bytes| {
                self.out.dependencies.push(Dependency {
                    path: path.clone(),
                    system,
                });
                (path.to_string_lossy().into_owned(), Cow::Owned(bytes))
            }),
        };
        let header =
            contents.map(|(name, bytes)| self.add_header(place.clone(), &name, bytes, system));
        self.headers.by_place.insert(place, header);
        header
    }

    fn read(&mut self, path: &Path, at: Location) -> Option<Vec<u8>> {
        let size = path
            .metadata()
            .ok()
            .filter(|metadata| metadata.is_file())?
            .len();
        if size > limits::SOURCE_BYTES as u64 {
            self.too_much_source(at);
            return None;
        }
        std::fs::read(path)
            .map_err(|error| self.stop(at, format!("cannot read '{}': {error}", path.display())))
            .ok()
    }

    pub(super) fn note_include_guard(&mut self, guard: Name) {
        let header = self.frame().found.header;
        self.headers.all[header].guard = Some(guard);
    }

    pub(super) fn include_only_once(&mut self) {
        let place = self.headers.all[self.frame().found.header]
            .place
            .canonical();
        self.headers.once.insert(place);
    }
}
