//! Cranelift, and the memory that holds its code.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use connex_isa::Machine;
use cranelift_codegen::Context;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module};

use super::region::Region;
use super::tally::Tallies;
use super::translate::translate;
use crate::engine::kernels::Simd;
use crate::engine::step::Op;
use crate::state::thread::{Layout, Thread};

/// What a region is compiled for.
pub(super) struct Target {
    pub machine: Arc<Machine>,
    pub layout: Layout,
    /// Whether the region keeps tallies.
    pub profiled: bool,
    pub simd: Simd,
    /// The address of the table of regions that it may jump to.
    pub table: usize,
    pub ahead: bool,
}

/// A region's code, and the data at whose addresses the code points.
#[derive(Default)]
pub(super) struct Compiled {
    pub address: u32,
    pub ahead: bool,
    /// The addresses of its instructions.
    pub instructions: Vec<u32>,
    pub code: usize,
    pub trampoline: usize,
    pub tallies: Tallies,
    #[expect(clippy::vec_box, reason = "each op must stay where it is")]
    pub ops: Vec<Box<Op>>,
}

/// Calls the region given first with the other arguments: a thread, main memory and fuel.
type Trampoline = unsafe extern "C" fn(usize, *mut Thread, *mut u8, u64) -> i64;

pub(super) struct Compiler {
    module: ManuallyDrop<JITModule>,
    context: Context,
    builder: FunctionBuilderContext,
    trampoline: usize,
}

/// A function of `parameters` words that gives one.
pub(super) fn signature(convention: CallConv, parameters: usize) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params = vec![AbiParam::new(I64); parameters];
    signature.returns.push(AbiParam::new(I64));
    signature
}

/// Regions take a thread, main memory and fuel, and return fuel.
pub(super) fn region_signature() -> Signature {
    signature(CallConv::Tail, 3)
}

impl Compiler {
    /// `None` on a host that Cranelift does not serve.
    pub fn new() -> Option<Self> {
        let mut flags = settings::builder();
        let verify = if cfg!(debug_assertions) {
            "true"
        } else {
            "false"
        };
        let settings = [
            ("opt_level", "none"),
            ("enable_verifier", verify),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
        ];
        settings
            .iter()
            .try_for_each(|(name, value)| flags.set(name, value))
            .ok()?;
        let isa = cranelift_native::builder()
            .ok()?
            .finish(settings::Flags::new(flags))
            .ok()?;
        (cfg!(target_endian = "little") && isa.pointer_type() == I64).then_some(())?;
        let module = JITModule::new(JITBuilder::with_isa(
            isa,
            cranelift_module::default_libcall_names(),
        ));
        let mut compiler = Self {
            context: module.make_context(),
            module: ManuallyDrop::new(module),
            builder: FunctionBuilderContext::new(),
            trampoline: 0,
        };
        let signature = signature(compiler.module.isa().default_call_conv(), 4);
        compiler.trampoline = compiler.define(signature, |builder, _| {
            let entry = builder.create_block();
            builder.append_block_params_for_function_params(entry);
            builder.switch_to_block(entry);
            let arguments = builder.block_params(entry).to_vec();
            let region = builder.import_signature(region_signature());
            let call = builder
                .ins()
                .call_indirect(region, arguments[0], &arguments[1..]);
            let fuel = builder.inst_results(call)[0];
            builder.ins().return_(&[fuel]);
        })?;
        Some(compiler)
    }

    pub fn compile(&mut self, region: &Region, target: &Target) -> Option<Compiled> {
        let mut compiled = Compiled {
            address: region.nodes[0].address,
            ahead: target.ahead,
            instructions: region.nodes.iter().map(|node| node.address).collect(),
            trampoline: self.trampoline,
            ..Compiled::default()
        };
        compiled.code = self.define(region_signature(), |builder, module| {
            translate(region, target, builder, module, &mut compiled);
        })?;
        Some(compiled)
    }

    fn define(
        &mut self,
        signature: Signature,
        build: impl FnOnce(&mut FunctionBuilder, &mut JITModule),
    ) -> Option<usize> {
        let function: FuncId = self.module.declare_anonymous_function(&signature).ok()?;
        self.context.func.signature = signature;
        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        build(&mut builder, &mut self.module);
        builder.seal_all_blocks();
        builder.finalize(self.module.target_config());
        let defined = self.module.define_function(function, &mut self.context);
        debug_assert!(
            !matches!(defined, Err(cranelift_module::ModuleError::Compilation(_))),
            "{defined:?}"
        );
        self.module.clear_context(&mut self.context);
        defined.ok()?;
        self.module.finalize_definitions().ok()?;
        Some(
            self.module
                .get_finalized_function(function)
                .expose_provenance(),
        )
    }
}

/// Runs a region, and gives the fuel that is left.
///
/// # Safety
/// The thread is connected, and the addresses are those of a live [`Compiled`] and its compiler.
#[inline]
pub(super) unsafe fn enter(trampoline: usize, code: usize, thread: &mut Thread, fuel: u64) -> i64 {
    // SAFETY: the trampoline was built with this signature.
    unsafe {
        std::mem::transmute::<usize, Trampoline>(trampoline)(code, thread, thread.reach.main, fuel)
    }
}

impl Drop for Compiler {
    fn drop(&mut self) {
        // After a panic on the worker's thread, the simulator may still be running the code.
        if !std::thread::panicking() {
            // SAFETY: the module is not used again. Its worker ends only once its regions have been
            // forgotten, and so nothing enters the code.
            unsafe { ManuallyDrop::take(&mut self.module).free_memory() }
        }
    }
}
