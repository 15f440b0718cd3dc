"""Makes Click's commands of functions whose parameters are annotated with `Argument` or `Option`.

Typer does the same, but importing it takes longer than a short run.
"""

import inspect
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, NamedTuple, get_args, get_origin

import click


class Argument(NamedTuple):
    metavar: str | None = None
    help: str = ""


class Option(NamedTuple):
    flag: str | None = None
    """By default, the parameter's name with dashes."""
    metavar: str | None = None
    help: str | None = None
    envvar: str | None = None
    min: float | None = None
    max: float | None = None


class _Command(click.Command):
    """Its help explains the arguments too."""

    def __init__(self, function: Callable[..., None], name: str) -> None:
        super().__init__(name, help=function.__doc__)
        self._function = function
        self.arguments: list[tuple[str, str]] = []
        for parameter in inspect.signature(function).parameters.values():
            self._add(parameter)

    def _add(self, parameter: inspect.Parameter) -> None:
        kind, declared = get_args(parameter.annotation)
        if isinstance(kind, UnionType):
            (kind,) = set(get_args(kind)) - {NoneType}
        if is_list := get_origin(kind) is list:
            (kind,) = get_args(kind)
        is_required = parameter.default is parameter.empty
        keys: dict[str, Any] = {"required": is_required, "metavar": declared.metavar}
        if not is_required and parameter.default is not None:
            keys["default"] = parameter.default
        if isinstance(declared, Argument):
            self.params.append(
                click.Argument([parameter.name], type=_type(kind), nargs=-1 if is_list else 1, **keys)
            )
            self.arguments.append((declared.metavar or parameter.name.upper(), declared.help))
            return
        self.params.append(
            click.Option(
                [declared.flag or "--" + parameter.name.replace("_", "-"), parameter.name],
                type=_type(kind, declared.min, declared.max),
                is_flag=kind is bool,
                multiple=is_list,
                help=declared.help,
                envvar=declared.envvar,
                show_envvar=bool(declared.envvar),
                show_default=True,
                **keys,
            )
        )

    def invoke(self, ctx: click.Context) -> None:
        given = {
            name: (list(value) or None) if isinstance(value, tuple) else value
            for name, value in ctx.params.items()
        }
        try:
            self._function(**given)
        except KeyboardInterrupt:
            ctx.exit(130)  # as a shell reports it

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.arguments:
            with formatter.section("Arguments"):
                formatter.write_dl(self.arguments)
        super().format_options(ctx, formatter)


def _type(kind: type, least: Any = None, most: Any = None) -> Any:
    if kind is Path:
        return click.Path(path_type=Path)
    if issubclass(kind, Enum):
        return click.Choice(kind, case_sensitive=False)
    if least is None and most is None:
        return kind
    return (click.IntRange if kind is int else click.FloatRange)(least, most)


class Group(click.Group):
    """Its help lists the commands in the order in which they were added."""

    def add(self, function: Callable[..., None], name: str | None = None) -> Callable[..., None]:
        """Serves as a decorator too."""
        self.add_command(_Command(function, name or function.__name__))
        return function

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)
