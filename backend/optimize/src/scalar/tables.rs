//! A switch that only chooses constants becomes a load from a table.

use connex_ir::{
    Access, Binary, Block, Builder, Condition, Data, Edge, Function, Module, Op, Operands,
    Relocation, Terminator, Type, Value,
};

const FEWEST_CASES: usize = 4;
/// How many entries a table may have for each case.
const SPREAD: usize = 6;

pub(crate) fn tabulate_switches(module: &mut Module) {
    let mut functions = std::mem::take(&mut module.functions);
    for function in &mut functions {
        for block in function.blocks.keys() {
            if let Some(rows) = Rows::new(function, block) {
                rows.look_up(module, function, block);
            }
        }
    }
    module.functions = functions;
}

/// A block's terminator, with the edges that only return a constant led to one new block instead.
fn with_common_return(function: &mut Function, block: Block) -> Terminator {
    let (mut terminator, common) = (function[block].terminator.clone(), function.add_block());
    for edge in terminator.edges_mut() {
        if let Terminator::Return(Some(result)) = function[edge.to].terminator
            && function[edge.to].insts.is_empty()
            && function[result].op.is_floating()
        {
            if function[common].params.is_empty() {
                let param = function.add_param(common, function.result);
                function[common].terminator = Terminator::Return(Some(param));
                function[common].location = function[edge.to].location;
            }
            *edge = Edge::new(common, &[result]);
        }
    }
    terminator
}

/// The arguments that each case, from `low` on, hands to one block.
struct Rows {
    value: Value,
    low: i64,
    to: Block,
    args: Vec<Operands>,
    default: Edge,
}

impl Rows {
    fn new(function: &mut Function, block: Block) -> Option<Rows> {
        let Terminator::Switch { .. } = function[block].terminator else {
            return None;
        };
        let terminator = with_common_return(function, block);
        let Terminator::Switch {
            value,
            cases,
            edges,
        } = &terminator
        else {
            return None;
        };
        let numbers = || cases.iter().map(|&case| Type::I32.signed(case));
        let (low, high) = (numbers().min()?, numbers().max()?);
        let (length, default) = ((high - low + 1) as usize, edges[cases.len()].clone());
        let to = edges[0].to;
        let joins = |edge: &Edge| edge.to == to;
        if function[*value].ty != Type::I32
            || cases.len() < FEWEST_CASES
            || length > SPREAD * cases.len()
            || !edges[..cases.len()].iter().all(joins)
        {
            return None;
        }
        let filler = if length == cases.len() {
            &edges[0]
        } else {
            Some(&default).filter(|edge| joins(edge))?
        };
        let mut args = vec![filler.args.clone(); length];
        numbers()
            .zip(edges)
            .for_each(|(case, edge)| args[(case - low) as usize] = edge.args.clone());
        let rows = Rows {
            value: *value,
            low,
            to,
            args,
            default,
        };
        let is_constant = |value: Value| {
            function[value].ty == Type::I32
                && matches!(function[value].op, Op::Const(_) | Op::Address(..))
        };
        let varying: Vec<usize> = (0..rows.args[0].len())
            .filter(|&index| rows.varies(index))
            .collect();
        (!varying.is_empty()
            && varying
                .iter()
                .all(|&index| rows.column(index).all(is_constant)))
        .then_some(rows)
    }

    fn column(&self, index: usize) -> impl Iterator<Item = Value> {
        self.args.iter().map(move |args| args[index])
    }

    fn varies(&self, index: usize) -> bool {
        self.column(index).any(|value| value != self.args[0][index])
    }

    fn look_up(&self, module: &mut Module, function: &mut Function, block: Block) {
        let inside = function.add_block();
        let mut builder = Builder::ending(function, block);
        let row = builder.binary_with(Binary::Add, self.value, -self.low);
        let length = builder.int(self.args.len() as i64);
        let covered = builder.compare(Condition::LtUnsigned, row, length);
        builder.branch(covered, inside, self.default.clone());
        builder.block = inside;
        let mut args = self.args[0].clone();
        for index in (0..args.len()).filter(|&index| self.varies(index)) {
            let (data, access) = self.table(module, builder.function, index);
            let offset = builder.binary_with(Binary::Shl, row, access.bytes.ilog2().into());
            let start = builder.address(data.symbol, 0);
            let address = builder.binary(Binary::Add, offset, start);
            args[index] = builder.load(Type::I32, access, address);
            module.data.push(data);
        }
        builder.jump(self.to, &args);
    }

    fn table(&self, module: &mut Module, function: &Function, index: usize) -> (Data, Access) {
        let small = self.column(index).all(|value| {
            function
                .signed_of(value)
                .is_some_and(|it| i8::try_from(it).is_ok())
        });
        let size = if small { 1 } else { 4 };
        let mut data = Data::zeroed(
            module.fresh("switch.table"),
            self.args.len() as u32 * size,
            size,
        );
        data.read_only = true;
        for value in self.column(index) {
            if let Op::Address(symbol, addend) = function[value].op {
                data.relocations.push(Relocation {
                    offset: data.bytes.len() as u32,
                    symbol,
                    addend,
                });
            }
            data.bytes
                .extend(&function.bits_of(value).unwrap_or(0).to_le_bytes()[..size as usize]);
        }
        (
            data,
            Access {
                signed: small,
                ..Access::plain(size as u8)
            },
        )
    }
}
