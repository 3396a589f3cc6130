//! A checked translation unit, in flat arrays.
//!
//! Every expression has its type, every conversion and every read of an object is a node, pointer
//! arithmetic is already scaled, and whatever is constant has been folded. Names are resolved:
//! `break`, `continue` and `case` are jumps and labels like any other.

use crate::name::Name;
use crate::operator::Operator;
use crate::types::{Bits, Field, Type, Types};
use connex_ir::{self as ir, Coherence, Direction, Fill, SourceLoop, Table, entity};

entity!(Expr, "expr");
entity!(Stmt, "stmt");
entity!(
    /// A variable, function, string or compound literal, or a temporary of the compiler's.
    Object,
    "object"
);
entity!(Label, "label");
entity!(
    /// A stretch of a function that jumps may not enter, or that has work to do when they leave it.
    Region,
    "region"
);

pub struct Unit {
    pub types: Types,
    pub exprs: Table<Expr, ExprData>,
    pub stmts: Table<Stmt, StmtData>,
    pub objects: Table<Object, ObjectData>,
    pub labels: Table<Label, LabelData>,
    pub regions: Table<Region, RegionData>,
    /// The elements of every [`List`].
    pub lists: Vec<Expr>,
    pub file_scope_asm: Vec<String>,
    /// The [`Types::alignment_kind`]s that a pointer may point to at any address.
    pub misaligned: rustc_hash::FxHashSet<Type>,
}

impl Unit {
    pub fn ty(&self, expr: Expr) -> Type {
        self.exprs[expr].ty
    }

    pub fn kind(&self, expr: Expr) -> ExprKind {
        self.exprs[expr].kind
    }

    pub fn list(&self, list: List) -> &[Expr] {
        &self.lists[list.start as usize..list.end as usize]
    }

    /// The bits of an expression that was folded.
    pub fn constant(&self, expr: Expr) -> Option<u64> {
        if let ExprKind::Constant(bits) = self.kind(expr) {
            Some(bits)
        } else {
            None
        }
    }

    /// The object whose address an expression is, such as the function that a call names.
    pub fn addressed(&self, expr: Expr) -> Option<Object> {
        match self.kind(expr) {
            ExprKind::Address(place) => match self.kind(place) {
                ExprKind::Object(object) => Some(object),
                _ => None,
            },
            _ => None,
        }
    }

    /// `region` and those around it, innermost first, up to but not including `outer`.
    pub fn regions_between(
        &self,
        region: Region,
        outer: Region,
    ) -> impl Iterator<Item = &RegionData> {
        let inner = move |region: &Region| *region > outer;
        std::iter::successors(Some(region), |&region| Some(self.regions[region].parent))
            .take_while(inner)
            .map(|region| &self.regions[region])
    }
}

/// Indices of tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub first: u32,
    /// The operator, or whichever token a message should point at.
    pub focus: u32,
    pub last: u32,
}

