//! The compiler's pipeline: C to IR, to better IR, to a unit of assembler statements.

use super::generated::{DebugFacts, Generated};
use super::{Settings, Toolchain};
use crate::Failure;
use connex_asm::{Expression, LOCAL_LINES, LOCAL_MEMORY, Label, Object, Statement, Unit};
use connex_codegen::Output;
use connex_frontend::{self as frontend, Dependency, Outcome};
use connex_ir::{Coherence, File, Location, Module, Terminator};
use connex_lanes::{Costs, Prices};

use connex_profile::Survey;
use connex_vectorize::{Launch, Remark, Report};

/// What became of one C file.
pub struct Compiled<T> {
    /// `None` if there was an error.
    pub output: Option<T>,
    /// Errors, warnings and remarks, for standard error.
    pub messages: String,
    /// The headers read from the file system and, for an object, what inline assembly has included.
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

impl<T> Compiled<T> {
    /// Takes the output a step further, if there is any. A failure becomes a message.
    fn then<U>(mut self, step: impl FnOnce(T, &mut String) -> Result<U, Failure>) -> Compiled<U> {
        let output = self.output.and_then(|input| {
            step(input, &mut self.messages)
                .map_err(|failure| self.messages += &format!("{failure}\n"))
                .ok()
        });
        Compiled {
            output,
            messages: self.messages,
            dependencies: self.dependencies,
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
        Ok(self.with_language(settings, |options| {
            frontend::preprocess(name, source, options).into()
        }))
    }

    /// The IR as the frontend leaves it.
    pub fn parse(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Module>, Failure> {
        let parse = || {
            self.with_language(settings, |options| {
                self.watch
                    .time("frontend", || frontend::compile(name, source, options))
            })
        };
        let parsed = rayon::in_place_scope(|scope| {
            // Another thread makes the selector meanwhile.
            scope.spawn(|_| drop(self.backend()));
            parse()
        });
        self.backend().map(|_| parsed.into())
    }

    /// Statements, as `-S` prints them.
    pub fn compile(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Unit>, Failure> {
        let parsed = self.parse(name, source, settings)?;
        Ok(parsed.then(|module, messages| self.translate(module, settings, messages)))
    }

    /// The same as assembling what [`Toolchain::compile`] gives, but sooner.
    pub fn compile_object(
        &self,
        name: &str,
        source: &[u8],
        settings: &Settings,
    ) -> Result<Compiled<Object>, Failure> {
        let parsed = self.parse(name, source, settings)?;
        let mut included = Vec::new();
        let mut compiled = parsed.then(|module, messages| {
            let object;
            (object, included) = self.object_of(self.back_end(module, settings, messages)?)?;
            Ok(object)
        });
        compiled
            .dependencies
            .extend(included.into_iter().map(|path| Dependency {
                path,
                system: false,
            }));
        Ok(compiled)
    }

    /// Everything after the frontend. Remarks are added to `messages`.
    pub fn translate(
        &self,
        module: Module,
        settings: &Settings,
        messages: &mut String,
    ) -> Result<Unit, Failure> {
        Ok(self.unit_of(self.back_end(module, settings, messages)?))
    }

    pub(super) fn back_end(
        &self,
        mut module: Module,
        settings: &Settings,
        messages: &mut String,
    ) -> Result<Generated, Failure> {
        let ((_, target), watch) = (self.backend()?, &self.watch);
        let own_lines = settings.local_lines.or_else(|| {
            module
                .find(LOCAL_MEMORY)
                .map(|_| self.local_lines(settings))
        });
        let options = connex_optimize::Options {
            level: settings.level,
            target: target.clone(),
            no_builtins: !settings.language.builtins,
            no_inlining: !settings.inline,
            observer: watch.observer(),
        };
        let mut survey = self.advise(&mut module, settings, messages);
        watch.after_stage("frontend", &module);
        connex_vectorize::withdraw_promises(&mut module);
        if settings.language.builtins {
            self.adapt_library_calls(&mut module, settings, target.cells > 0);
        }
        connex_optimize::early(&mut module, &options);
        watch.after_stage("early", &module);
        let Report { remarks, launches } =
            self.offload(&mut module, settings, &options, own_lines.unwrap_or(0));
        if let Some(survey) = &mut survey {
            let offloaded = remarks.iter().filter(|remark| remark.offloaded);
            survey.mark_offloaded(offloaded.map(|remark| remark.location));
            launches
                .iter()
                .for_each(|launch| survey.add_launch(surveyed(&module, launch)));
        }
        if settings.explain {
            *messages += &explain_all(&module, &remarks);
        }
        connex_optimize::late(&mut module, &options);
        watch.after_stage("late", &module);
        let Output {
            mut parts,
            functions,
        } = self.generate(&mut module, settings)?;
        let request = |lines: u32| {
            Statement::Equate(
                Label::named(LOCAL_LINES),
                Box::new(Expression::Number(lines.into())),
            )
        };
        let statements = own_lines.map(request).into_iter().collect();
        parts.push(Unit { statements });
        let facts = settings.debug.then_some(DebugFacts {
            module,
            functions,
            survey,
        });
        Ok(Generated { parts, facts })
    }

    /// Picks the lighter `printf`, and brings in the mathematical functions that the array can run.
    fn adapt_library_calls(&self, module: &mut Module, settings: &Settings, has_array: bool) {
        super::formats::choose_integer_variants(module);
        if has_array && settings.vectorize && settings.offloads() {
            let library =
                |symbol: &str| self.library_module(self.library()?.provider(symbol)?).ok();
            connex_vectorize::import_math(module, &library);
        }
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
    ) -> Report {
        if !settings.offloads() {
            return Report::default();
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
        let report = self.watch.time("vectorize", || {
            connex_vectorize::vectorize(module, self.machine, &options)
        });
        self.watch.after_stage("vectorize", module);
        report
    }

    fn generate(&self, module: &mut Module, settings: &Settings) -> Result<Output, Failure> {
        let timer = |pass: &str, time| self.watch.record(pass, time);
        let options = connex_codegen::Options {
            level: settings.level,
            debug: settings.debug,
            timer: self.watch.timing.then_some(&timer),
        };
        let output = self.backend()?.0.generate(module, &options);
        output.map_err(|error| {
            Failure::rendered(format_args!(
                "{}error: {}",
                place(module, error.location),
                error.message
            ))
        })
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

fn explain_all(module: &Module, remarks: &[Remark]) -> String {
    let is_own = |remark: &&Remark| !module.is_built_in(remark.location);
    let mut own: Vec<_> = remarks.iter().filter(is_own).collect();
    // Inlining makes copies of a loop, often with the same fate.
    own.dedup();
    own.into_iter()
        .map(|remark| explain(module, remark))
        .collect()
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

fn surveyed(module: &Module, launch: &Launch) -> connex_profile::Launch {
    let loops = launch.loops.iter().map(|each| connex_profile::CountedLoop {
        exit: each.exit,
        outer: each.outer,
        trips: each.trips,
    });
    connex_profile::Launch {
        worker: module.name(launch.worker).into(),
        loops: loops.collect(),
    }
}
