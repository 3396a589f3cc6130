//! What the frontend is told of the machine: its macros, its built-ins and its headers.

use super::{Settings, Toolchain};
use connex_frontend::{self as frontend, MacroOption};
use connex_optimize::Level;

impl Toolchain<'_> {
    pub(super) fn local_lines(&self, settings: &Settings) -> u32 {
        settings
            .local_lines
            .unwrap_or(connex_asm::default_local_lines(self.machine))
    }

    /// Calls `work` with the user's language options and the machine's.
    pub(super) fn with_language<T>(
        &self,
        settings: &Settings,
        work: impl FnOnce(&frontend::Options) -> T,
    ) -> T {
        let (machine, library) = (self.machine, self.library());
        let embedded_headers = |name: &str| {
            let beside_source =
                || connex_library::File::at(name.strip_prefix(connex_library::FOLDER)?);
            Some(library?.header(name).or_else(beside_source)?.text)
        };
        let options = frontend::Options {
            embedded_headers: &embedded_headers,
            macros: self
                .macros(settings)
                .map(MacroOption::Define)
                .chain(settings.language.macros.iter().cloned())
                .collect(),
            char_is_signed: settings
                .char_is_signed
                .unwrap_or(machine.target.char_is_signed),
            cells: machine.array.map(|array| array.cells),
            threads: machine.threads,
            instructions: connex_codegen::builtins(machine),
            debug_info: settings.debug,
            ..settings.language.clone()
        };
        work(&options)
    }

    fn macros(&self, settings: &Settings) -> impl Iterator<Item = String> {
        let machine = self.machine;
        let own = machine
            .target
            .macros
            .iter()
            .map(|(name, value)| format!("{name}={value}"));
        let parameters = machine
            .parameters
            .iter()
            .map(|each| format!("{}={}", connex_asm::parameter_macro(&each.name), each.value));
        let switches = [
            ("__OPTIMIZE__", settings.level != Level::O0),
            ("__OPTIMIZE_SIZE__", settings.level == Level::Size),
            ("__FAST_MATH__", settings.fast_math),
        ];
        let switches = switches
            .into_iter()
            .filter(|&(_, on)| on)
            .map(|(name, _)| name.into());
        let lines = machine
            .array
            .map(|_| format!("__LOCAL_LINES__={}", self.local_lines(settings)));
        own.chain(parameters).chain(switches).chain(lines)
    }
}
