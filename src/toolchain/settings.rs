//! What a user chooses about the compiling of one file.

use connex_ir::Coherence;
use connex_optimize::Level;
use connex_profile::Profile;
use std::sync::Arc;

#[derive(Clone)]
pub struct Settings {
    /// The dialect, macros, include paths and warnings. The machine's own facts are added to them.
    pub language: connex_frontend::Options<'static>,
    pub level: Level,
    /// Whether to write DWARF. It never changes the code.
    pub debug: bool,
    /// Whether loops may run on the array, and on idle threads, at `-O2` and above.
    pub vectorize: bool,
    pub parallelize: bool,
    /// `-fno-vect-cost-model`: whether every loop that can run on the array does, at any size.
    pub offload_always: bool,
    pub fast_math: bool,
    pub inline: bool,
    /// Whether plain `char` is signed, if not as the machine has it.
    pub char_is_signed: Option<bool>,
    /// `-mlocal-lines`: the lines of `localMemory`.
    pub local_lines: Option<u32>,
    /// `-fopt-info`: whether the messages say what became of each loop.
    pub explain: bool,
    /// Whether profiles can be recorded of this file, and used on it.
    pub probes: bool,
    /// `-fprofile-use`
    pub profile: Option<Arc<Profile>>,
    /// `-fcoherence`: what every condition is taken to do, whatever pragmas and profiles say.
    pub coherence: Coherence,
}

impl Settings {
    /// Whether the level is one that moves loops to the array and the threads.
    pub(super) fn offloads(&self) -> bool {
        matches!(self.level, Level::O2 | Level::O3)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            language: connex_frontend::Options::default(),
            level: Level::default(),
            debug: true,
            vectorize: true,
            parallelize: true,
            offload_always: false,
            fast_math: false,
            inline: true,
            char_is_signed: None,
            local_lines: None,
            explain: false,
            probes: true,
            profile: None,
            coherence: Coherence::Unknown,
        }
    }
}
