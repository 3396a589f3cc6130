//! The warnings, their `-W` names, and which are on.

use super::Severity;

macro_rules! warnings {
    ($($group:literal: $($variant:ident $name:literal)*;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Warning { $($($variant,)*)* }

        /// Each warning's name, and the group that turns it on.
        const TABLE: &[(&str, &str)] = &[$($(($name, $group),)*)*];
    };
}

warnings! {
    "default":
        AddressOfPackedMember "address-of-packed-member"
        ArrayBounds "array-bounds"
        Attributes "attributes"
        ConstantConversion "constant-conversion"
        CoverageMismatch "coverage-mismatch"
        Cpp "cpp"
        Deprecated "deprecated-declarations"
        DiscardedQualifiers "discarded-qualifiers"
        DivisionByZero "div-by-zero"
        EmptyBody "empty-body"
        ExcessInitializers "excess-initializers"
        ExtraTokens "extra-tokens"
        Format "format"
        ImplicitFunction "implicit-function-declaration"
        ImplicitInt "implicit-int"
        IncompatiblePointers "incompatible-pointer-types"
        IntConversion "int-conversion"
        MacroRedefined "macro-redefined"
        MissingDeclarations "missing-declarations"
        Multichar "multichar"
        Overflow "overflow"
        Parentheses "parentheses"
        Pragmas "pragmas"
        ReturnLocalAddress "return-local-addr"
        ReturnType "return-type"
        ShiftCount "shift-count-overflow"
        SizeofArrayArgument "sizeof-array-argument"
        StringCompare "string-compare"
        Switch "switch"
        TautologicalCompare "tautological-compare"
        UnusedResult "unused-result"
        UnusedValue "unused-value"
        Visibility "visibility";
    "all":
        MisleadingIndentation "misleading-indentation"
        PointerSign "pointer-sign"
        Uninitialized "uninitialized"
        UnknownPragmas "unknown-pragmas"
        UnusedButSet "unused-but-set-variable"
        UnusedFunction "unused-function"
        UnusedLabel "unused-label"
        UnusedVariable "unused-variable";
    "extra":
        SignCompare "sign-compare"
        TypeLimits "type-limits"
        UnusedParameter "unused-parameter";
    "everything":
        Shadow "shadow"
        Undef "undef"
        Vla "vla";
}

impl Warning {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }
}

/// Which warnings are on, and which of them are errors. Each field has a bit per warning.
#[derive(Clone, Debug)]
pub struct Warnings {
    enabled: u64,
    /// Named on their own, so that a later group leaves them alone.
    chosen: u64,
    errors: u64,
    /// Named by `-Werror=` or `-Wno-error=`, so that a later `-Werror` leaves them alone.
    chosen_errors: u64,
    silent: bool,
}

impl Default for Warnings {
    fn default() -> Self {
        Warnings {
            enabled: select("default"),
            chosen: 0,
            errors: 0,
            chosen_errors: 0,
            silent: false,
        }
    }
}

/// The warnings that a name or group stands for.
fn select(flag: &str) -> u64 {
    let selects = |&(name, group): &(&str, &str)| match flag {
        "everything" => true,
        "unused" => name.starts_with("unused-") && group != "extra",
        "implicit" => name.starts_with("implicit-"),
        _ => flag == name || flag == group,
    };
    TABLE
        .iter()
        .enumerate()
        .filter(|(_, row)| selects(row))
        .map(|(bit, _)| 1 << bit)
        .sum()
}

impl Warnings {
    /// Applies the text after `-W`, such as `all`, `no-unused` or `error=format`. Returns whether
    /// the flag is known.
    pub fn apply(&mut self, flag: &str) -> bool {
        let (on, flag) = flag
            .strip_prefix("no-")
            .map_or((true, flag), |rest| (false, rest));
        let change =
            |bits: &mut u64, mask: u64| *bits = if on { *bits | mask } else { *bits & !mask };
        let mask = match flag.split_once('=').unwrap_or((flag, "")) {
            ("error", "") => {
                change(&mut self.errors, !self.chosen_errors);
                return true;
            }
            ("error", name) => {
                let mask = select(name);
                change(&mut self.errors, mask);
                self.chosen_errors |= mask;
                self.enabled |= if on { mask } else { 0 };
                return mask != 0;
            }
            (name, "0") => return self.apply(&format!("no-{name}")),
            ("", _) => select("extra"),
            (name, _) => select(name),
        };
        if mask.count_ones() == 1 || !on {
            self.chosen |= mask;
            change(&mut self.enabled, mask);
        } else {
            self.enabled |= mask & !self.chosen;
        }
        mask != 0
    }

    /// `-w`.
    pub fn silence(&mut self) {
        self.silent = true;
    }

    /// Whether to say that a function no longer matches its profile.
    pub fn reports_stale_profiles(&self) -> bool {
        self.severity(Warning::CoverageMismatch).is_some()
    }

    pub(crate) fn severity(&self, warning: Warning) -> Option<Severity> {
        let bit = 1 << warning as u32;
        let severity = if self.errors & bit != 0 {
            Severity::Error
        } else {
            Severity::Warning
        };
        (!self.silent && self.enabled & bit != 0).then_some(severity)
    }
}
