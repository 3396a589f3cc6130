//! A random program: a kernel of each kind, called at several sizes and overlaps.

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
static inline unsigned bits_of(float value) { return (union { float f; unsigned u; }){value}.u; }
volatile int zero;
float readings[2048];
";

#[derive(Clone, Copy)]
pub enum Contents {
    Integers,
    Floats,
    /// Negative floats, with the odd NaN and zero of either sign. They are only compared.
    Readings,
}

impl Contents {
    pub fn fill(self, bytes: &mut [u8], dice: &mut Random) {
        let mask = dice.pick(&[!0, !0, 0x0303_0303, 0x8081_80FF]);
        let rarity = dice.pick(&[8, 500, 100_000]);
        for word in bytes.chunks_exact_mut(4) {
            let bits = dice.bits() as u32;
            let float = bits as i16 as f32 / 9.0;
            word.copy_from_slice(&match self {
                Contents::Integers => (bits & mask).to_le_bytes(),
                Contents::Floats => float.to_le_bytes(),
                Contents::Readings => {
                    let odd = [f32::NAN, -0.0, 0.0].get((bits % rarity) as usize);
                    odd.unwrap_or(&-float.abs()).to_le_bytes()
                }
            });
        }
    }
}

pub struct Program {
    pub source: String,
    /// The global arrays.
    pub arrays: Vec<(String, Contents)>,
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
            arrays: vec![
                ("results".into(), Contents::Integers),
                ("readings".into(), Contents::Readings),
            ],
        };
        program.source += &format!(
            "long long results[{}][{CALLS}][{RESULTS}];\n",
            Kind::ALL.len()
        );
        let calls: String = Kind::ALL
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
            let contents = match *ty {
                "float" => Contents::Floats,
                _ => Contents::Integers,
            };
            self.arrays.push((format!("{name}{pointer}"), contents));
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
