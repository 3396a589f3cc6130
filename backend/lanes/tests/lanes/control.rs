//! Random control flow, hints and hazards.

use connex_ir::Coherence;
use connex_ir::Random;

use crate::generate::with_control_flow;
use crate::harness::{Column, cases, check};

#[test]
fn random_control_flow_gives_every_cell_its_own_result() {
    for seed in cases(600) {
        let random = &mut Random(seed);
        let program = with_control_flow(random);
        // With few distinct columns the cells often agree, so masks are often full or empty.
        let inputs = [1, 2, 3, 8].map(|distinct| {
            let columns: Vec<Column> = (0..distinct)
                .map(|_| std::array::from_fn(|_| random.edgy() as u16))
                .collect();
            let cells = (0..8).map(|cell| columns[cell % distinct]).collect();
            (cells, [random.edgy() as i32, random.edgy() as i32])
        });
        let forced = [
            Coherence::Unknown,
            Coherence::Unknown,
            Coherence::Masked,
            Coherence::Coherent,
        ];
        check(
            &program,
            random.pick(&forced),
            &inputs,
            &format!("seed {seed}"),
        );
    }
}
