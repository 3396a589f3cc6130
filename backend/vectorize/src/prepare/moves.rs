//! Spells out a nest's copies and fills: those of small structs as loads and stores, and the others as loops.

use connex_ir::{Access, Binary, Builder, Condition, Function, Inst, Op, SourceLoop, Type, Value};
use connex_optimize::analysis::Flow;
use connex_optimize::{Context, edit};

/// The most bytes that are moved without a loop.
const LARGEST_RECORD: u64 = 32;

pub fn expand(function: &mut Function, context: &Context) {
    let is_move = |op| matches!(op, Op::CopyBytes { .. } | Op::FillBytes { .. });
    if !function.values.values().any(|inst| is_move(inst.op)) {
        return;
    }
    // Threads that share a loop on a promise have no use for the details.
    let flow = Flow::new(function);
    let is_promised = flow.loops.roots().any(|id| {
        function[flow.loops[id].header]
            .source_loop
            .is_some_and(|it| it.parallel)
    });
    edit::rewrite(function, |builder, inst| {
        let data = builder.function[inst].clone();
        let (Op::CopyBytes { align } | Op::FillBytes { align }) = data.op else {
            return None;
        };
        let divides = |&value: &Value| context.alignment(builder.function, value).min(4) as u8;
        let pointers = &data.args[..1 + usize::from(matches!(data.op, Op::CopyBytes { .. }))];
        let aligned = pointers.iter().map(divides).min()?.max(align);
        let unit = aligned.min(divides(&data.args[2]));
        match builder.function.bits_of(data.args[2]) {
            Some(bytes @ ..=LARGEST_RECORD) => {
                straight(builder, &data, Access::plain(align.min(unit)), bytes as i64)
            }
            _ if is_promised => return None,
            _ => looped(builder, &data, Access::plain(unit.min(2))),
        }
        Some(data.args[0])
    });
}

/// Reads all before it writes any.
fn straight(builder: &mut Builder, data: &Inst, access: Access, bytes: i64) {
    let offsets: Vec<Value> = (0..bytes)
        .step_by(access.bytes.into())
        .map(|it| builder.int(it))
        .collect();
    let values: Vec<Value> = offsets
        .iter()
        .map(|&offset| read(builder, data, access, offset))
        .collect();
    for (offset, value) in offsets.into_iter().zip(values) {
        let to = builder.binary(Binary::Add, data.args[0], offset);
        builder.store(access, to, value);
    }
}

fn looped(builder: &mut Builder, data: &Inst, access: Access) {
    let [header, body, done] = [(); 3].map(|()| builder.function.add_block());
    builder.function[header].source_loop = Some(SourceLoop {
        location: data.location,
        block_move: true,
        ..SourceLoop::default()
    });
    let (zero, offset) = (
        builder.int(0),
        builder.function.add_param(header, Type::I32),
    );
    builder.jump(header, &[zero]);
    builder.block = header;
    let is_more = builder.compare(Condition::LtUnsigned, offset, data.args[2]);
    builder.branch(is_more, body, done);
    builder.block = body;
    let value = read(builder, data, access, offset);
    let to = builder.binary(Binary::Add, data.args[0], offset);
    builder.store(access, to, value);
    let next = builder.binary_with(Binary::Add, offset, access.bytes.into());
    builder.jump(header, &[next]);
    builder.block = done;
}

/// What goes to an offset of the destination.
fn read(builder: &mut Builder, data: &Inst, access: Access, offset: Value) -> Value {
    if let Op::CopyBytes { .. } = data.op {
        let from = builder.binary(Binary::Add, data.args[1], offset);
        return builder.load(Type::I32, access, from);
    }
    let byte = builder.binary_with(Binary::And, data.args[1], 0xFF);
    builder.binary_with(Binary::Mul, byte, 0x0101_0101)
}
