//! The end of the compiler's pipeline: generated code gets its debugging information, and becomes a
//! unit or an object.

use super::Toolchain;
use crate::Failure;
use connex_asm::{Assembly, FunctionDebug, Object, Unit};
use connex_ir::Module;
use connex_profile::Survey;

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
        parts.into_iter().chain([self.describe(facts)]).collect()
    }

    /// Assembling takes one thread, so another describes the code and frees what has been read.
    pub(super) fn object_of(
        &self,
        Generated { parts, facts }: Generated,
    ) -> Result<Object, Failure> {
        let (mut assembly, mut description) = (Assembly::new(self.machine), Unit::default());
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| description = self.describe(facts));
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
        object.map_err(Failure::rendered)
    }

    fn describe(&self, facts: Option<DebugFacts>) -> Unit {
        let mut unit = Unit::default();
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
