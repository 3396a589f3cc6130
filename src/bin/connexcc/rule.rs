//! The rule that tells `make` which files an output depends on.

use crate::arguments::MakeOptions;
use connex_frontend::Dependency;
use std::path::Path;

impl MakeOptions {
    /// Whether a rule is written beside the usual output.
    pub fn is_extra(&self) -> bool {
        self.beside || self.beside_without_system
    }

    pub fn rule(&self, output: &Path, source: &Path, dependencies: &[Dependency]) -> String {
        let mut targets = self.targets.clone();
        targets.extend(
            self.quoted_targets
                .iter()
                .map(|target| quote(Path::new(target))),
        );
        if targets.is_empty() {
            targets.push(quote(output));
        }
        let with_system = !self.beside_without_system && !self.instead_without_system;
        let headers = || {
            dependencies
                .iter()
                .filter(|each| with_system || !each.system)
                .map(|each| quote(&each.path))
        };
        let mut rule = format!("{}: {}", targets.join(" "), quote(source));
        rule.extend(headers().map(|header| format!(" \\\n {header}")));
        rule.push('\n');
        rule.extend(
            headers()
                .filter(|_| self.phony)
                .map(|header| format!("{header}:\n")),
        );
        rule
    }
}

fn quote(path: &Path) -> String {
    path.to_string_lossy()
        .replace('$', "$$")
        .replace(' ', "\\ ")
        .replace('#', "\\#")
        .replace(':', "\\:")
}
