//! The command line.

use clap::{ArgGroup, Parser, ValueEnum};
use connex::options::MachineOptions;
use connex_sim::data::Request;
use connex_sim::{Engine, Options, Simd};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
The exit status is the program's, 125 after a fault, 124 at the cycle limit and 130 after Ctrl-C.

Data files are PNG, PGM, PPM, npy, CSV, TSV or WAV by their extension, and otherwise raw bytes. A variable
has its C shape and type unless others follow its name, as in frame:640x480:u8=in.png.

Examples:
  connex-sim prog.bin --stats
  connex-sim prog.bin --load input=in.png --dump output=out.png
  connex-sim prog.bin --report - --calls
  connex-sim prog.bin --tui
  connex-sim prog.bin --dir data -- data/samples.txt 10";

/// Runs a program on a simulated machine, counting every cycle
#[derive(Parser)]
#[command(name = "connex-sim", version, after_help = EXAMPLES, args_override_self = true)]
#[command(group = ArgGroup::new("counts").args(["profile", "report", "callgrind"]).multiple(true))]
pub struct Arguments {
    /// An ELF executable or a raw image
    pub program: PathBuf,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
    /// Fill a variable from a file before the run
    #[arg(long, value_name = "SYMBOL=FILE")]
    pub load: Vec<Request>,
    /// Write a variable to a file when the program ends
    #[arg(long, value_name = "SYMBOL=FILE")]
    pub dump: Vec<Request>,
    /// Let the program reach the files in this folder
    #[arg(long, value_name = "FOLDER")]
    dir: Vec<PathBuf>,
    /// Print cycles by cause, cell occupancy and bus use on standard error
    #[arg(long)]
    pub stats: bool,
    /// Write the counts as JSON; with --stats, the causes too
    #[arg(long, value_name = "FILE")]
    pub stats_json: Option<PathBuf>,
    /// Write a profile of the run, which connexcc -fprofile-use reads
    #[arg(long, value_name = "FILE")]
    pub profile: Option<PathBuf>,
    /// Write what bound the run, and the source with each line's cycles; - is standard output
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the profile in callgrind's format
    #[arg(long, value_name = "FILE")]
    pub callgrind: Option<PathBuf>,
    /// Add every call, with all the cycles until it returns, to those three; the run is slower
    #[arg(long, requires = "counts", conflicts_with_all = ["tui", "batch", "trace"])]
    pub calls: bool,
    /// Write the threads' and the transfers' activity as a JSON trace, for Perfetto
    #[arg(long, value_name = "FILE")]
    pub timeline: Option<PathBuf>,
    /// Log every instruction with its effects; - is standard output
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Debug the program on this terminal, forward and back in time
    #[arg(long, conflicts_with_all = ["batch", "trace", "max_cycles"])]
    pub tui: bool,
    /// Debug it with gdb's commands from a file; the replies go to standard error
    #[arg(long, value_name = "FILE", conflicts_with_all = ["trace", "max_cycles"])]
    pub batch: Option<PathBuf>,
    /// Stop at this cycle
    #[arg(long, value_name = "N")]
    pub max_cycles: Option<u64>,
    /// Allow null dereferences, writes to code and stack overflows
    #[arg(long)]
    no_guards: bool,
    /// Force one engine; all give the same results and cycles
    #[arg(long, value_enum, default_value_t)]
    engine: EngineName,
    /// The host instructions for array operations [default: the widest there are]
    #[arg(long, value_enum, value_name = "LEVEL")]
    simd: Option<SimdName>,
    #[command(flatten)]
    pub machine: MachineOptions,
}

#[derive(ValueEnum, Clone, Copy, Default)]
enum EngineName {
    /// Interpret cold code and compile hot code
    #[default]
    Auto,
    /// Only interpret
    Interp,
    /// Compile all code when it is first reached
    Jit,
    /// Walk each instruction's description, slowly
    Reference,
}

#[derive(ValueEnum, Clone, Copy)]
enum SimdName {
    Portable,
    Avx2,
    Avx512,
}

impl Arguments {
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let loads = self.load.iter().map(|load| load.path.as_path());
        loads
            .chain([self.program.as_path()])
            .chain(self.batch.as_deref())
            .map(PathBuf::from)
            .chain(self.machine.files())
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Path> {
        let dumps = self.dump.iter().map(|dump| dump.path.as_path());
        let files = [
            &self.stats_json,
            &self.profile,
            &self.report,
            &self.callgrind,
            &self.timeline,
            &self.trace,
        ];
        dumps.chain(files.into_iter().filter_map(Option::as_deref))
    }

    pub fn options(&self) -> Options {
        let own = self.arguments.iter().map(OsString::as_os_str);
        let arguments = [self.program.as_os_str()].into_iter().chain(own);
        Options {
            engine: match self.engine {
                EngineName::Auto => Engine::Auto,
                EngineName::Interp => Engine::Interpreter,
                EngineName::Jit => Engine::Jit,
                EngineName::Reference => Engine::Reference,
            },
            simd: match self.simd {
                None => Simd::widest(),
                Some(SimdName::Portable) => Simd::Portable,
                Some(SimdName::Avx2) => Simd::Avx2,
                Some(SimdName::Avx512) => Simd::Avx512,
            },
            guards: !self.no_guards,
            arguments: arguments
                .map(OsStr::as_encoded_bytes)
                .map(Vec::from)
                .collect(),
            folders: self.dir.clone(),
        }
    }
}
