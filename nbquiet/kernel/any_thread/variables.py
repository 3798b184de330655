"""Finds the numbers and booleans that a cell reads from the namespace. It runs none of the user's code.

A quick `Snapshot` is taken as the cell begins. Only a cell that has output is parsed.
"""

from __future__ import annotations

import ast
import dis
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from types import CodeType, FunctionType
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

_WORDS = re.compile(r"[^\W\d]\w*").findall
_WRAPPERS = re.compile(r"(?m)^\s*%%.*|%time ")
_ESCAPES = re.compile(r"""\\\\|\\(?![\n'"])""")  # The parser would warn of a wrong one again.
_EXPANDED = re.compile(r"[{$]([^\W\d]\w*)").findall  # As in `!python train.py --lr {lr}`.
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
_VALUE_FIRST = ast.Assign, ast.AnnAssign, ast.NamedExpr, *_COMPREHENSIONS
_MOST_NAMES, _MOST_ITEMS, _LONGEST_NAME = 2000, 100, 40
_LARGEST = 2**63


class Snapshot:
    """The values of all that a cell might read, itself or through the user's functions."""

    def __init__(self, source: str, namespace: dict[str, Any]) -> None:
        self._source = source
        self._values: dict[str, dict[str, float]] = {}
        self._functions: dict[str, CodeType] = {}
        due, seen = _WORDS(source), set[str]()
        while due and len(seen) < _MOST_NAMES:
            if (name := due.pop()) in seen or name.startswith("_"):
                continue
            seen.add(name)
            value = dict.get(namespace, name)
            if type(value) is FunctionType and value.__globals__ is namespace:
                self._functions[name] = value.__code__
                due += (each for code in _codes_in(value.__code__) for each in code.co_names)
            elif value is not None and (numbers := dict(_numbers_in(name, value))):
                self._values[name] = numbers

    def variables(self) -> dict[str, float]:
        """Those that the cell reads before it sets them."""
        is_read: dict[str, bool] = {}
        with suppress(SyntaxError, ValueError, RecursionError):
            for name, is_load in self._uses() if self._values else ():
                is_read.setdefault(name, is_load)
        own = (numbers for name, numbers in self._values.items() if is_read.get(name))
        return dict(sorted(item for numbers in own for item in numbers.items())[:_MOST_ITEMS])

    def _uses(self) -> Iterator[tuple[str, bool]]:
        code = TransformerManager().transform_cell(_WRAPPERS.sub("", self._source))
        due = list(_uses_in(ast.parse(_ESCAPES.sub("", code))))[::-1]
        functions = dict(self._functions)
        while due:
            name, is_load = due.pop()
            yield name, is_load
            if (function := functions.pop(name, None)) and is_load:
                steps = (each for own in _codes_in(function) for each in dis.get_instructions(own))
                due += [
                    (x.argval, x.opname == "LOAD_GLOBAL") for x in steps if "GLOBAL" in x.opname
                ][::-1]


def _uses_in(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each name in the order of evaluation, and whether it is read there."""
    if isinstance(node, ast.Name):
        yield node.id, isinstance(node.ctx, ast.Load)
    elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        yield node.target.id, True
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from ((name, True) for name in _EXPANDED(node.value))
    children = list(ast.iter_child_nodes(node))
    for child in reversed(children) if isinstance(node, _VALUE_FIRST) else children:
        yield from _uses_in(child)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _codes_in(constant) if type(constant) is CodeType else ()


def _numbers_in(name: str, value: object) -> Iterator[tuple[str, float]]:
    """A key that is no identifier may be an address or a path."""
    items = (
        islice(value.copy().items(), _MOST_ITEMS)
        if type(value) is dict and len(value) < _MOST_NAMES
        else ()
    )
    keyed = [(f"{name}[{key!r}]", x) for key, x in items if type(key) is str and key.isidentifier()]
    for own, each in keyed or [(name, value)]:
        if (number := _number(each)) is not None and len(own) <= _LONGEST_NAME:
            yield own, number


def _number(value: Any) -> float | None:
    kind, numpy = type(value), sys.modules.get("numpy")
    if kind is bool:
        return bool(value)
    if issubclass(kind, float):
        return float.__float__(value)
    if issubclass(kind, int):
        return whole if abs(whole := int.__int__(value)) < _LARGEST else None
    if hasattr(numpy, "generic") and issubclass(kind, (numpy.integer, numpy.float32, numpy.bool_)):  # type: ignore[union-attr]
        return _number(numpy.generic.item(value))  # type: ignore[union-attr]
    return None
