"""A Python policy's attributes in a saved device: plain values and arrays, as JSON. Loading them calls no code.

The document is a table of nodes, so that what two attributes share is shared again. A part of a node is a number,
text, a truth value or null; or [N], which is the Nth node.
"""

import base64
import inspect
import json
import random
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum
from itertools import chain
from types import ModuleType
from typing import Any

import numpy as np

from kilnsim.errors import InputError
from kilnsim.policies import RECORDS
from kilnsim.policies.imports import is_own_file

FORMAT_VERSION = 1

_PLAIN = (type(None), bool, int, float, str)
_MAPPINGS = {each.__name__: each for each in (dict, OrderedDict, Counter, defaultdict)}
_COLLECTIONS = {each.__name__: each for each in (list, tuple, set, frozenset, deque)}
_BYTES = {each.__name__: each for each in (bytes, bytearray)}
_FACTORIES = _MAPPINGS | _COLLECTIONS | {each.__name__: each for each in (bool, int, float, str)}
_RECORDS: dict[type, str] = {
    each: f"kilnsim.{each.__name__}" for each in RECORDS
}  # the user may have a namesake
_BIT_GENERATORS = ("PCG64", "PCG64DXSM", "MT19937")
_ARRAY_KINDS = "biufcSU"  # NumPy's letters for numbers and text
_LARGEST_KEY = 10_000
_NOT_OWN = ("builtins", "abc", "typing", "kilnsim")
_IS_BUILT_IN = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
DAMAGE = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError, MemoryError)


@dataclass(eq=False)
class Node:
    kind: str
    detail: Any = None
    parts: list[Any] = field(default_factory=list)
    """Nodes and plain values. A mapping's keys and values take turns."""


def own_classes(policy: object) -> dict[str, type]:
    """Those whose instances are no more than their fields, in the policy's file and the user's modules that it uses."""
    of_bases = {each.__module__ for each in type(policy).__mro__}
    modules = [
        sys.modules[name]
        for name in sorted(of_bases)
        if name.partition(".")[0] not in _NOT_OWN and name in sys.modules
    ]
    for module in modules:  # which grows
        for value in list(vars(module).values()):
            used = inspect.getmodule(value) if isinstance(value, type | ModuleType) else None
            if used and used not in modules and is_own_file(getattr(used, "__file__", None) or ""):
                modules.append(used)
    candidates = [value for module in modules for value in vars(module).values() if isinstance(value, type)]
    candidates += [inner for outer in candidates for inner in vars(outer).values() if isinstance(inner, type)]
    names = {module.__name__ for module in modules}
    own = [
        each
        for each in candidates
        if each.__module__ in names and not hasattr(each, "__del__") and not hasattr(each, "__setstate__")
    ]
    return {each.__qualname__: each for each in (*RECORDS, *own)} | {
        name: each for each, name in _RECORDS.items()
    }


def encoded(state: object, classes: dict[str, type]) -> bytes:
    table: list[Any] = []
    numbers: dict[int, tuple[int, object]] = {}  # with the value, whose id must not be given to another

    def part(value: object) -> object:
        if type(value) in _PLAIN:
            return value
        if id(value) not in numbers:
            numbers[id(value)] = len(table), value
            row: list[Any] = []
            table.append(row)
            node = _node_of(value, classes)
            row += node.kind, node.detail, [part(each) for each in node.parts]
        return [numbers[id(value)][0]]

    document = {"format_version": FORMAT_VERSION, "root": part(state), "nodes": table}
    return json.dumps(document, separators=(",", ":")).encode()


