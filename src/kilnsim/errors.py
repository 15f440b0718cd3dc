"""The ways in which a command fails, and how it warns."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the file, line or key, and the fix. Exit status 2."""


class UnsavedError(InputError):
    """The work is finished, and an output could not be written. `result` is what the call would have given."""

    def __init__(self, message: str, result: Any = None) -> None:
        super().__init__(message)
        self.result = result


class RunError(RuntimeError):
    """A run that went wrong, such as a lost request. Exit status 1."""


class KilnsimWarning(UserWarning):
    """Something that the user should know about a result."""


def warn(message: str) -> None:
    warnings.warn(message, KilnsimWarning, stacklevel=2)


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Names the file or flow that an InputError inside the block is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None


@contextmanager
def each_warning_once() -> Iterator[None]:
    """For work that looks at one input several times. A block that fails gives its error alone."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", KilnsimWarning)
        yield
    for message in dict.fromkeys(str(each.message) for each in caught):
        warn(message)


def suggestion(typed: str, known: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about an unknown name."""
    import difflib

    names = sorted(known)
    nearest = difflib.get_close_matches(typed[:100], names, n=1)
    return f"the nearest is {nearest[0]}" if nearest else otherwise or f"there are {', '.join(names)}"