impl From<u32> for Span {
    fn from(token: u32) -> Span {
        Span {
            first: token,
            focus: token,
            last: token,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct List {
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct ExprData {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub enum ExprKind {
    /// In the form that the IR gives a value of this type. Also stands for an erroneous expression.
    Constant(u64),

    // Places.
    Object(Object),
    /// A compound literal in a function: the object, initialized anew.
    Literal(Object),
    Deref(Expr),
    /// Of a place, or of a structure's value.
    Member(Expr, Field),

    /// The value in a place.
    Load(Expr),
    Address(Expr),
    Convert(Expr),
    /// The same bits, between an integer and a float.
    Reinterpret(Expr),
    Unary(ir::Unary, Expr),
    FloatNeg(Expr),
    /// `!`.
    Not(Expr),
    Binary(Operator, Expr, Expr),
    /// `&&` if the flag is set, else `||`.
    Logical(bool, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Comma(Expr, Expr),
    Assign(Expr, Expr),
    /// Replaces the value in `place` by `value`, which is made of [`ExprKind::Old`] and
    /// [`ExprKind::Operand`] and so can be computed again when an atomic update has to retry.
    Update {
        place: Expr,
        operand: Expr,
        value: Expr,
        gives_old: bool,
    },
    Old,
    Operand,
    Call(Expr, List),
    Builtin(Builtin, List),
    /// A statement expression: a block, whose last statement gives the value unless that is `void`.
    Statements(Stmt),
}

/// A built-in function that is more than an expression of the other kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    VariadicArguments,
    /// `(list)`, a place.
    NextArgument,
    /// `(bytes)`
    Allocate,
    FrameAddress,
    ThreadIndex,
    /// `(value)`, which is expected to be other than zero, or to be zero.
    Expect(bool),
    Unreachable,
    /// `(a, b, result)`: stores through `result`, and tells whether the exact value did not fit.
    Overflow(ir::Binary),
    /// Keeps memory accesses on their side.
    Fence,
    /// `(place, expected, desired)`: the old value.
    CompareAndSwap,
    /// `(place, expected, desired)`: whether they matched. If not, the place `expected` is updated.
    CompareExchange,
    /// An index into [`crate::Options::instructions`].
    Instruction(u16),
    Vector(VectorBuiltin),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorBuiltin {
    Index,
    /// `(vector, count)`
    Shift(Direction, Fill),
    Sum,
    Max,
    Min,
    Or,
    /// `(vector, index)`
    CellAt,
    /// `(lines, indices)`
    Gather,
    /// `(lines, indices, values)`
    Scatter,
}

pub struct StmtData {
    pub kind: StmtKind,
    pub token: u32,
}

pub enum StmtKind {
    Expression(Expr),
    /// Gives an automatic object its space and its initial value.
    Declare(Object),
    /// Control passes from `outer` to `inner` as the block declares things, and back at its end.
    Block {
        body: Vec<Stmt>,
        outer: Region,
        inner: Region,
    },
    /// An `if`, or a `where` if the condition is a vector.
    If {
        condition: Expr,
        then: Stmt,
        otherwise: Option<Stmt>,
        coherence: Coherence,
    },
    Loop(Box<Loop>),
    Switch(Box<Switch>),
    Label(Label),
    /// From the region.
    Goto(Label, Region),
    ComputedGoto(Expr),
    Return(Option<Expr>, Region),
    Asm(Box<Asm>),
}

pub struct Loop {
    pub condition: Option<Expr>,
    pub tests_first: bool,
    pub step: Option<Expr>,
    pub body: Stmt,
    pub next: Label,
    pub exit: Label,
    pub hints: SourceLoop,
    /// What OpenMP would give each thread a copy of. Its promise holds only if none of them is in memory.
    pub private: Vec<Object>,
    pub coherence: Coherence,
}

pub struct Switch {
    pub value: Expr,
    pub cases: Vec<Case>,
    pub default: Option<Label>,
    pub body: Stmt,
    pub exit: Label,
    /// It has a case for every value of its enumeration.
    pub exhaustive: bool,
}

#[derive(Clone, Copy)]
pub struct Case {
    pub low: i128,
    pub high: i128,
    pub label: Label,
}

pub struct Asm {
    /// Operands are numbered as in the source: outputs, then inputs.
    pub template: String,
    pub outputs: Vec<AsmOperand>,
    pub inputs: Vec<AsmOperand>,
    pub clobbers: Vec<String>,
}

pub struct AsmOperand {
    /// A place if it is an output, but the address of any operand in memory.
    pub expr: Expr,
    /// `None` for an operand in memory, whose address is passed in a register.
    pub constraint: Option<ir::AsmOperand>,
    /// An output that is also read.
    pub updated: bool,
}

pub struct LabelData {
    pub name: Name,
    /// Where it is defined, or until then where it is first used.
    pub token: u32,
    /// `None` until it is defined.
    pub region: Option<Region>,
    pub used: bool,
}

impl Label {
    /// The value of `&&label`. A computed `goto` is a switch over these.
    pub fn address(self) -> u64 {
        u64::from(self.0) + 1
    }
}

pub struct RegionData {
    /// Always made earlier, and so numbered lower.
    pub parent: Region,
    pub kind: RegionKind,
    pub token: u32,
}

impl Region {
    pub const OUTERMOST: Region = Region(0);
}

#[derive(Clone, Copy)]
pub enum RegionKind {
    Function,
    StatementExpression,
    Where,
    /// The scope of a variable-length array, whose space is given back on leaving.
    Array(Object),
    /// The scope of a variable with a `cleanup` attribute, and the call to make on leaving.
    Cleanup(Expr),
}

pub struct ObjectData {
    pub name: Name,
    pub ty: Type,
    pub token: u32,
    pub storage: Storage,
    pub linkage: Linkage,
    pub attributes: Attributes,
    pub definition: Definition,
    pub usage: Usage,
    /// The last token of its scope, if it is local.
    pub scope_end: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Automatic,
    Register,
    Static,
    Thread,
    /// Static and never written, so that equal ones may be one.
    String,
}

impl Storage {
    pub fn is_automatic(self) -> bool {
        matches!(self, Storage::Automatic | Storage::Register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    None,
    Internal,
    External,
}

/// What the program has done with an object so far.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub named: bool,
    pub read: bool,
    pub written: bool,
    pub address_taken: bool,
    /// The first read, while no write has been seen.
    pub unset_read: Option<u32>,
}

impl ObjectData {
    /// The register that `register int x asm("name")` chose.
    pub fn register(&self) -> Option<Name> {
        Some(self.attributes.asm_name)
            .filter(|name| self.storage == Storage::Register && !name.is_none())
    }
}

pub enum Definition {
    /// Only declared, or automatic and not initialized.
    None,
    /// Static and zero, unless a later declaration has an initializer.
    Tentative,
    Image(Image),
    Items(Vec<Item>),
    Function(Box<Body>),
    /// Another name for this object.
    Alias(Object),
}

/// The constant initial contents of an object, as [`ir::Data`] holds them.
#[derive(Clone, Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    /// Words that hold an object's address plus an offset, by their own offset.
    pub addresses: std::collections::BTreeMap<u32, (Object, i32)>,
    /// More than the type's size if a flexible array member is initialized.
    pub size: u32,
}

/// One step of an initializer. Later ones override earlier ones, and what none covers is zero.
#[derive(Clone, Copy)]
pub struct Item {
    pub offset: u32,
    pub size: u32,
    pub bits: Option<Bits>,
    /// `None` clears the range.
    pub value: Option<Expr>,
}

pub struct Body {
    /// Each parameter, and the type it arrives in, which differs in an old-style definition.
    pub parameters: Vec<(Object, Type)>,
    pub block: Stmt,
    pub closing_brace: u32,
    pub addressed_labels: Vec<Label>,
    /// It does something that can show the inactive cells of its own variables.
    pub reads_inactive_cells: bool,
}

/// What attributes, function specifiers and `asm` labels say of a declaration.
#[derive(Clone, Copy, Default)]
pub struct Attributes {
    flags: u32,
    pub align: Option<u32>,
    pub section: Name,
    pub alias: Name,
    /// The symbol's name, or the register of a `register` variable.
    pub asm_name: Name,
    pub cleanup: Option<Object>,
    pub format: Option<Format>,
    /// Of a constructor or destructor.
    pub priority: Option<u16>,
    /// The size in bytes that `mode` asks for.
    pub mode: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flag {
    AlwaysInline,
    Cold,
    Const,
    Constexpr,
    Constructor,
    Deprecated,
    Destructor,
    GnuInline,
    Inline,
    MayAlias,
    NoDiscard,
    NoInline,
    NoReturn,
    Packed,
    Pure,
    ReturnsTwice,
    Unused,
    Used,
    Weak,
    /// Declared by a call, or as a `__builtin_` form of a library function.
    Implicit,
    /// Some declaration makes the function's definition an external one.
    Emitted,
    /// Defined `extern inline`, which GNU C lets another definition follow.
    Replaceable,
    Parameter,
    /// A parameter that was declared as an array.
    ArrayParameter,
}

/// A function that takes a `printf` or `scanf` format. Arguments count from 0.
#[derive(Clone, Copy)]
pub struct Format {
    pub scans: bool,
    pub string: u8,
    /// `None` if they come in a `va_list`.
    pub first_argument: Option<u8>,
}

impl Attributes {
    pub fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    pub fn set(&mut self, flag: Flag, on: bool) {
        self.flags = self.flags & !(1 << flag as u32) | u32::from(on) << flag as u32;
    }

    /// Adds what `other` says.
    pub fn merge(&mut self, other: &Attributes) {
        self.flags |= other.flags;
        self.align = self.align.max(other.align);
        let names = [
            (&mut self.section, other.section),
            (&mut self.alias, other.alias),
            (&mut self.asm_name, other.asm_name),
        ];
        for (name, new) in names.into_iter().filter(|(_, new)| !new.is_none()) {
            *name = new;
        }
        self.cleanup = other.cleanup.or(self.cleanup);
        self.format = other.format.or(self.format);
        self.priority = other.priority.or(self.priority);
        self.mode = other.mode.or(self.mode);
    }
}
