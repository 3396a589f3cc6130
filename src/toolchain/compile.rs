//! The compiler's pipeline: C to IR, to better IR, to a unit of assembler statements.

use super::{Settings, Toolchain};
use crate::Failure;
use connex_asm::{Expression, LOCAL_LINES, LOCAL_MEMORY, Label, Statement, Unit};
use connex_frontend::{self as frontend, Dependency, InstructionBuiltin, MacroOption, Outcome};
use connex_ir::{Coherence, File, Location, Module, Terminator};
use connex_lanes::{Costs, Prices};
use connex_optimize::Level;
use connex_profile::Survey;
use connex_vectorize::Remark;

/// What became of one C file.
pub struct Compiled<T> {
    /// `None` if there was an error.
    pub output: Option<T>,
    /// Errors, warnings and remarks, for standard error.
    pub messages: String,
    /// The headers read from the file system.
    pub dependencies: Vec<Dependency>,
}

impl<T> From<Outcome<T>> for Compiled<T> {
    fn from(outcome: Outcome<T>) -> Self {
        Self {
            output: outcome.output,
            messages: outcome.diagnostics,
            dependencies: outcome.dependencies,
        }
    }
}

impl Toolchain<'_> {
    /// The text that `-E` prints.
    pub fn preprocess(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Vec<u8>>, Failure> {
        self.with_language(settings, |options| {
            frontend::preprocess(name, source, options).into()
        })
    }

    /// The IR as the frontend leaves it.
    pub fn parse(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Module>, Failure> {
        self.with_language(settings, |options| {
            self.watch
                .time("frontend", || frontend::compile(name, source, options))
                .into()
        })
    }

    pub fn compile(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Unit>, Failure> {
        let Compiled {
            output,
            mut messages,
            dependencies,
        } = self.parse(name, source, settings)?;
        let output = output.and_then(|module| {
            let unit = self.translate(module, settings, &mut messages);
            unit.map_err(|failure| messages += &format!("{failure}\n"))
                .ok()
        });
        Ok(Compiled {
            output,
            messages,
            dependencies,
        })
    }

    /// Everything after the frontend. Remarks are added to `messages`.
    pub fn translate(
        &self,
        mut module: Module,
        settings: &Settings,
        messages: &mut String,
    ) -> Result<Unit, Failure> {
        let (backend, watch) = (self.backend()?, &self.watch);
        let own_lines = settings.local_lines.or_else(|| {
            module
                .find(LOCAL_MEMORY)
                .map(|_| self.local_lines(settings))
        });
        let options = connex_optimize::Options {
            level: settings.level,
            target: backend.target(),
            no_builtins: !settings.language.builtins,
            no_inlining: !settings.inline,
            observer: watch.observer(),
        };
        let mut survey = self.advise(&mut module, settings, messages);
        watch.after_stage("frontend", &module);
        if settings.language.builtins {
            super::formats::choose_integer_variants(&mut module);
            if settings.vectorize
                && options.target.cells > 0
                && matches!(settings.level, Level::O2 | Level::O3)
            {
                let library =
                    |symbol: &str| self.library_module(self.library()?.provider(symbol)?).ok();
                connex_vectorize::import_math(&mut module, &library);
            }
        }
        connex_optimize::early(&mut module, &options);
        watch.after_stage("early", &module);
        let remarks = self.offload(&mut module, settings, &options, own_lines.unwrap_or(0));
        if let Some(survey) = &mut survey {
            let offloaded = remarks.iter().filter(|remark| remark.offloaded);
            survey.mark_offloaded(offloaded.map(|remark| remark.location));
        }
        if settings.explain {
            let mut own: Vec<_> = remarks
                .iter()
                .filter(|remark| !module.is_built_in(remark.location))
                .collect();
            // Inlining makes copies of a loop, often with the same fate.
            own.dedup();
            messages.extend(own.into_iter().map(|remark| explain(&module, remark)));
        }
        connex_optimize::late(&mut module, &options);
        watch.after_stage("late", &module);
        let mut unit = self.generate(&module, settings, survey.as_ref())?;
        let request = |lines: u32| {
            Statement::Equate(
                Label::named(LOCAL_LINES),
                Box::new(Expression::Number(lines.into())),
            )
        };
        unit.statements.extend(own_lines.map(request));
        Ok(unit)
    }

    /// Gives a module from the frontend its probes, and the hints of the options and the profile.
    fn advise(
        &self,
        module: &mut Module,
        settings: &Settings,
        messages: &mut String,
    ) -> Option<Survey> {
        let blocks = module
            .functions
            .iter_mut()
            .flat_map(|function| function.blocks.values_mut());
        for block in blocks.filter(|_| settings.coherence != Coherence::Unknown) {
            if let Terminator::Branch { hint, .. } = &mut block.terminator {
                hint.coherence = settings.coherence;
            }
        }
        let survey = settings
            .probes
            .then(|| self.watch.time("survey", || Survey::new(module)));
        if let Some((survey, profile)) = survey.as_ref().zip(settings.profile.as_ref()) {
            for mismatch in survey.apply(profile, module) {
                if settings.language.warnings.reports_stale_profiles() {
                    let place = place(module, mismatch.location);
                    *messages += &format!("{place}warning: {mismatch} [-Wcoverage-mismatch]\n");
                }
            }
        }
        let prices = Prices {
            costs: Costs::of(self.machine),
            threads: 1,
        };
        connex_lanes::choose_where_paths(module, prices);
        survey
    }

    fn offload(
        &self,
        module: &mut Module,
        settings: &Settings,
        optimizer: &connex_optimize::Options,
        local_lines: u32,
    ) -> Vec<Remark> {
        if !matches!(settings.level, Level::O2 | Level::O3) {
            return Vec::new();
        }
        let options = connex_vectorize::Options {
            array: settings.vectorize,
            threads: settings.parallelize,
            always: settings.offload_always,
            fast_math: settings.fast_math,
            local_lines,
            optimizer: optimizer.clone(),
            coherence: settings.coherence,
        };
        let remarks = self.watch.time("vectorize", || {
            connex_vectorize::vectorize(module, self.machine, &options)
        });
        self.watch.after_stage("vectorize", module);
        remarks
    }

    fn generate(
        &self,
        module: &Module,
        settings: &Settings,
        survey: Option<&Survey>,
    ) -> Result<Unit, Failure> {
        let timer = |pass: &str, time| self.watch.record(pass, time);
        let options = connex_codegen::Options {
            level: settings.level,
            debug: settings.debug,
            timer: self.watch.timing.then_some(&timer),
        };
        let output = self.backend()?.generate(module, &options);
        let mut output = output.map_err(|error| {
            Failure::rendered(format_args!(
                "{}error: {}",
                place(module, error.location),
                error.message
            ))
        })?;
        if settings.debug {
            self.watch.time("describe", || {
                output
                    .unit
                    .describe(self.machine, module, &output.functions);
                if let Some(survey) = survey {
                    survey.describe(&output.functions, &mut output.unit);
                }
            });
        }
        Ok(output.unit)
    }

    fn local_lines(&self, settings: &Settings) -> u32 {
        settings
            .local_lines
            .unwrap_or(connex_asm::default_local_lines(self.machine))
    }

    /// Calls `work` with the user's language options and the machine's.
    fn with_language<T>(
        &self,
        settings: &Settings,
        work: impl FnOnce(&frontend::Options) -> T,
    ) -> Result<T, Failure> {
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
            instructions: self
                .backend()?
                .builtins()
                .into_iter()
                .map(builtin)
                .collect(),
            debug_info: settings.debug,
            ..settings.language.clone()
        };
        Ok(work(&options))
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

fn builtin(builtin: connex_codegen::Builtin) -> InstructionBuiltin {
    let class = |class| match class {
        connex_codegen::OperandClass::Scalar => frontend::OperandClass::Scalar,
        connex_codegen::OperandClass::Vector => frontend::OperandClass::Vector,
        connex_codegen::OperandClass::Immediate => frontend::OperandClass::Immediate,
    };
    InstructionBuiltin {
        mnemonic: builtin.mnemonic,
        index: builtin.index,
        operands: builtin.operands.into_iter().map(class).collect(),
        result: class(builtin.result),
    }
}

/// `file:line:column: `, or nothing if the location is unknown.
fn place(module: &Module, location: Location) -> String {
    match module.files.get(File(location.file.into())) {
        Some(file) if location.line != 0 => {
            format!("{file}:{}:{}: ", location.line, location.column)
        }
        _ => String::new(),
    }
}

fn explain(module: &Module, remark: &Remark) -> String {
    let outcome = if remark.offloaded {
        "optimized"
    } else {
        "missed"
    };
    let details: String = remark
        .details
        .iter()
        .map(|detail| format!("    {detail}\n"))
        .collect();
    format!(
        "{}{outcome}: {}\n{details}",
        place(module, remark.location),
        remark.summary
    )
}
