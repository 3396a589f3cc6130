//! Embeds the library's files and indexes the symbols that each source file says it provides.
//!
//! Both tables are written sorted, so that a command pays nothing to load them.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const FOLDERS: [&str; 3] = ["include", "ports", "src-c"];

fn main() -> Result<(), Box<dyn Error>> {
    let mut paths = Vec::new();
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        collect(folder, &mut paths)?;
    }
    paths.sort();

    let mut tables = String::from("static FILES: &[File] = &[\n");
    let mut symbols = Vec::new();
    for (index, path) in paths.iter().enumerate() {
        writeln!(
            tables,
            r#"File {{ path: {path:?}, text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?})) }},"#
        )?;
        if !path.ends_with(".h") {
            let text = fs::read_to_string(path)?;
            let names = provided(&text)
                .ok_or_else(|| format!("{path} must start with `/* provides: NAME... */`"))?;
            symbols.extend(names.map(|name| (name.to_owned(), index)));
        }
    }
    symbols.sort();
    writeln!(
        tables,
        "];\nstatic SYMBOLS: &[(&str, usize)] = &{symbols:?};"
    )?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("tables.rs"), tables)?;
    Ok(())
}

fn collect(folder: &str, paths: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            collect(&path, paths)?;
        } else if [".c", ".h", ".s"].iter().any(|kind| path.ends_with(kind)) {
            paths.push(path);
        }
    }
    Ok(())
}

/// The names in a file's opening comment, which may run over several lines.
fn provided(text: &str) -> Option<impl Iterator<Item = &str>> {
    let (names, _) = text.strip_prefix("/* provides:")?.split_once("*/")?;
    Some(names.split_whitespace().filter(|&word| word != "*"))
}
