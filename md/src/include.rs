//! Reads a description and the files that it includes, each once, into one list of forms.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::limits::{MAX_BYTES, MAX_FILES};
use crate::source::{Checked, Sources};
use crate::tree::{Form, Kind, Node};
use crate::{built_in_source, grammar};

/// The version of the language.
const VERSION: i64 = 1;

/// A description with its includes in place.
#[derive(Default)]
pub struct Flattened {
    pub forms: Vec<Node>,
    /// The same on one line, where built-in descriptions are still included by name.
    pub record: String,
    pub files: Vec<PathBuf>,
    /// The names of the texts that are not files.
    others: Vec<String>,
    /// The length of all the files.
    bytes: usize,
}

/// Where a text comes from, which decides what it may include.
#[derive(Clone, Copy)]
pub enum Home<'a> {
    BuiltIn,
    /// A record or a string: it may include built-in descriptions only.
    Memory,
    File(&'a Path),
}

/// The text of a file. Bytes that are not UTF-8 do no harm in a comment or a string.
pub fn read_file(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|f| f.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    let shown = path.display();
    read.map_err(|error| format!("cannot read {shown}: {error}"))?;
    if bytes.len() > MAX_BYTES {
        return Err(format!("{shown} is larger than {MAX_BYTES} bytes"));
    }
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        return Err(format!("{shown} is UTF-16; save it as UTF-8"));
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

impl Flattened {
    /// Adds the forms of `text`.
    pub fn add(
        &mut self,
        sources: &mut Sources,
        name: &str,
        text: Cow<'static, str>,
        home: Home,
    ) -> Checked<()> {
        match home {
            Home::File(path) => {
                self.files.push(identify(path));
                self.bytes += text.len();
            }
            Home::BuiltIn | Home::Memory => self.others.push(name.into()),
        }
        let (file, text) = sources.add(name.to_owned(), text);
        for node in grammar::parse(file, text)? {
            let form = node.form()?;
            match form.head {
                "version" => check_version(form)?,
                "include" => self.include(sources, form.only()?, home)?,
                _ => {
                    self.record(&node, home);
                    self.forms.push(node);
                }
            }
        }
        Ok(())
    }

    fn record(&mut self, text: &dyn std::fmt::Display, home: Home) {
        if !matches!(home, Home::BuiltIn) {
            self.record += &text.to_string();
        }
    }

    fn include(&mut self, sources: &mut Sources, target: &Node, home: Home) -> Checked<()> {
        let name = target.text()?;
        if let Some(text) = built_in_source(name) {
            let shown = format!("<built-in {name}>");
            if self.others.contains(&shown) {
                return Ok(());
            }
            self.record(&format_args!("(include {name})"), home);
            return self.add(sources, &shown, text.into(), Home::BuiltIn);
        }
        let (Home::File(from), Kind::Text(_)) = (home, &target.kind) else {
            let known = crate::BUILT_IN.iter().map(|built_in| built_in.0);
            return Err(target.span.unknown("built-in description", name, known));
        };
        let path = from.with_file_name(name);
        if self.files.contains(&identify(&path)) {
            return Ok(());
        }
        let text = read_file(&path).map_err(|message| target.span.error(message))?;
        if self.files.len() >= MAX_FILES || self.bytes + text.len() > MAX_BYTES {
            let limit = format!("{MAX_FILES} files and {MAX_BYTES} bytes");
            return Err(target
                .span
                .error(format!("a description is limited to {limit}")));
        }
        let shown = path.display().to_string();
        self.add(sources, &shown, text.into(), Home::File(&path))
    }
}

fn identify(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn check_version(form: Form) -> Checked<()> {
    match form.only()?.number()? {
        VERSION => Ok(()),
        other => Err(form.span.error(format!(
            "this description has version {other}; this tool reads version {VERSION}"
        ))),
    }
}
