//! What the arguments ask for: where to stop, and how to compile.

use crate::arguments::Arguments;
use connex::toolchain::{Runtime, Settings, Watch};
use connex::{Failure, input, output};
use connex_frontend::Standard;
use connex_ir::Coherence;
use connex_optimize::Level;
use connex_profile::Profile;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

/// The last step to run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
pub enum Goal {
    /// `-M`: only the rule for `make`.
    Rule,
    Preprocessed,
    Checked,
    Assembly,
    Object,
    Executable,
}

pub struct Plan {
    pub goal: Goal,
    pub settings: Settings,
    pub runtime: Runtime,
    /// The files of `-fprofile-use`.
    pub profiles: Vec<PathBuf>,
}

/// `-f` options, by how they start after any `no-`, that ask for what is always so here or tune a
/// pass of gcc's.
const NEEDLESS: &str = "PIC pic PIE pie wrapv strict-overflow omit-frame-pointer function-sections data-sections \
    common stack-protector visibility exceptions unwind-tables asynchronous-unwind-tables lto plt math-errno \
    trapping-math fp-contract unroll-loops inline-functions tree- message-length max-errors diagnostics- \
    delete-null-pointer-checks ident hosted permissive";

impl Plan {
    pub fn new(arguments: &Arguments, watch: &mut Watch) -> Result<Self, Failure> {
        let stops = [
            (
                arguments.make.instead || arguments.make.instead_without_system,
                Goal::Rule,
            ),
            (arguments.preprocess, Goal::Preprocessed),
            (
                arguments
                    .features
                    .iter()
                    .any(|feature| feature == "syntax-only"),
                Goal::Checked,
            ),
            (arguments.assembly, Goal::Assembly),
            (arguments.object, Goal::Object),
        ];
        let mut settings = settings(arguments)?;
        let mut profiles = Vec::new();
        for feature in &arguments.features {
            if let Some(path) = feature.strip_prefix("profile-use=") {
                profiles.push(PathBuf::from(path));
            } else if feature == "profile-use" {
                return Err(Failure::usage(
                    "-fprofile-use needs a file, as in -fprofile-use=prog.prof",
                ));
            } else if !apply_feature(feature, &mut settings, watch) {
                return Err(Failure::usage(format_args!(
                    "unknown option -f{feature}; connexcc --help lists the options"
                )));
            }
        }
        settings.profile = merge_profiles(&profiles)?;
        Ok(Self {
            profiles,
            goal: stops
                .into_iter()
                .find(|&(asked, _)| asked)
                .map_or(Goal::Executable, |(_, goal)| goal),
            settings,
            runtime: match (arguments.nostdlib, arguments.nostartfiles) {
                (true, _) => Runtime::None,
                (_, true) => Runtime::Library,
                _ => Runtime::Whole,
            },
        })
    }
}

fn merge_profiles(paths: &[PathBuf]) -> Result<Option<Arc<Profile>>, Failure> {
    let mut merged = Profile::default();
    for path in paths {
        let profile = Profile::parse(&input::read(path)?);
        merged.merge(profile.map_err(|cause| Failure::in_file(path, cause))?);
    }
    Ok((!paths.is_empty()).then(|| merged.into()))
}

fn settings(arguments: &Arguments) -> Result<Settings, Failure> {
    let standard = arguments.std.as_ref().map(|name| {
        Standard::from_name(name).ok_or_else(|| {
            Failure::usage(format_args!(
                "-std={name} is not a dialect of C; try c17 or gnu17"
            ))
        })
    });
    let mut language = connex_frontend::Options {
        quote_paths: arguments.iquote.clone(),
        include_paths: arguments.include_paths.clone(),
        system_paths: arguments.isystem.clone(),
        forced_includes: arguments.include.clone(),
        macros: arguments.macros.clone(),
        standard: standard.transpose()?.unwrap_or_default(),
        line_markers: !arguments.no_line_markers,
        list_macros: arguments.list_macros,
        color: std::io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        ..Default::default()
    };
    // Makefiles name many warnings that only gcc has, so an unknown one is no error.
    for flag in &arguments.warnings {
        if !language.warnings.apply(flag) && arguments.verbose {
            output::eprint(&format!(
                "note: -W{} has no effect here\n",
                flag.escape_debug()
            ));
        }
    }
    if arguments.no_warnings {
        language.warnings.silence();
    }
    Ok(Settings {
        language,
        level: match arguments.level.as_str() {
            "0" => Level::O0,
            "1" | "g" => Level::O1,
            "2" => Level::O2,
            "s" | "z" => Level::Size,
            _ => Level::O3,
        },
        fast_math: arguments.level == "fast",
        debug: arguments.debug != "0",
        local_lines: arguments.mlocal_lines,
        ..Settings::default()
    })
}

/// Applies the text after `-f`, and says whether it is known.
fn apply_feature(feature: &str, settings: &mut Settings, watch: &mut Watch) -> bool {
    let (on, feature) = feature
        .strip_prefix("no-")
        .map_or((true, feature), |rest| (false, rest));
    let (name, value) = feature
        .split_once('=')
        .map_or((feature, None), |(name, value)| (name, Some(value)));
    match name {
        "vectorize" | "tree-vectorize" => settings.vectorize = on,
        "parallelize" => settings.parallelize = on,
        "vect-cost-model" => settings.offload_always = !on || value == Some("unlimited"),
        "fast-math" => settings.fast_math = on,
        "inline" => settings.inline = on,
        "freestanding" => settings.language.builtins = !on,
        "strict-aliasing" => settings.language.strict_aliasing = on,
        "gnu89-inline" => settings.language.gnu89_inline = on,
        "signed-char" => settings.char_is_signed = Some(on),
        "unsigned-char" => settings.char_is_signed = Some(!on),
        "diagnostics-color" | "color-diagnostics" if value != Some("auto") => {
            settings.language.color = on && value != Some("never")
        }
        "coherence" => {
            settings.coherence = match value {
                Some("masked") => Coherence::Masked,
                Some("coherent") => Coherence::Coherent,
                Some("auto") => Coherence::Unknown,
                _ => return false,
            }
        }
        "time-report" => watch.timing = on,
        "verify-ir" => watch.verifying = on,
        "dump-ir" => watch
            .dumps
            .extend(value.unwrap_or("late").split(',').map(String::from)),
        // OpenMP's loop pragmas are always honoured.
        "syntax-only" | "openmp" | "openmp-simd" => {}
        _ if name.starts_with("builtin") => settings.language.builtins = on,
        _ if name.starts_with("opt-info") => settings.explain = on,
        _ => return NEEDLESS.split(' ').any(|start| name.starts_with(start)),
    }
    true
}
