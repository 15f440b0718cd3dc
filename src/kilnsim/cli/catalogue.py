"""`kilnsim list` and `kilnsim describe`."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

from kilnsim.cli import options, topics
from kilnsim.cli.parsing import Argument
from kilnsim.config.declarations import Declared, declarations
from kilnsim.config.device import inspect_device
from kilnsim.config.documents import flows_to_toml, locate, presets, read_toml, to_toml
from kilnsim.config.fio.flows import read_job_file
from kilnsim.config.fio.recognition import is_job_file
from kilnsim.config.lookup.other_names import other_name
from kilnsim.config.parameters import Parameter, parameters
from kilnsim.errors import InputError, suggestion
from kilnsim.guest.workload import presets as guest_presets
from kilnsim.policies.plugins import Plugins, shown
from kilnsim.results.fields import Field, Fields
from kilnsim.results.text import printable
from kilnsim.support.files import read_document

_SHOWN_IN_FULL, _MOST_NAMES = 6, 16
_WIDTH = 100


def list_presets() -> None:
    """List the devices, schemes, workloads and sweeps that come with Kilnsim, and the groups of keys."""
    for kind in topics.PRESET_KINDS:
        print(f"{kind.capitalize()}s")
        for name, description in topics.described_presets(kind).items():
            print(f"  {name:20} {description}")
        print()
    print("Groups of keys", _indented(", ".join(_groups()), "  "), "", sep="\n")
    print(
        "`kilnsim describe NAME` says more of each; `keys` names all of a device's, and `results` all result fields."
    )
    print("`kilnsim describe garbage collection` finds keys and fields by their meaning.")


def describe(
    name: Annotated[
        str,
        Argument(
            metavar="[NAME]",
            help="A preset, a device file, a fio job file, a key, a group of keys, or a result field. `keys` gives "
            "all of a device's keys, and `results` all fields.",
        ),
    ] = "",
    more_words: Annotated[
        list[str] | None,
        Argument(
            metavar="[WORD]...", help="Anything else is searched for, such as `read disturb` or `tPROG`."
        ),
    ] = None,
    plugins: options.Plugins = None,
) -> None:
    """Explain a preset, a key, a result field or a plug-in, or find keys and fields by the words for them.

    A device is shown as TOML with all its keys, which can start a device file. No Python plug-in is run.
    """
    name, named = " ".join([name, *(more_words or [])]), Plugins.of(plugins)
    files = presets("scheme") | presets("workload") | presets("sweep") | guest_presets()
    is_toml = name.lower().endswith(".toml")
    if not name:
        _print_plugins(named)
    elif name in presets("device") or (
        is_toml and not {"flow", "defaults"} & read_toml(locate(name, "device")).keys()
    ):
        _print_device(name, named)
    elif name in files or is_toml:
        print(read_document(files.get(name) or locate(name, "workload")))
        _print_by_name(name, named)
    elif not _print_by_name(name, named):
        if is_job_file(Path(name).expanduser()):
            print(flows_to_toml(read_job_file(Path(name).expanduser())[0]), end="")
        else:
            _print_search(name, named)


def _print_by_name(name: str, plugins: Plugins) -> bool:
    """Whether that is the name of a key, a result field, or a group of either."""
    fields = Fields(plugins.libraries)
    device_keys = parameters(libraries=plugins.libraries)
    keys = {key: each for key, each in device_keys.items() if name in (key, "keys", key.partition(".")[0])}
    for key_set in topics.other_key_sets():
        if name == key_set.group:
            keys |= key_set.keys
        elif not keys and (key := key_set.keys.get(name.removeprefix(key_set.prefix))):
            keys = {key_set.prefix + key.key: key}
    if name == "results":
        chosen = fields.all()
    elif field := fields.find(name):
        chosen = [field]
    else:
        chosen = _fields_under(name, fields)
    _print_keys(keys)
    if keys and chosen:
        print("\nResult fields")
    _print_fields(chosen, fields)
    if len(chosen) > 1 and not keys and name != "results":
        related = topics.search(name, topics.all_keys(plugins.libraries), fields).get(topics.KEY, [])
        _print_names("\nKeys with that word", related)
    return bool(keys or chosen)


def _fields_under(name: str, fields: Fields) -> list[Field]:
    return [
        each for each in fields.all() if each.pattern.startswith((f"{name}.", f"{name}:", f"schemes.{name}."))
    ]


def _print_search(words: str, plugins: Plugins) -> None:
    keys, fields = topics.all_keys(plugins.libraries), Fields(plugins.libraries)
    if other := other_name(words):
        print(_indented(f"{words} is no key of Kilnsim. {other.note}", ""))
        _print_keys({other.key: keys[other.key]} if other.key else {})
        return
    found = topics.search(words, keys, fields)
    if not found:
        known = [
            *(name for kind in topics.PRESET_KINDS for name in topics.described_presets(kind)),
            *_groups(),
            *keys,
        ]
        raise InputError(
            f"nothing is called {words[:100]}, or is about that; {suggestion(words, known, otherwise='see `kilnsim list`')}"
        )
    by_pattern = {field.pattern: field for field in fields.all()}
    for number, (kind, names) in enumerate(found.items()):
        print("\n" * bool(number) + f"{kind.capitalize()}s")
        best, rest = names[:_SHOWN_IN_FULL], names[_SHOWN_IN_FULL:]
        if kind == topics.KEY:
            _print_keys({name: keys[name] for name in best})
        elif kind == topics.FIELD:
            _print_fields([by_pattern[name] for name in best], fields)
        else:
            described = topics.described_presets(kind)
            print(*(f"{name}\n{_indented(described[name])}" for name in best), sep="\n")
        _print_names("Also", rest)


def _print_names(label: str, names: Sequence[str]) -> None:
    more = f", and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
    if names:
        print(f"{label}:", _indented(", ".join(names[:_MOST_NAMES]) + more), sep="\n")


def _print_plugins(plugins: Plugins) -> None:
    if not plugins.native:
        raise InputError("say what to describe: a name of `kilnsim list`, some words, or --plugin FILE.cpp")
    added = [each for each in declarations(plugins.libraries) if each.is_from_plugin]
    built_in = parameters()
    _print_declared(each for each in added if each.kind == "policy")
    _print_keys(
        {key: each for key, each in parameters(libraries=plugins.libraries).items() if key not in built_in}
    )
    _print_declared(each for each in added if each.kind != "policy")


def _print_declared(chosen: Iterable[Declared]) -> None:
    for each in chosen:
        print(each.heading, _indented(each.help), sep="\n")


def _groups() -> list[str]:
    return sorted({key.partition(".")[0] for key in parameters()} | set(topics.OTHER_GROUPS))


def _print_device(name: str, plugins: Plugins) -> None:
    """As TOML, so that the output can start a device file."""
    keys, capacity, code = inspect_device(name, plugins)
    print(f"# {read_toml(locate(name, 'device')).get('description', name)}")
    print(f"# The host sees {capacity:,} bytes.")
    if keys.get("zns.host_layer") == "auto":
        print("# That is on its zones. Workloads that need the host layer see its capacity without zones.")
    for path in code:
        print(f"# It needs the plug-in {printable(shown(path))}, which is code, and has not been run.")
    print(f"\n{to_toml(keys)}", end="")


def _print_keys(chosen: Mapping[str, Parameter]) -> None:
    for name, parameter in chosen.items():
        print(f"{name} = {parameter.default or 'empty'}  ({parameter.values})")
        notes = [f"{parameter.help} {parameter.condition}"]
        notes += [f"{choice}: {meaning}" for choice, meaning in parameter.choices.items() if meaning]
        print(*map(_indented, notes), sep="\n")


def _print_fields(chosen: Iterable[Field], fields: Fields) -> None:
    """A placeholder is explained where it first stands."""
    unexplained = dict(fields.values)
    for field in chosen:
        print(f"{field.pattern}  ({field.unit})", _indented(field.meaning), sep="\n")
        for name in field.placeholders:
            if values := unexplained.pop(name, None):
                print(_indented(f"{name} is one of {', '.join(values)}."))


def _indented(text: str, indent: str = "    ") -> str:
    return textwrap.fill(
        text, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
