//! libconnex: headers, start-up code and the C library, embedded as source.
//!
//! The library has to link for any edited machine description, so it ships as C and assembly text
//! and the commands compile what a program reaches. This crate only finds that text:
//!
//! | Folder | Contents |
//! |---|---|
//! | `include/` | headers of every port; `bits/` is private to the library |
//! | `src-c/` | portable sources, each opening with `/* provides: NAME... */` |
//! | `ports/PORT/` | `start.s`, sources, and an `include/`; these win over the portable ones |
//!
//! ```
//! let library = connex_library::Library::for_port("connex").unwrap();
//! assert!(library.header("stdio.h").is_some());
//! assert!(library.startup().is_assembly());
//! assert_eq!(library.provider("memcpy").unwrap().path, "src-c/string/memcpy.c");
//! ```

include!(concat!(env!("OUT_DIR"), "/tables.rs"));

/// What messages and debugging information put before the path or the name of an embedded file.
pub const FOLDER: &str = "<libconnex>/";

/// One embedded header or source file.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct File {
    /// Relative to `libconnex/`, with `/` between the parts. Unique.
    pub path: &'static str,
    pub text: &'static str,
}

impl File {
    /// The file at exactly this path, such as a header beside the source that includes it.
    pub fn at(path: &str) -> Option<&'static File> {
        let index = FILES.binary_search_by_key(&path, |file| file.path).ok()?;
        Some(&FILES[index])
    }

    /// Whether this is assembly, which is not preprocessed, rather than C.
    pub fn is_assembly(&self) -> bool {
        self.path.ends_with(".s")
    }

    fn port(&self) -> Option<&'static str> {
        Some(self.path.strip_prefix("ports/")?.split_once('/')?.0)
    }
}

/// The library as one port sees it.
#[derive(Clone, Copy, Debug)]
pub struct Library {
    port: &'static str,
    startup: &'static File,
}

impl Library {
    /// The library for the port that a machine description names, if there is such a port.
    pub fn for_port(port: &str) -> Option<Library> {
        Library::all().find(|library| library.port == port)
    }

    /// The library of each port.
    pub fn all() -> impl Iterator<Item = Library> {
        let startups = FILES.iter().filter(|file| file.path.ends_with("/start.s"));
        startups.filter_map(|startup| {
            let port = startup.port()?;
            Some(Library { port, startup })
        })
    }

    pub fn port(self) -> &'static str {
        self.port
    }

    /// The assembly file that defines `_start`. Every program with a `main` links it first.
    pub fn startup(self) -> &'static File {
        self.startup
    }

    /// What `#include <name>` finds.
    pub fn header(self, name: &str) -> Option<&'static File> {
        File::at(&format!("ports/{}/include/{name}", self.port))
            .or_else(|| File::at(&format!("include/{name}")))
    }

    /// The source file that defines `symbol`.
    pub fn provider(self, symbol: &str) -> Option<&'static File> {
        let first = SYMBOLS.partition_point(|&(name, _)| name < symbol);
        SYMBOLS[first..]
            .iter()
            .take_while(|&&(name, _)| name == symbol)
            .map(|&(_, index)| &FILES[index])
            .filter(|file| self.contains(file))
            .max_by_key(|file| file.port().is_some())
    }

    /// Every symbol that this port's sources claim, with the file that claims it, sorted by name.
    pub fn symbols(self) -> impl Iterator<Item = (&'static str, &'static File)> {
        let symbols = SYMBOLS.iter().map(|&(name, index)| (name, &FILES[index]));
        symbols.filter(move |(_, file)| self.contains(file))
    }

    /// Every header and source file of this port, sorted by path.
    pub fn files(self) -> impl Iterator<Item = &'static File> {
        FILES.iter().filter(move |file| self.contains(file))
    }

    fn contains(self, file: &File) -> bool {
        file.port().is_none_or(|port| port == self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_sees_only_its_own_files() {
        let connex = Library::for_port("connex").unwrap();
        let rv32im = Library::for_port("rv32im").unwrap();
        assert!(connex.header("connex.h").is_some());
        assert!(rv32im.header("connex.h").is_none());
        assert!(connex.provider("__transfer_in").is_some());
        assert!(rv32im.provider("__transfer_in").is_none());
        assert_ne!(connex.provider("__cas4"), rv32im.provider("__cas4"));
        assert!(Library::for_port("vax").is_none());
    }

    #[test]
    fn no_symbol_has_two_providers_of_equal_rank() {
        for library in Library::all() {
            let symbols: Vec<_> = library.symbols().collect();
            for pair in symbols.windows(2) {
                let ((name, first), (next, second)) = (pair[0], pair[1]);
                assert!(
                    name != next || first.port() != second.port(),
                    "{name} is in both {} and {}",
                    first.path,
                    second.path
                );
            }
        }
    }
}
