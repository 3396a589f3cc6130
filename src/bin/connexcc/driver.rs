//! Takes each input as far as the plan says, in parallel and in memory. Files are written only after
//! that, once it is known that none of them is an input.

use crate::arguments::Arguments;
use crate::plan::{Goal, Plan};
use connex::toolchain::{Compiled, Contents, Language, Source, Toolchain};
use connex::{Failure, output};
use connex_asm::Linker;
use connex_frontend::{Dependency, MacroOption};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

pub struct Driver<'a> {
    pub arguments: &'a Arguments,
    pub plan: Plan,
    pub toolchain: Toolchain<'a>,
}

/// One input on its way to the goal.
struct Job {
    path: PathBuf,
    name: String,
    /// Absent for an input that was not text.
    dependencies: Option<Vec<Dependency>>,
    messages: String,
    /// Absent after an error.
    product: Option<Contents>,
}

impl Job {
    /// Keeps a step's messages and dependencies, and gives its output.
    fn absorb<T>(&mut self, compiled: Compiled<T>) -> Result<T, Failure> {
        self.messages += &compiled.messages;
        self.dependencies
            .get_or_insert_default()
            .extend(compiled.dependencies);
        compiled.output.ok_or_else(|| Failure::rendered(""))
    }
}

impl Driver<'_> {
    pub fn run(&self, sources: Vec<Source>) -> Result<(), Failure> {
        let jobs = sources.into_par_iter().map(|source| self.process(source));
        self.finish(jobs.collect())
    }

    fn process(&self, source: Source) -> Job {
        let mut job = Job {
            name: source.name(),
            path: source.path,
            dependencies: None,
            messages: String::new(),
            product: None,
        };
        let product = match source.contents {
            Contents::Text(Language::C, text) => self.compile(&mut job, &text),
            Contents::Text(language, text) => self.assemble(&mut job, language, text),
            linkable if self.plan.goal == Goal::Executable => Ok(linkable),
            _ => Err(Failure::in_file(
                &job.path,
                "this is already compiled, and can only be linked",
            )),
        };
        match product {
            Ok(product) => job.product = Some(product),
            Err(failure) => job
                .messages
                .extend(failure.to_string().lines().flat_map(|line| [line, "\n"])),
        }
        job
    }

    fn compile(&self, job: &mut Job, text: &[u8]) -> Result<Contents, Failure> {
        let (toolchain, settings) = (&self.toolchain, &self.plan.settings);
        match self.plan.goal {
            Goal::Rule | Goal::Preprocessed => Ok(Contents::Text(
                Language::C,
                job.absorb(toolchain.preprocess(&job.name, text, settings)?)?,
            )),
            Goal::Checked => job
                .absorb(toolchain.parse(&job.name, text, settings)?)
                .map(|_| Contents::Text(Language::C, Vec::new())),
            Goal::Assembly => {
                let unit = job.absorb(toolchain.compile(&job.name, text, settings)?)?;
                Ok(Contents::Text(
                    Language::Assembler,
                    unit.to_text(toolchain.machine())
                        .map_err(Failure::rendered)?
                        .into(),
                ))
            }
            Goal::Object | Goal::Executable => job
                .absorb(toolchain.compile_object(&job.name, text, settings)?)
                .map(Contents::Object),
        }
    }

    fn assemble(
        &self,
        job: &mut Job,
        language: Language,
        mut text: Vec<u8>,
    ) -> Result<Contents, Failure> {
        if language == Language::AssemblerWithCpp {
            let mut settings = self.plan.settings.clone();
            settings
                .language
                .macros
                .push(MacroOption::Define("__ASSEMBLER__".into()));
            text = job.absorb(self.toolchain.preprocess(&job.name, &text, &settings)?)?;
        }
        if self.plan.goal < Goal::Object {
            return Ok(Contents::Text(Language::Assembler, text));
        }
        let options = connex_asm::Options {
            include_folders: self.arguments.include_paths.clone(),
            debug: self.plan.settings.debug,
            ..Default::default()
        };
        let assembled = self.toolchain.assemble(&job.name, &text, &options)?;
        let included = assembled.included.into_iter().map(|path| Dependency {
            path,
            system: false,
        });
        job.dependencies.get_or_insert_default().extend(included);
        Ok(Contents::Object(assembled.object))
    }

    /// Where the output of an input goes.
    fn destination(&self, source: &Path) -> PathBuf {
        self.arguments
            .output
            .clone()
            .unwrap_or_else(|| match self.plan.goal {
                Goal::Assembly => beside_us(source, "s"),
                Goal::Object => beside_us(source, "o"),
                Goal::Executable => "a.out".into(),
                _ => "-".into(),
            })
    }

    /// The file of rules for `make` that a job calls for.
    fn rule(&self, job: &Job) -> Option<(PathBuf, Vec<u8>)> {
        let (make, goal) = (&self.arguments.make, self.plan.goal);
        let dependencies = job
            .dependencies
            .as_ref()
            .filter(|_| goal == Goal::Rule || make.is_extra())?;
        let named = self.arguments.output.as_ref().filter(|path| *path != "-");
        let target = named
            .filter(|_| goal > Goal::Checked)
            .cloned()
            .unwrap_or_else(|| beside_us(&job.path, "o"));
        let path = make.file.clone().unwrap_or_else(|| match goal {
            Goal::Rule => self.destination(&job.path),
            _ => named.unwrap_or(&target).with_extension("d"),
        });
        Some((path, make.rule(&target, &job.path, dependencies).into()))
    }

    /// The rules of the jobs that succeeded. Those that go to one file are joined.
    fn rules(&self, jobs: &[Job]) -> Vec<(PathBuf, Vec<u8>)> {
        let mut files: Vec<(PathBuf, Vec<u8>)> = Vec::new();
        for (path, rule) in jobs
            .iter()
            .filter(|job| job.product.is_some())
            .filter_map(|job| self.rule(job))
        {
            match files.last_mut() {
                Some((last, rules)) if *last == path => rules.extend(rule),
                _ => files.push((path, rule)),
            }
        }
        files
    }

    fn finish(&self, jobs: Vec<Job>) -> Result<(), Failure> {
        jobs.iter().for_each(|job| output::eprint(&job.messages));
        let complete = jobs.iter().all(|job| job.product.is_some());
        let headers = jobs
            .iter()
            .flat_map(|job| job.dependencies.iter().flatten())
            .map(|each| &each.path);
        let mut inputs: Vec<PathBuf> = jobs
            .iter()
            .map(|job| &job.path)
            .chain(headers)
            .cloned()
            .collect();
        inputs.extend(self.arguments.machine.files());
        inputs.extend(self.plan.profiles.iter().cloned());
        inputs.extend(self.arguments.argument_files.iter().cloned());
        let mut files = self.rules(&jobs);
        let mut linker = Linker::new(self.toolchain.machine());
        for Job {
            path,
            name,
            product,
            ..
        } in jobs
        {
            match (self.plan.goal, product) {
                (Goal::Executable, Some(product)) => product.link(&name, &mut linker),
                (Goal::Object, Some(Contents::Object(object))) => {
                    files.push((self.destination(&path), object.to_elf()))
                }
                (Goal::Preprocessed | Goal::Assembly, Some(Contents::Text(_, text))) => {
                    files.push((self.destination(&path), text))
                }
                _ => {}
            }
        }
        let program = (self.plan.goal == Goal::Executable && complete)
            .then(|| self.destination(Path::new("")));
        output::check_distinct(files.iter().map(|(path, _)| path).chain(&program), &inputs)?;
        if let Some(path) = program {
            let executable = self.toolchain.link(&mut linker, self.plan.runtime)?;
            // The objects are another copy of all the data.
            drop(linker);
            self.arguments.oformat.write(&executable, &path)?;
        }
        files
            .iter()
            .try_for_each(|(path, bytes)| output::write(path, bytes))?;
        if complete {
            Ok(())
        } else {
            Err(Failure::rendered(""))
        }
    }
}

/// The source's name in the working folder, with another extension.
fn beside_us(source: &Path, extension: &str) -> PathBuf {
    Path::new(source.file_name().unwrap_or_default()).with_extension(extension)
}
