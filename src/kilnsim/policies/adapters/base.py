"""What the adapters of all stages share. A fault of the user's class becomes one message."""

import difflib
import inspect
import operator
import reprlib
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError, warn
from kilnsim.policies import BASES, Tags, Write
from kilnsim.policies.loading import being_built
from kilnsim.support.batch import Kind

NONE = (1 << 32) - 1
"""The core's number for no flow, stream or limit."""
TEMPERATURES = ("cold", "hot", "resting", "stable")

_KINDS = [kind.name.lower() for kind in Kind]
_PACKAGE = Path(__file__).parents[1]


class Adapter:
    def __init__(self, key: str, text: str) -> None:
        name, self._apps = being_built(key)
        self._base = BASES[key]
        self._title = f"{key} = {text.rpartition(' #')[0] or text}"
        self._file = name.path
        self._policy: Any = self._call("making it", name.make, self._base)
        if not issubclass(type(self._policy), self._base):
            raise InputError(f"{self._title}: the class must inherit from kilnsim.{self._base.__name__}")
        self._file = self._file or Path(getattr(inspect.getmodule(self._policy), "__file__", ""))
        self._warn_of_misspelt_methods()

    def begin(self, *facts: int) -> None:
        self._start(*facts)
        self._code = {
            name: value
            for name, value in getattr(self._policy, "__dict__", {}).items()
            if inspect.isroutine(value) or inspect.isclass(value) or inspect.ismodule(value)
        }
        """Attributes that are not saved while they stay as they are, since making the policy restores them."""

    def method(self, name: str) -> Callable[..., Any] | None:
        """None where the class leaves its base's as it is, so that the core need not call."""
        return None if hasattr(self._base, name) and not self._has_own(name) else getattr(self, name)

    def save(self) -> bytes:
        from kilnsim.policies import saved

        classes = saved.own_classes(self._policy)
        state: bytes = self._call("saving its attributes", saved.encoded, self._state(), classes)
        return state

    def load(self, state: bytes) -> None:
        from kilnsim.policies import pickled, saved

        try:
            is_old = pickled.is_pickle(state)
            root = (pickled if is_old else saved).parsed(state)
            saved.leave_out(root.parts[0] if root.kind == "tuple" else root, self._code if is_old else ())
            self._restore(saved.Builder(saved.own_classes(self._policy)).value(root))
        except InputError as error:
            raise InputError(f"{self._title}: {error}") from error
        except saved.DAMAGE as error:
            raise InputError(
                f"{self._title}: its saved attributes are not plain values and arrays ({str(error)[:200]}): "
                "age the device again"
            ) from error

    def save_lasting(self) -> bytes:
        """The attributes that the class says outlast a power cut."""
        from kilnsim.policies import saved

        names, fields = getattr(self._policy, "outlasts_power_cut", ()), saved.fields_of(self._policy)
        if not isinstance(names, tuple | list) or not all(name in list(fields) for name in names):
            raise InputError(
                f"{self._title}: outlasts_power_cut is {reprlib.repr(names)}, and must be a tuple of the names of "
                f"its attributes, out of {', '.join(fields) or 'none'}"
            )
        kept = {name: fields[name] for name in names}
        state: bytes = self._call(
            "keeping its attributes", saved.encoded, kept, saved.own_classes(self._policy)
        )
        return state

    def load_lasting(self, state: bytes) -> None:
        from kilnsim.policies import saved

        kept = saved.Builder(saved.own_classes(self._policy)).value(saved.parsed(state))
        saved.set_fields(self._policy, kept)

    def _start(self, *facts: int) -> None:
        """Tells the policy of its part of the device."""

    def _state(self) -> Any:
        from kilnsim.policies.saved import fields_of

        fields = fields_of(self._policy)
        return {name: value for name, value in fields.items() if self._code.get(name, self) is not value}

    def _restore(self, state: Any) -> None:
        from kilnsim.policies.saved import set_fields

        set_fields(self._policy, state)

    def _has_own(self, method: str) -> bool:
        return getattr(getattr(self._policy, method), "__func__", None) is not getattr(self._base, method)

    def _call(self, doing: str, function: Callable[..., Any], *arguments: object) -> Any:
        try:
            return function(*arguments)
        except InputError as error:
            raise InputError(f"{self._title}: {error}") from error
        except (Exception, SystemExit) as error:
            if not callable(function):
                raise InputError(
                    f"{self._title}: {doing} must be a method, and is {reprlib.repr(function)}: "
                    "give that attribute another name"
                ) from None
            frames = [
                frame
                for frame in traceback.extract_tb(error.__traceback__)
                if not Path(frame.filename).is_relative_to(_PACKAGE)
            ]
            own = [frame for frame in frames if Path(frame.filename) == self._file] or frames[:1]
            where = f" at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
            what = type(error).__name__ + f": {error}" * bool(str(error))
            raise InputError(f"{self._title}: {doing} failed{where} with {what}") from error

    def _ask(self, method: str, *arguments: object) -> Any:
        return self._call(method, getattr(self._policy, method), *arguments)

    def _whole_number(self, method: str, answer: Any) -> int:
        try:
            if not isinstance(answer, bool):
                return operator.index(answer)
        except TypeError:
            pass
        raise self._wrong(method, answer, "a whole number")

    def _below(self, end: int, what: str, method: str, answer: Any) -> int:
        if not 0 <= (number := self._whole_number(method, answer)) < end:
            raise self._wrong(method, number, f"{what}, from 0 to {end - 1}")
        return number

    def _tags(self, app: int, file: int, kind: int, stream: int) -> Tags:
        return Tags(self._apps[app] if app < len(self._apps) else str(app or ""), file, _KINDS[kind], stream)

    def _write(self, unit: int, size: int, time: int, *tags: int) -> Write:
        return Write(unit, size, time, self._tags(*tags))

    def _wrong(self, method: str, answer: object, wanted: str) -> InputError:
        return InputError(
            f"{self._title}: {method} returned {reprlib.repr(answer)}, and must return {wanted}"
        )

    def _warn_of_misspelt_methods(self) -> None:
        hooks = [name for name in vars(self._base) if not name.startswith("_")]
        others = [
            name for name, _ in inspect.getmembers(type(self._policy), inspect.isfunction) if name[0] != "_"
        ]
        for hook in hooks:
            near = [name for name in others if f"{name}_ns" == hook]
            near += difflib.get_close_matches(hook, set(others) - set(hooks), 1, 0.85)
            if near and not self._has_own(hook):
                warn(f"{self._title}: Kilnsim never calls {near[0]}; if that is meant as {hook}, rename it")
