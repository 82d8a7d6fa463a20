"""numba's compiler, set up for the subset: arithmetic as in the C, and no work that is done again later."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import compiler, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.registry import cpu_target
from numba.core.untyped_passes import IRProcessing

from antinoise.native.lowering import api, known_value


def _promoted(*kinds: Any) -> Any:
    """C's rule. numba's own makes a double of a float and an integer."""
    return next((kind for kind in (types.float64, types.float32) if kind in kinds), types.int64)


def _arithmetic(operation: Any) -> Any:
    def apply(typing: Any, a: Any, b: Any) -> Any:
        if isinstance(a, types.Number | types.Boolean) and isinstance(b, types.Number | types.Boolean):
            a = b = _promoted(a, b, operation is operator.truediv and types.float32)
        found = typing.resolve_function_type(operation, (a, b), {})
        return found, lambda context, builder, _, pair: context.get_function(operation, found)(builder, pair)

    return api.intrinsic(apply)


def _extreme(beats: Any) -> Any:
    def choose(typing: Any, *given: Any) -> Any:
        kind = _promoted(*given)

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            best, *others = (
                context.cast(builder, builder.extract_value(arguments[0], i), each, kind)
                for i, each in enumerate(given)
            )
            for other in others:
                best = builder.select(compare(builder, (other, best)), other, best)
            return best

        return kind(types.StarArgTuple.from_types(given)), emit

    return api.intrinsic(choose)


_ARITHMETIC = {
    each: _arithmetic(each) for each in (operator.add, operator.sub, operator.mul, operator.truediv)
}
_BUILT_IN = {"max": _extreme(operator.gt), "min": _extreme(operator.lt)}


@register_pass(mutates_CFG=False, analysis_only=False)
class _SinglePrecision(FunctionPass):
    """Otherwise a literal or an integer would make each sum a double: slower, and rounded unlike the C."""

    _name = "single_precision"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                value, where = statement.value, statement.loc
                if isinstance(value, ir.Const | ir.Global) and isinstance(value.value, float):
                    statement.value = ir.Global("single", np.float32(value.value), where)
                elif isinstance(value, ir.Global) and value.name in _BUILT_IN:
                    statement.value = ir.Global("extreme", _BUILT_IN[value.name], where)
                elif isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop"):
                    operation = value.fn if value.op == "binop" else value.immutable_fn
                    if operation in _ARITHMETIC:
                        callee = block.scope.redefine("$arithmetic", where)
                        named = ir.Global("arithmetic", _ARITHMETIC[operation], where)
                        block.body.insert(_index(block.body, statement), ir.Assign(named, callee, where))
                        statement.value = ir.Expr.call(callee, (value.lhs, value.rhs), (), where)
        return True


def _index(statements: list[Any], statement: Any) -> int:
    return next(i for i, each in enumerate(statements) if each is statement)


class _Library(JITCodeLibrary):
    """LLVM's passes over the whole module include those that numba would first run on each function."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def add_ir_module(self, module: Any) -> None:
        """numba puts a call between C's convention and a routine's body. This lets LLVM join the two."""
        bodies = []
        for function in module.functions:
            if function.name.startswith("cfunc."):
                instructions = (each for block in function.blocks for each in block.instructions)
                for call in (each for each in instructions if "noinline" in getattr(each, "attributes", ())):
                    call.attributes.clear()
                    bodies.append(call.callee.name)
        super().add_ir_module(module)
        for name in bodies:
            self._final_module.get_function(name).linkage = "internal"


class _Fragment(_Library):
    """For a routine that is inlined. It is optimised in its callers, and needs no machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class Pipeline(compiler.CompilerBase):
    library: type[_Library] = _Library

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        passes.add_pass_after(_SinglePrecision, IRProcessing)
        passes.finalize()
        return [passes]


def per_sample_pipeline(known: dict[str, int]) -> type[Pipeline]:
    """One that neither unrolls nor vectorises loops, and takes the final fields in `known` as constants."""

    class Library(_Library):
        def add_ir_module(self, module: Any) -> None:
            for name, value in known.items():
                known_value(module, name, value)
            for function in module.functions:
                function.attributes.add("optsize")
            super().add_ir_module(module)

        def _optimize_final_module(self) -> None:
            for _ in range(2):  # loops over one channel vanish too late for the first round to gain by it
                super()._optimize_final_module()

    return type("PerSamplePipeline", (Pipeline,), {"library": Library})


class _FragmentPipeline(Pipeline):
    library = _Fragment


def fragment(function: Any, signature: Any, options: dict[str, Any]) -> Any:
    """What lowers a call to `function` into a copy of its body."""
    flags: Any = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, options | {"nopython": True, "forceinline": True})
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    result = compiler.compile_extra(
        *contexts,
        function,
        signature.args,
        signature.return_type,
        flags,
        {},
        pipeline_class=_FragmentPipeline,
    )

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    return emit
