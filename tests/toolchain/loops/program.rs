//! A random program: a loop, a nest and a divergent loop, each called at several sizes and overlaps.

use super::kernel::{Kernel, Kind, POINTERS, RESULTS};
use connex_ir::Random;

const CALLS: usize = 3;

const PRELUDE: &str = "#include <stdint.h>
#ifdef TRACE
unsigned char touched[1 << 23];
static inline void *touch(void *p, int size) {
    while (size--) touched[((uintptr_t)p + size) % sizeof touched] = 1;
    return p;
}
#define AT(p, i) (*(__typeof__(p))touch(&(p)[i], sizeof *(p)))
#else
#define AT(p, i) (p)[i]
#endif
static inline int least(int a, int b) { return a < b ? a : b; }
static inline int most(int a, int b) { return a > b ? a : b; }
volatile int zero;
";

pub struct Program {
    pub source: String,
    /// The global arrays, each with whether it holds floats.
    pub arrays: Vec<(String, bool)>,
}

/// `n`, `m`, `k`, `w`, `v` and `x`.
fn sizes(dice: &mut Random, kind: Kind, cells: i64) -> [i64; 6] {
    let blocks = dice.pick(&[
        0,
        1,
        1,
        2,
        2,
        3,
        if kind == Kind::Nest { 4 } else { 640 / cells },
    ]);
    let n = (blocks * cells
        + if dice.chance(60) {
            dice.between(-2, 3)
        } else {
            dice.between(0, cells)
        })
    .max(0);
    let m = if dice.chance(20) {
        dice.between(0, 2)
    } else {
        dice.between(3, (900 / n.max(1)).clamp(3, 24))
    };
    let w = dice.pick(&[n, n, n + 1, n + 2, n + 7, 2 * n + 4, 3 * n, n / 2]);
    [
        n,
        m,
        dice.pick(&[0, 1, 2, 3, 3, 2, 4, 9]),
        w,
        dice.pick(&[1, 2, 5, m, -3, 0]),
        dice.pick(&[0, 1, -5, 200, 30000, 70000]),
    ]
}

impl Program {
    pub fn new(dice: &mut Random, cells: i64) -> Program {
        let mut program = Program {
            source: PRELUDE.into(),
            arrays: vec![("results".into(), false)],
        };
        program.source += &format!("long long results[3][{CALLS}][{RESULTS}];\n");
        let calls: String = [Kind::Loop, Kind::Nest, Kind::Divergent]
            .into_iter()
            .map(|kind| program.kernel(dice, kind, cells))
            .collect();
        program.source += &format!("int main(void) {{\n{calls}}}\n");
        program
    }

    /// Adds a kernel and its arrays, and returns its calls.
    fn kernel(&mut self, dice: &mut Random, kind: Kind, cells: i64) -> String {
        let name = format!("{kind:?}").to_lowercase();
        let mut calls = [(); CALLS].map(|()| sizes(dice, kind, cells));
        let (constant, global) = (dice.chance(35), dice.chance(35));
        if constant {
            calls = [calls[0]; CALLS];
        }
        let span = |[n, m, k, w, v, _]: [i64; 6]| {
            (n.max(m).max(k) + 4) * (v.abs() + 5)
                + (4 * (k.max(m) + 4) + m + n.min(m + k) + 8) * w
                + 600
        };
        let reach = calls.into_iter().map(span).max().expect("there are calls");
        let mut prologue = String::new();
        for (size, value) in ["n", "m", "k", "w", "v"]
            .iter()
            .zip(calls[0])
            .filter(|_| constant)
        {
            prologue += &format!("{size} = {value};\n");
        }
        for pointer in (0..POINTERS).filter(|_| global) {
            prologue += &format!(
                "p{pointer} = {name}{pointer} + {};\n",
                reach + dice.between(0, 3)
            );
        }
        let mut kernel = Kernel::new(dice, kind);
        let (types, definition) = (kernel.types, kernel.write(&name, &prologue));
        for (pointer, ty) in types.iter().enumerate() {
            self.source += &format!("{ty} {name}{pointer}[{}];\n", 2 * reach + 1000);
            self.arrays
                .push((format!("{name}{pointer}"), *ty == "float"));
        }
        self.source += &definition;
        let call = |(number, sizes): (usize, [i64; 6])| {
            let (start, overlaps) = (reach + dice.between(150, 300), dice.chance(35));
            let pointer =
                |pointer: usize| match overlaps && types[pointer] == types[0] && dice.chance(60) {
                    true => format!(
                        "{name}0 + {}, ",
                        start
                            + if pointer == 0 {
                                0
                            } else {
                                dice.pick(&[0, 0, 0, 1, -1, 2, 17, -130, 300])
                            }
                    ),
                    false => format!("{name}{pointer} + {start}, "),
                };
            let pointers: String = (0..POINTERS).map(pointer).collect();
            let sizes: String = sizes
                .iter()
                .map(|size| format!("zero + {size}, "))
                .collect();
            format!(
                "{name}({pointers}{sizes}results[{}][{number}]);\n",
                kind as usize
            )
        };
        calls.into_iter().enumerate().map(call).collect()
    }
}
