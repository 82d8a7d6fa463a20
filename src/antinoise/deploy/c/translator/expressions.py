"""Python's expressions in C, each with its type."""

import ast
import math
import operator
from collections import ChainMap
from collections.abc import Callable
from enum import IntEnum
from typing import Any, NamedTuple

from antinoise.deploy.c.translator.program import NotInSubsetError, Program, is_part, literal, plain, variable
from antinoise.native import vectors
from antinoise.native.compiler import Routine
from antinoise.native.parts import ELEMENTS, Double, Floats, Rows, Wide
from antinoise.native.slots import Virtual

CHOICE, OR, AND, COMPARISON, SUM, PRODUCT, UNARY, ATOM = range(8)  # how tightly an operator binds
NUMBERS = (bool, int, Wide, float, Double)  # each may stand for those after it
_LITERALS = (bool, int, float)
_ARITHMETIC = {ast.Add: ("+", SUM), ast.Sub: ("-", SUM), ast.Mult: ("*", PRODUCT), ast.Div: ("/", PRODUCT)}
_WHOLE = {ast.FloorDiv: "floor_divide", ast.Mod: "modulo"}  # C's own round toward zero
_BITWISE = {ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&"}
_COMPARISONS = {
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
}
_LIBM = (math.sqrt, math.exp, math.log, math.sin, math.cos, math.tanh, math.atan2)
_ONE_LANE = ("LANES", "BLOCK")


class Code(NamedTuple):
    text: str
    kind: Any
    binding: int = ATOM
    value: Any = None  # if it is known now
    writes: bool = False  # whether working it out changes memory

    def under(self, binding: int) -> str:
        """As an operand."""
        return self.text if self.binding >= binding else f"({self.text})"


class OutOfScopeError(Exception):
    """The variable was assigned only inside a block that has ended."""


class Expressions:
    """Those of one function. `translate_callee` gives a routine's name in C."""

    def __init__(self, program: Program, routine: Routine, translate_callee: Callable[..., str]) -> None:
        self.program, self.function, self._translate_callee = program, routine.function, translate_callee
        self.scope: ChainMap[str, Any] = ChainMap()
        self.read: set[str] = set()
        self.writes = False

    def refuse(self, node: ast.AST, why: str = "is not in the subset") -> NotInSubsetError:
        return NotInSubsetError(f"{self.function.__name__}: `{ast.unparse(node).splitlines()[0]}` {why}")

    def of(self, node: ast.expr, *kinds: Any) -> Code:
        """`kinds`, if any, are those that are allowed. An integer may stand for a float."""
        translate = getattr(self, f"_{type(node).__name__.lower()}", None)
        if translate is None:
            raise self.refuse(node)
        code = translate(node)
        if kinds and not any(fits(code.kind, kind) for kind in kinds):
            raise self.refuse(node, "has the wrong type")
        if kinds == (Double,) and code.kind is float:  # compilers warn unless it is said
            return code._replace(text=f"(double){code.under(UNARY)}", kind=Double, binding=UNARY)
        return code

    def _operands(self, node: ast.AST, *terms: ast.expr) -> tuple[Code, ...]:
        return self._unmixed(node, *(self.of(term, *NUMBERS) for term in terms))

    def _unmixed(self, node: ast.AST, *codes: Code) -> tuple[Code, ...]:
        if {float, Double} <= {code.kind for code in codes}:
            raise self.refuse(node, "mixes single and double precision")
        return codes

    def _joined(self, node: ast.AST, text: str, kind: Any, binding: int, *operands: Code) -> Code:
        if sum(operand.writes for operand in operands) > 1:
            raise self.refuse(node, "depends on an order that C does not promise")
        return Code(text, kind, binding, writes=any(operand.writes for operand in operands))

    def _global(self, node: ast.expr) -> Any:
        """What a name, or a dotted one, stands for outside the function. None for anything else."""
        if isinstance(node, ast.Attribute):
            return getattr(self._global(node.value), node.attr, None)
        if not isinstance(node, ast.Name) or node.id in self.function.__code__.co_varnames:
            return None
        return self.function.__globals__.get(node.id, self.function.__builtins__.get(node.id))  # type: ignore[attr-defined]

    def _known(self, node: ast.AST, owner: str, name: str, value: Any) -> Code:
        if not isinstance(value, _LITERALS):
            raise self.refuse(node)
        return Code(self.program.macro(owner, name, value), _kind_of(value), value=value)

    def _constant(self, node: ast.Constant) -> Code:
        if not isinstance(node.value, _LITERALS):
            raise self.refuse(node)
        return Code(literal(node.value), _kind_of(node.value), value=node.value)

    def _name(self, node: ast.Name) -> Code:
        if node.id in self.scope:
            self.read.add(node.id)
            return Code(variable(node.id), self.scope[node.id])
        if node.id in self.function.__code__.co_varnames:
            raise OutOfScopeError(node.id)
        if node.id in _ONE_LANE:
            return Code("1", int, value=1)
        owner = module_name(self.function) if node.id.startswith("_") else "the"
        return self._known(node, owner, node.id, self._global(node))

    def _attribute(self, node: ast.Attribute) -> Code:
        if (value := self._global(node)) is not None:
            return self._known(
                node, type(value).__name__ if isinstance(value, IntEnum) else "math", node.attr, value
            )
        read, used = set(self.read), {kind: set(names) for kind, names in self.program.used.items()}
        owner = self.of(node.value)
        if not (is_part(owner.kind) and node.attr in owner.kind.fields):
            raise self.refuse(node)
        if (value := self.program.constant(owner.kind, node.attr)) is not None:
            self.read, self.program.used = read, used  # the way to it is not needed
            return self._known(node, owner.kind.__name__, node.attr, value)
        self.program.used.setdefault(owner.kind, set()).add(node.attr)
        return Code(f"{owner.text}->{variable(node.attr)}", plain(self.program.held(owner.kind, node.attr)))

    def _subscript(self, node: ast.Subscript) -> Code:
        if (
            isinstance(node.value, ast.Attribute)
            and node.value.attr == "shape"
            and ast.unparse(node.slice) == "1"
        ):
            return Code(f"{self.of(node.value.value, Rows).text}.length", int)
        array, index = self.of(node.value, Rows, *ELEMENTS), node.slice
        if not isinstance(index, ast.Slice):
            at = self.of(index, int)
            if array.kind is Rows:
                return self._joined(node, f"row_of({array.text}, {at.text})", Floats, ATOM, array, at)
            return self._joined(
                node, f"{array.under(ATOM)}[{at.text}]", ELEMENTS[array.kind], ATOM, array, at
            )
        start = self.of(index.lower, int) if index.lower else Code("0", int)
        if index.step or (index.upper and array.kind is not Rows):
            raise self.refuse(node)
        if array.kind is not Rows:
            return self._joined(node, f"{array.text} + {start.under(PRODUCT)}", array.kind, SUM, array, start)
        stop = self.of(index.upper, int) if index.upper else Code("INT_MAX", int)
        return self._joined(
            node, f"rows_of({array.text}, {start.text}, {stop.text})", Rows, ATOM, array, start, stop
        )

    def _unaryop(self, node: ast.UnaryOp) -> Code:
        if isinstance(node.op, ast.Not):
            a = self.of(node.operand, bool)
            return Code(f"!{a.under(ATOM)}", bool, UNARY, None if a.value is None else not a.value, a.writes)
        if not isinstance(node.op, ast.USub):
            raise self.refuse(node)
        a = self.of(node.operand, *NUMBERS)
        return Code(f"-{a.under(ATOM)}", widest(a), UNARY, None if a.value is None else -a.value, a.writes)

    def _binop(self, node: ast.BinOp) -> Code:
        (a, b), sign = self._operands(node, node.left, node.right), type(node.op)
        kind = widest(a, b)
        if sign in _BITWISE and fits(kind, Wide):
            if sign is ast.LShift:  # C may not shift a negative number left
                text = f"{a.under(PRODUCT)} * ((int64_t)1 << {b.under(UNARY)})"
                return self._joined(node, text, Wide, PRODUCT, a, b)
            text = f"({a.under(UNARY)} {_BITWISE[sign]} {b.under(UNARY)})"
            return self._joined(node, text, widest(a) if sign is ast.RShift else kind, ATOM, a, b)
        if sign in _WHOLE and kind is int:
            return a if (sign, b.value) == (ast.FloorDiv, 1) else self._call_c(node, _WHOLE[sign], int, a, b)
        if sign is ast.Pow and kind is float:
            return (
                self._call_c(node, "squared", float, a)
                if b.value == 2
                else self._call_c(node, "powf", float, a, b)
            )
        if sign not in _ARITHMETIC:
            raise self.refuse(node)
        symbol, binding = _ARITHMETIC[sign]
        if sign is ast.Div and fits(kind, Wide):
            a, kind = a._replace(text=f"(float){a.under(UNARY)}", binding=UNARY), float
        return self._joined(node, f"{a.under(binding)} {symbol} {b.under(binding + 1)}", kind, binding, a, b)

    def _compare(self, node: ast.Compare) -> Code:
        terms = [node.left, *node.comparators]
        if len(terms) > 2:
            if any(self.of(term).writes for term in terms[1:-1]):
                raise self.refuse(node)
            links = [
                ast.Compare(a, [sign], [b]) for a, sign, b in zip(terms, node.ops, terms[1:], strict=False)
            ]
            return self._boolop(ast.BoolOp(ast.And(), list(links)))
        if type(node.ops[0]) not in _COMPARISONS:
            raise self.refuse(node)
        (symbol, holds), (a, b) = _COMPARISONS[type(node.ops[0])], self._operands(node, *terms)
        code = self._joined(node, f"{a.under(SUM)} {symbol} {b.under(SUM)}", bool, COMPARISON, a, b)
        return code if a.value is None or b.value is None else code._replace(value=holds(a.value, b.value))

    def _boolop(self, node: ast.BoolOp) -> Code:
        decisive = isinstance(node.op, ast.Or)
        terms: list[Code] = []
        for term in node.values:
            code = self.of(term, bool)
            if code.value is None or (code.value is decisive and terms):
                terms.append(code)
            if code.value is decisive:  # what follows is never looked at, and may not exist
                break
        if len(terms) < 2:
            return terms[0] if terms else code
        text = (" || " if decisive else " && ").join(term.under(COMPARISON) for term in terms)
        return Code(text, bool, OR if decisive else AND, writes=any(term.writes for term in terms))

    def _ifexp(self, node: ast.IfExp) -> Code:
        test = self.of(node.test, bool)
        if test.value is not None:
            return self.of(node.body if test.value else node.orelse)
        a = self.of(node.body)
        b = self.of(node.orelse, *(NUMBERS if a.kind in NUMBERS else [a.kind]))
        self._unmixed(node, a, b)
        kind = a.kind if a.kind == b.kind else widest(a, b)
        text = f"{test.under(OR)} ? {a.under(OR)} : {b.under(OR)}"
        return Code(text, kind, CHOICE, writes=test.writes or a.writes or b.writes)

    def _call_c(self, node: ast.AST, name: str, kind: Any, *arguments: Code) -> Code:
        if name in self.scope:
            raise self.refuse(node, f"needs C's {name}, which a variable hides")
        return self._joined(node, f"{name}({', '.join(a.text for a in arguments)})", kind, ATOM, *arguments)

    def _call(self, node: ast.Call) -> Code:
        callee, given = self._global(node.func), node.args
        if node.keywords:
            raise self.refuse(node)
        if isinstance(callee, Routine):
            *parameters, result = map(plain, callee.kinds.values())
            if len(given) != len(parameters):
                raise self.refuse(node, "has the wrong number of arguments")
            arguments = list(map(self.of, given, parameters, strict=True))
            if isinstance(callee, Virtual):
                callee = callee.routine_for(arguments[0].kind)
            name = self._translate_callee(callee, *(argument.kind for argument in arguments))
            code = self._call_c(node, name, result, *arguments)
            self.writes |= name in self.program.impure
            return code._replace(writes=code.writes or name in self.program.impure)
        if callee in (vectors.load, vectors.load_block):
            return self.of(ast.Subscript(given[0], given[1]), float)  # type: ignore[call-arg]
        if callee in (vectors.repeat, vectors.repeat_block, vectors.total):
            return self.of(given[0], float)._replace(kind=float)
        if callee is len:
            return Code(f"{self.of(given[0], Rows).text}.count", int)
        a, *others = self._operands(node, *given)
        if callee in (int, float):
            return self._joined(node, f"({callee.__name__}){a.under(UNARY)}", callee, UNARY, a)
        if any(each.kind in (Wide, Double) for each in (a, *others)):
            raise self.refuse(node, "is not in the subset for 64 bits")
        if callee is abs:
            return self._call_c(node, "abs" if widest(a) is int else "fabsf", widest(a), a)
        if callee in _LIBM:
            return self._call_c(node, f"{callee.__name__}f", float, a, *others)
        if callee not in (min, max) or not others:
            raise self.refuse(node)
        for b in others:
            a = self._call_c(node, f"{callee.__name__}_{widest(a, b).__name__}", widest(a, b), a, b)
        return a

    def as_assignment(self, node: ast.Call) -> ast.Assign | None:
        """What a call that stores a vector comes to, with one lane."""
        callee, given = self._global(node.func), node.args
        if callee is vectors.store:
            return ast.Assign([ast.Subscript(given[0], given[1])], given[2], lineno=0)  # type: ignore[call-arg]
        if callee is vectors.transpose_tile:
            out, values = (ast.Subscript(array, ast.Constant(0)) for array in given[::2])  # type: ignore[call-arg]
            return ast.Assign([out], values, lineno=0)
        return None


def fits(kind: Any, wanted: Any) -> bool:
    if is_part(kind) and is_part(wanted):
        return issubclass(kind, wanted)
    return kind == wanted or (kind in NUMBERS and wanted in NUMBERS[NUMBERS.index(kind) :])


def widest(*codes: Code) -> Any:
    return max([int, *(code.kind for code in codes)], key=NUMBERS.index)


def _kind_of(value: Any) -> Any:
    return Wide if isinstance(value, int) and abs(value) >= 2**31 else plain(type(value))


def module_name(function: Callable[..., Any]) -> str:
    return function.__module__.rpartition(".")[2]
