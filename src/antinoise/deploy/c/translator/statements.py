"""Python's functions and statements in C, with their comments."""

import ast
import inspect
from collections.abc import Iterator
from functools import partial
from typing import Any

from antinoise.deploy.c.translator.expressions import NUMBERS, SUM, Expressions, OutOfScopeError, module_name
from antinoise.deploy.c.translator.program import (
    NotInSubsetError,
    Program,
    comment,
    is_part,
    plain,
    source_of,
    variable,
)
from antinoise.dsp.arithmetic import add_scaled, dot, set_scaled
from antinoise.native.compiler import Routine
from antinoise.native.numbers import within

# These have a version of their own in C, and say here whether they write to memory.
_PRIMITIVES: dict[Any, bool] = {dot: False, add_scaled: True, set_scaled: True, within: False}
_UPDATES = {ast.Add: "+=", ast.Sub: "-=", ast.Mult: "*=", ast.Div: "/="}
_INDENT = "    "


def translate(program: Program, routine: Any, *given: Any) -> str:
    """Add a routine to the program, after those that it calls. Returns its name in C.

    `given` are the types of a call's arguments. Each kind of part in a slot gets a version of its own.
    """
    function = routine.function
    if routine in _PRIMITIVES:
        program.impure |= {function.__name__} if _PRIMITIVES[routine] else set()
        return function.__name__
    pairs = zip(routine.kinds.items(), given, strict=False)
    narrowed = {name: kind for (name, declared), kind in pairs if is_part(kind) and kind is not declared}
    words = (module_name(function), function.__name__.lstrip("_"), *(k.__name__ for k in narrowed.values()))
    name = "_".join(words)
    if name not in program.functions:
        program.functions[name] = _Function(program, routine, name, routine.kinds | narrowed).text()
    return name