def _node_of(value: Any, classes: dict[str, type]) -> Node:
    kind, name = type(value), type(value).__name__
    if _MAPPINGS.get(name) is kind:
        factory = getattr(value, "default_factory", None)
        if factory is None or factory in _FACTORIES.values():
            return Node(name, factory and factory.__name__, list(chain.from_iterable(value.items())))
        name = "defaultdict whose defaults come from a function"
    elif _COLLECTIONS.get(name) is kind:
        # A set's own order depends on its history, which loading does not repeat.
        parts = sorted(value, key=repr) if kind in (set, frozenset) else list(value)
        return Node(name, getattr(value, "maxlen", None), parts)
    elif _BYTES.get(name) is kind:
        return Node(name, base64.b64encode(value).decode())
    elif (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in _ARRAY_KINDS:
        shape = value.shape if kind is np.ndarray else None
        return Node("array", [value.dtype.str, shape, "C"], [value.tobytes()])
    elif kind is random.Random:
        return Node(name, None, [value.getstate()])
    elif kind in (np.random.Generator, np.random.RandomState):
        state = value.bit_generator.state if kind is np.random.Generator else value.get_state(legacy=False)
        if state["bit_generator"] in _BIT_GENERATORS:
            return Node(name, None, [state])
    elif kind in _RECORDS:
        return Node("named tuple", _RECORDS[kind], list(value))
    elif classes.get(kind.__qualname__) is kind:
        if isinstance(value, Enum):
            return Node("member", [kind.__qualname__, "value"], [value.value])
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return Node("named tuple", kind.__qualname__, list(value))
        if all(base is object or not base.__flags__ & _IS_BUILT_IN for base in kind.__mro__):
            return Node("record", kind.__qualname__, [object.__getstate__(value)])
    raise InputError(
        f"a saved device cannot hold its {name}. Keep its state in numbers, text, lists, dictionaries, sets, NumPy "
        "arrays, random generators and plain classes of your own"
    )


def parsed(saved: bytes) -> Any:
    """The root, as a node."""
    document = json.loads(saved)
    if document["format_version"] != FORMAT_VERSION:
        raise InputError("its saved state is of a later Kilnsim: upgrade")
    nodes = [Node(kind, detail) for kind, detail, _ in document["nodes"]]

    def part(value: Any) -> Any:
        return value if type(value) in _PLAIN else nodes[value[0]]

    for node, (_, _, parts) in zip(nodes, document["nodes"], strict=True):
        node.parts = list(map(part, parts))
    return part(document["root"])


def leave_out(mapping: Node, keys: Collection[str]) -> None:
    pairs = zip(mapping.parts[::2], mapping.parts[1::2], strict=True)
    mapping.parts = [part for pair in pairs if pair[0] not in keys for part in pair]


class Builder:
    """Makes the values of nodes. A fault is one of DAMAGE."""

    def __init__(self, classes: dict[str, type]) -> None:
        self._classes = classes
        self._built: dict[Node, Any] = {}

    def value(self, node: Any) -> Any:
        if not isinstance(node, Node):
            return node
        if node in self._built:
            return self._built[node]
        # What can be filled later is known first, so that its parts may refer to it.
        if (empty := self._empty(node)) is not None:
            self._built[node] = empty
        parts = list(map(self.value, node.parts))
        if empty is None:
            return self._built.setdefault(node, self._whole(node, parts))
        _fill(empty, parts)
        return empty

    def _empty(self, node: Node) -> Any:
        match node.kind:
            case "defaultdict":
                return defaultdict(None if node.detail is None else _FACTORIES[node.detail])
            case "deque":
                return deque(maxlen=node.detail)
            case "list" | "set" | "dict" | "OrderedDict" | "Counter":
                return _FACTORIES[node.kind]()
            case "record" if not issubclass(self._class(node.detail), Enum):
                return object.__new__(self._class(node.detail))
        return None

    def _whole(self, node: Node, parts: list[Any]) -> Any:
        match node.kind:
            case "tuple":
                return tuple(parts)
            case "frozenset":
                return frozenset(map(_as_key, parts))
            case "bytes" | "bytearray":
                return _BYTES[node.kind](base64.b64decode(node.detail, validate=True))
            case "named tuple":
                kind: Any = self._class(node.detail)
                if len(parts) == len(kind._fields):
                    return tuple.__new__(kind, parts)
                if kind in RECORDS:  # saved before its last fields were added
                    return kind(*parts)
            case "member":
                name, by = node.detail
                if issubclass(members := self._class(name), Enum):
                    return members[parts[0]] if by == "name" else members(*parts[:1])
            case "array":
                return _array(*node.detail, *parts)
            case "Random":
                (generator := random.Random(0)).setstate(*parts)
                return generator
            case "Generator" | "RandomState":
                return _numpy_generator(node.kind, *parts)
        raise ValueError(f"it holds a {node.kind}")

    def _class(self, name: str) -> type:
        if name not in self._classes:
            raise ValueError(f"it holds a {name}")
        return self._classes[name]


def _fill(empty: Any, parts: list[Any]) -> None:
    if isinstance(empty, dict):
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            empty[_as_key(key)] = value
    elif isinstance(empty, set):
        empty.update(map(_as_key, parts))
    elif isinstance(empty, list | deque):
        empty.extend(parts)
    else:
        (state,) = parts
        for fields in state if isinstance(state, tuple) else [state]:  # the second are those in slots
            set_fields(empty, fields or {})


def fields_of(source: object) -> dict[str, Any]:
    """With those in slots."""
    state: Any = object.__getstate__(source)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else state or {}


def set_fields(target: object, fields: dict[str, Any]) -> None:
    """Past any __setattr__, and never in place of a method or a property."""
    for name, value in fields.items():
        declared = inspect.getattr_static(type(target), name, None)
        if inspect.ismemberdescriptor(declared):
            object.__setattr__(target, name, value)
        elif name.startswith("__") or inspect.isfunction(declared):
            raise ValueError(f"it replaces {name}")
        else:
            vars(target)[name] = value


def _as_key(key: Any) -> Any:
    """Hashing tuples that share their parts could take for ever."""
    waiting, seen = [key], 0
    while waiting:
        if isinstance(part := waiting.pop(), tuple):
            waiting += part
            if (seen := seen + len(part)) > _LARGEST_KEY:
                raise ValueError("a key is too large")
    return key


def _array(type_code: str, shape: list[int] | None, order: Any, data: bytes) -> Any:
    if type_code[0] not in "<>|" or type_code[1] not in _ARRAY_KINDS or not type_code[2:].isdecimal():
        raise ValueError("an array holds other things than numbers or text")
    values = np.frombuffer(data, type_code)
    if values.dtype.kind == "U" and values.view(f"{type_code[0]}u4").max(initial=0) > 0x10FFFF:
        raise ValueError("an array's text is not Unicode")
    return values.reshape(())[()] if shape is None else values.reshape(shape, order=order).copy()


def _numpy_generator(kind: str, state: dict[str, Any]) -> Any:
    if (name := state["bit_generator"]) not in _BIT_GENERATORS:
        raise ValueError(f"it holds a {name}")
    if name == "MT19937" and not 0 <= state["state"]["pos"] <= 624:  # NumPy would read beyond its table
        raise ValueError("a random generator's place is out of range")
    bits = getattr(np.random, name)(0)
    if kind == "Generator":
        bits.state = state
        return np.random.Generator(bits)
    (generator := np.random.RandomState(bits)).set_state(state)
    return generator
