//! The end of the compiler's pipeline: generated code gets its debugging information, and becomes a
//! unit or an object.

use super::Toolchain;
use crate::Failure;
use connex_asm::{Assembly, FunctionDebug, Object, Unit};
use connex_ir::Module;
use connex_profile::Survey;
use std::path::PathBuf;

pub(super) struct Generated {
    /// The code and the data.
    pub parts: Vec<Unit>,
    pub facts: Option<DebugFacts>,
}

/// What debugging information is made from.
pub(super) struct DebugFacts {
    pub module: Module,
    pub functions: Vec<FunctionDebug>,
    pub survey: Option<Survey>,
}

impl Toolchain<'_> {
    pub(super) fn unit_of(&self, Generated { parts, facts }: Generated) -> Unit {
        self.describe(parts.into_iter().collect(), facts)
    }

    /// Assembling takes one thread, so another describes the code and frees what has been read.
    /// Also gives the files that inline assembly has read.
    pub(super) fn object_of(
        &self,
        mut generated: Generated,
    ) -> Result<(Object, Vec<PathBuf>), Failure> {
        let has_inlined_calls = |facts: &DebugFacts| !facts.module.debug.inlined.is_empty();
        if generated.facts.as_ref().is_some_and(has_inlined_calls) {
            // Describing those puts labels into the code, so it has to come first.
            generated = Generated {
                parts: vec![self.unit_of(generated)],
                facts: None,
            };
        }
        let Generated { parts, facts } = generated;
        let (mut assembly, mut description) = (Assembly::new(self.machine), Unit::default());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| description = self.describe(Unit::default(), facts));
            self.watch.time("assemble", || {
                parts.iter().for_each(|part| assembly.add(part))
            });
        });
        let object = rayon::in_place_scope(|scope| {
            scope.spawn(|_| drop(parts));
            self.watch.time("assemble", || {
                assembly.add(&description);
                assembly.finish()
            })
        });
        rayon::spawn(|| drop(description));
        Ok((
            object.map_err(Failure::rendered)?,
            assembly.included().into(),
        ))
    }

    fn describe(&self, mut unit: Unit, facts: Option<DebugFacts>) -> Unit {
        if let Some(facts) = facts {
            self.watch.time("describe", || {
                unit.describe(self.machine, &facts.module, &facts.functions);
                if let Some(survey) = &facts.survey {
                    survey.describe(&facts.functions, &mut unit);
                }
            });
        }
        unit
    }
}