class _Function:
    def __init__(self, program: Program, routine: Routine, name: str, kinds: dict[str, Any]) -> None:
        self._program, self._routine, self._name = program, routine, name
        self._source, self._comments = source_of(routine.function)
        *parameters, (_, self._result) = ((name, plain(kind)) for name, kind in kinds.items())
        self._parameters = dict(parameters)
        self._kinds: dict[str, Any] = {}  # of every local variable
        self._hoisted: dict[str, Any] = {}  # those that outlive the block in which they are first assigned
        self._unread: set[str] = set()  # since the branches that read them are left out

    def text(self) -> str:
        """C must be told of variables in advance, so each attempt profits from what the last one found."""
        definition = ast.parse(self._source).body[0]
        assert isinstance(definition, ast.FunctionDef)
        while True:
            self._code = code = Expressions(self._program, self._routine, partial(translate, self._program))
            code.scope.update(self._parameters | self._hoisted)
            self._unsaid = dict(self._comments)
            try:
                body = list(self._block(definition.body[ast.get_docstring(definition) is not None :]))
            except OutOfScopeError as error:
                if (name := error.args[0]) not in self._kinds or name in self._hoisted:
                    raise NotInSubsetError(f"{definition.name}: `{name}` may have no value") from None
                self._hoisted[name] = self._kinds[name]
                continue
            if not (unread := self._kinds.keys() - code.read - self._unread):
                break
            self._unread |= unread
        if code.writes:
            self._program.impure.add(self._name)
        top = [f"(void){variable(name)};" for name in self._parameters if name not in code.read]
        top += [
            f"{self._declared(n, kind)} = {{0}};"
            for n, kind in self._hoisted.items()
            if n not in self._unread
        ]
        parameters = (
            ", ".join(map(self._declared, self._parameters, self._parameters.values(), strict=True)) or "void"
        )
        storage = "static inline" if self._routine.inline else "static"
        head = f"{storage} {self._declared(self._name, self._result)}({parameters})"
        about = [comment(doc)] if (doc := inspect.getdoc(self._routine.function)) else []
        return "\n".join([*about, head, "{", *(_INDENT + line for line in top + body), "}"])

    def _declared(self, name: str, kind: Any) -> str:
        return self._program.type_name(kind) + variable(name)

    def _block(self, statements: list[ast.stmt]) -> Iterator[str]:
        for statement in statements:
            translate_it = getattr(self, f"_{type(statement).__name__.lower()}", None)
            if translate_it is None:
                raise self._code.refuse(statement)
            last = statement.lineno if hasattr(statement, "body") else statement.end_lineno or 0
            said = [self._unsaid.pop(line) for line in list(self._unsaid) if line <= last]
            lines = list(translate_it(statement))
            yield from comment("\n".join(said)).splitlines() if said and lines else ()
            yield from lines
            if lines and lines[-1].startswith("return"):
                return

    def _nested(self, head: str, statements: list[ast.stmt], **variables: Any) -> list[str]:
        code = self._code
        code.scope = code.scope.new_child(variables)
        lines = [_INDENT + line for line in self._block(statements)]
        code.scope = code.scope.parents
        return [f"{head} {{", *lines, "}"]

    def _skip(self, statements: list[ast.stmt], after: int) -> None:
        """Their comments go with them."""
        end = max((statement.end_lineno or 0 for statement in statements), default=0)
        self._unsaid = {line: text for line, text in self._unsaid.items() if not after < line <= end}

    def _if(self, node: ast.If) -> Iterator[str]:
        test = self._code.of(node.test, bool)
        if test.value is not None:
            self._skip(
                *((node.orelse, node.body[-1].end_lineno or 0) if test.value else (node.body, node.lineno))
            )
            yield from self._block(node.body if test.value else node.orelse)
            return
        lines = self._nested(f"if ({test.text})", node.body)
        otherwise = self._nested("} else", node.orelse)
        inner = [line.removeprefix(_INDENT) for line in otherwise[1:-1]]
        outermost = [line for line in inner[1:] if not line.startswith((" ", "}"))]
        if inner and inner[0].startswith("if (") and not outermost:
            otherwise = [f"}} else {inner[0]}", *inner[1:]]
        yield from lines[:-1] + otherwise if inner else lines

    def _while(self, node: ast.While) -> list[str]:
        if node.orelse:
            raise self._code.refuse(node)
        return self._nested(f"while ({self._code.of(node.test, bool).text})", node.body)

    def _for(self, node: ast.For) -> list[str]:
        code, call, target = self._code, node.iter, node.target
        if not (
            isinstance(call, ast.Call) and ast.unparse(call.func) == "range" and isinstance(target, ast.Name)
        ):
            raise code.refuse(node)
        assigned = {
            n.id
            for n in ast.walk(ast.Module(node.body, []))
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        }
        bounds = [ast.Constant(0), *call.args] if len(call.args) == 1 else call.args
        start, stop, step = (code.of(bound, int) for bound in [*bounds, ast.Constant(1)][:3])
        if (
            node.orelse
            or target.id in code.scope
            or target.id in assigned
            or (step.value or 1) < 0
            or step.text in assigned
        ):
            raise code.refuse(node)
        i = "round_" if target.id == "_" else variable(target.id)
        first, end = f"int {i} = {start.text}", stop.under(SUM)
        if stop.value is None and (not end.isidentifier() or end in assigned):  # Python works it out once
            first, end = f"{first}, {i}_end = {end}", f"{i}_end"
        onward = f"{i}++" if step.value == 1 else f"{i} += {step.text}"
        return self._nested(f"for ({first}; {i} < {end}; {onward})", node.body, **{target.id: int})

    def _break(self, node: ast.Break) -> list[str]:
        return ["break;"]

    def _return(self, node: ast.Return) -> list[str]:
        return [f"return {self._code.of(node.value, self._result).text};" if node.value else "return;"]

    def _expr(self, node: ast.Expr) -> Iterator[str]:
        if not isinstance(node.value, ast.Call):
            raise self._code.refuse(node)
        assignment = self._code.as_assignment(node.value)
        yield from self._assign(assignment) if assignment else [f"{self._code.of(node.value).text};"]

    def _assign(self, node: ast.Assign) -> Iterator[str]:
        target, value = node.targets[0], node.value
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(node.targets) == 1:
            pairs = list(zip(target.elts, value.elts, strict=True))
        else:
            pairs = [(each, value) for each in node.targets]
        for done, (target, value) in enumerate(pairs):
            earlier = {ast.unparse(each) for each, _ in pairs[:done]}
            if earlier & {ast.unparse(part) for part in ast.walk(value) if isinstance(part, ast.expr)}:
                raise self._code.refuse(node, "reads what it has just assigned")
            yield from self._store(target, "=", value)

    def _augassign(self, node: ast.AugAssign) -> Iterator[str]:
        whole = ast.BinOp(node.target, node.op, node.value)
        if type(node.op) not in _UPDATES:
            return self._store(node.target, "=", whole)
        self._code.of(whole, self._code.of(node.target).kind)
        return self._store(node.target, _UPDATES[type(node.op)], node.value)

    def _store(self, target: ast.expr, sign: str, value: ast.expr) -> Iterator[str]:
        code = self._code
        if not isinstance(target, ast.Name):
            place, code.writes = code.of(target, *NUMBERS), True
            if place.value is not None:
                raise code.refuse(target, "is final")
            yield f"{place.text} {sign} {code.of(value, place.kind).text};"
        elif target.id in self._unread:
            read = set(code.read)
            if (result := code.of(value)).writes:
                yield f"(void){result.under(SUM + 3)};"
            else:
                code.read = read
        elif target.id in code.scope:
            yield f"{variable(target.id)} {sign} {code.of(value, code.scope[target.id]).text};"
        else:
            result = code.of(value)
            code.scope[target.id] = self._kinds[target.id] = result.kind
            yield f"{self._declared(target.id, result.kind)} = {result.text};"
