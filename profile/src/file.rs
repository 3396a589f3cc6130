//! The profile and its file, which is JSON. Readers pass over the fields that they do not know.

use std::fmt;

use serde::{Deserialize, Serialize};

const FORMAT: &str = "connex-profile";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Of the whole run.
    pub cycles: u64,
    /// Every C function of the program, as the source has it.
    pub source_functions: Vec<Function>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub file: String,
    /// A hash of what the function does, which moving it or changing its comments leaves alone.
    pub fingerprint: String,
    /// The calls that were not inlined.
    pub calls: u64,
    pub conditions: Vec<Condition>,
    pub loops: Vec<Loop>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub line: u32,
    pub column: u16,
    /// How often it held, and failed, on the controller.
    pub held: u64,
    pub failed: u64,
    /// How often, on the array, it held in all active cells, in some and in none.
    pub all: u64,
    pub some: u64,
    pub none: u64,
}

/// On the array, a line of cells enters once, and iterates until its last cell has left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loop {
    pub line: u32,
    pub column: u16,
    pub entries: u64,
    pub iterations: u64,
}

#[derive(Serialize)]
struct Envelope<T> {
    format: String,
    version: u32,
    #[serde(flatten)]
    contents: T,
}

/// Why some bytes are not a profile, or an executable cannot give one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(crate) String);

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl Profile {
    pub fn parse(bytes: &[u8]) -> Result<Profile, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u32,
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let malformed = |cause| Error(format!("it is not a profile from connex-sim: {cause}"));
        let Header { format, version } = serde_json::from_slice(bytes).map_err(malformed)?;
        if format != FORMAT {
            return Err(Error(format!("its format is {format:?}, not {FORMAT:?}")));
        }
        if version != VERSION {
            let advice = "record it again";
            return Err(Error(format!(
                "it has version {version}, not {VERSION}; {advice}"
            )));
        }
        serde_json::from_slice(bytes).map_err(malformed)
    }

    /// The file's text, with the fields of `more` beside the profile's own.
    pub fn to_json(&self, more: &impl Serialize) -> String {
        #[derive(Serialize)]
        struct Both<'a, T> {
            #[serde(flatten)]
            own: &'a Profile,
            #[serde(flatten)]
            more: T,
        }
        let envelope = Envelope {
            format: FORMAT.into(),
            version: VERSION,
            contents: Both { own: self, more },
        };
        serde_json::to_string_pretty(&envelope).expect("`more` is a record") + "\n"
    }

    /// Adds another run. Two versions of one function stay apart.
    pub fn merge(&mut self, other: Profile) {
        self.cycles = self.cycles.saturating_add(other.cycles);
        self.source_functions.extend(other.source_functions);
        self.combine();
    }

    /// Replaces every count by one made from `random` bits, to test that no profile changes a result.
    pub fn scramble(&mut self, mut random: impl FnMut() -> u64) {
        let mut count = || {
            random()
                .checked_shr([0, 52, 58, 62, 64, 64][random() as usize % 6])
                .unwrap_or(0)
        };
        self.cycles = count();
        for function in &mut self.source_functions {
            function.calls = count();
            for it in &mut function.conditions {
                [it.held, it.failed, it.all, it.some, it.none] = [(); 5].map(|()| count());
            }
            for it in &mut function.loops {
                [it.entries, it.iterations] = [(); 2].map(|()| count());
            }
        }
    }

    /// Sorts the functions, and adds up those that are the same.
    pub(crate) fn combine(&mut self) {
        self.source_functions.sort_by(|a, b| a.key().cmp(&b.key()));
        self.source_functions.dedup_by(|later, first| {
            let same = later.key() == first.key();
            if same {
                first.add(later);
            }
            same
        });
    }
}

impl Loop {
    pub(crate) fn add(&mut self, other: Loop) {
        self.entries = self.entries.saturating_add(other.entries);
        self.iterations = self.iterations.saturating_add(other.iterations);
    }
}

impl Function {
    fn key(&self) -> (&str, &str, &str) {
        (&self.file, &self.name, &self.fingerprint)
    }

    pub(crate) fn add(&mut self, other: &Function) {
        let add = |sum: &mut u64, more: u64| *sum = sum.saturating_add(more);
        add(&mut self.calls, other.calls);
        for (sum, more) in self.conditions.iter_mut().zip(&other.conditions) {
            add(&mut sum.held, more.held);
            add(&mut sum.failed, more.failed);
            add(&mut sum.all, more.all);
            add(&mut sum.some, more.some);
            add(&mut sum.none, more.none);
        }
        for (sum, more) in self.loops.iter_mut().zip(&other.loops) {
            sum.add(*more);
        }
    }
}
