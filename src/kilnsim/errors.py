"""The two ways in which a command fails, and how it warns."""

import warnings


class InputError(ValueError):
    """Bad input. The message names the file, line or key, and the mend. Exit status 2."""


class RunError(RuntimeError):
    """A run that went wrong, such as a lost request. Exit status 1."""


class KilnsimWarning(UserWarning):
    """Something that the user should know about a result."""


def warn(message: str) -> None:
    warnings.warn(message, KilnsimWarning, stacklevel=2)
