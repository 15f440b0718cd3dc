"""Writes docs/reference/ from the declarations of the commands, keys, presets and result fields."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from itertools import groupby
from pathlib import Path

import click

from kilnsim import _core
from kilnsim.cli import application, topics
from kilnsim.config import workload_keys
from kilnsim.config.device import inspect_device
from kilnsim.config.documents import as_settings, contents, presets, read_toml
from kilnsim.config.lookup.other_names import other_names
from kilnsim.config.parameters import Parameter, parameters
from kilnsim.guest import workload as guest_workload
from kilnsim.policies.plugins import Plugins
from kilnsim.results.fields import Fields
from kilnsim.support.sizes import size_text
from kilnsim.traces import generators

ROOT = Path(__file__).resolve().parents[1]
FOLDER = ROOT / "docs/reference"

_GENERATED = "<!-- tools/reference.py writes this page. Change the declarations, and run it again. -->"
_KEY_GROUPS = {
    "nand": "The flash: its geometry, its times, its wear, and the scheduling of its dies",
    "ftl": "The flash translation layer: mapping, over-provisioning, garbage collection and wear levelling",
    "host": "The host interface, and the host's own times",
    "nvme": "The NVMe link and its queues",
    "ufs": "The UFS link and its queues",
    "emmc": "The eMMC bus",
    "sata": "The SATA link",
    "firmware": "The controller's time for each command",
    "cache": "The data cache",
    "idle": "Background work in idle time",
    "dftl": "The L2P cache",
    "hpb": "UFS's Host Performance Booster",
    "hmb": "NVMe's Host Memory Buffer",
    "slc_mode": "Blocks in SLC mode",
    "slc_cache": "An SLC cache of a fixed size",
    "writebooster": "WriteBooster, a dynamic SLC cache",
    "errors": "The raw bit error rate (RBER)",
    "drift": "The error model of drifting voltages",
    "ecc": "Error correction and read retry",
    "refresh": "Refresh, against retention errors",
    "read_reclaim": "Read reclaim, against read disturb",
    "recovery": "Recovery from power loss",
    "energy": "The energy of each operation",
    "power": "Power, sleep states and power caps",
    "thermal": "Temperature and throttling",
    "zns": "Zones, and the host layer above them",
    "fdp": "Flexible Data Placement",
    "nvm": "The NVM tier and its timing",
    "dram": "The timing of the controller's DRAM",
    "ram": "The battery-backed RAM region",
    "sim": "The simulator itself",
    "bast": "The BAST FTL",
    "nftl": "The NFTL FTL",
    "ipl": "In-page logging",
    "pram_log": "The PRAM log region",
    "cat": "CAT garbage collection",
    "dac": "Dynamic data clustering",
    "lfss": "LFSS",
    "swl": "Static wear levelling with a block erasing table",
    "healing": "Self-healing flash",
    "dheating": "DHeating",
    "flexfs": "FlexFS",
    "itex": "ITEX",
    "lrfu": "The LRFU policy of the NVM tier",
    "vflash": "vFlash",
}
_TYPES = {
    "whole number": "Such as `4096` or `100_000`.",
    "number": "Such as `0.25` or `1e-3`. A share runs from 0 to 1.",
    "size": "Bytes, with a unit: `B`; `kB`, `MB`, `GB` and `TB` in powers of 1000; or `KiB`, `MiB`, `GiB` and `TiB` in "
    "powers of 1024.",
    "size or percentage": "A size, or a share such as `25%`.",
    "time": "With a unit: `ns`, `us`, `ms`, `s`, `min`, `h` or `d`. A guest workload's take the first four.",
    "bandwidth": "With a unit, such as `400MB/s` or `2GiB/s`; or `unlimited`.",
    "frequency": "With a unit, such as `200MHz`.",
    "energy": "With a unit, such as `25uJ`.",
    "power": "With a unit, such as `1.5W` or `80mW`.",
    "list": 'Several values, as `["40us", "60us"]` in a file, or `40us,60us` after `--set`. One value is a list too.',
}


def _prose(text: str) -> str:
    """Help as Markdown, in which all but its code spans is plain text."""
    pieces = re.split(r"(`[^`]*`)", " ".join(text.split()))
    pieces[::2] = [_with_code_spans(each) for each in pieces[::2]]
    return "".join(pieces)


def _with_code_spans(text: str) -> str:
    code = r"((?<![\w.-])(?:--?[a-z][\w-]*|[A-Za-z]\w*(?:[._][\w*]+)+(?::\w+)?(?:=[\w.]+)?)(?<!\.)(?![\w=-]))"
    pieces = re.split(code, text)
    pieces[::2] = [re.sub(r"([*_<\[\]])", r"\\\1", each).replace("\\<", "&lt;") for each in pieces[::2]]
    pieces[1::2] = [f"`{each}`" for each in pieces[1::2]]
    return "".join(pieces)


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


def _code(text: object) -> str:
    return f"`{text}`" if str(text) else ""


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def every_command(name: str, command: click.Command) -> Iterator[tuple[str, click.Command]]:
    if isinstance(command, click.Group):
        for word, below in command.commands.items():
            yield from every_command(f"{name} {word}", below)
    else:
        yield name, command


def _option_row(option: click.Option) -> list[str]:
    notes = [_prose(option.help or "")]
    value = "" if option.is_flag else option.metavar or option.type.name.split()[0].upper()
    if isinstance(option.type, click.Choice):
        value = "|".join(str(each.value if isinstance(each, Enum) else each) for each in option.type.choices)
    if isinstance(option.type, click.IntRange | click.FloatRange):
        least, most = option.type.min, option.type.max
        notes.append(f"At least {least}." if most is None else f"From {least} to {most:,}.")
    if "|" in value:  # which no Markdown shows alike inside a table's code span
        notes.append(f"One of {', '.join(map(_code, value.split('|')))}.")
        value = "VALUE"
    notes += ["It may be repeated."] * (option.multiple and "repeat" not in notes[0])
    notes += [f"Or set `{option.envvar}`."] * bool(option.envvar)
    default = (
        option.default if isinstance(option.default, str | int | float | Path) and not option.is_flag else ""
    )
    return [
        _code(f"{option.opts[0]} {value}".strip()),
        "required" if option.required else _code(default),
        " ".join(notes),
    ]


def commands() -> Iterator[str]:
    yield "# Commands"
    yield (
        "Every command of `kilnsim`, with its arguments and options. `kilnsim COMMAND --help` prints the same, and "
        "`kilnsim --version` the version. A command exits with status 2 for bad input, and with 1 for a run that failed."
    )
    every = dict(every_command("kilnsim", application()))
    helps = {name: inspect.cleandoc(command.help or "").split("\n\n") for name, command in every.items()}
    yield _table(
        ["command", "what it does"],
        ([f"[{name}](#{_anchor(name)})", _prose(helps[name][0])] for name in every),
    )
    for name, command in every.items():
        yield f"## {name}"
        yield from map(_prose, helps[name])
        yield f"```text\n{' '.join([name, *command.collect_usage_pieces(click.Context(command))])}\n```"
        if arguments := getattr(command, "arguments", None):
            rows = ([", ".join(map(_code, shown.split("|"))), _prose(text)] for shown, text in arguments)
            yield _table(["argument", "meaning"], rows)
        if options := [each for each in command.params if isinstance(each, click.Option)]:
            yield _table(["option", "default", "meaning"], map(_option_row, options))


def _other_defaults(declared: Mapping[str, Parameter]) -> dict[str, list[str]]:
    """The defaults that another key's value changes, found by trying each choice."""

    def enabling(key: Parameter) -> dict[str, str]:
        needed = {name: values.split(" or ")[0] for name, values, negated in key.only_with if not negated}
        return {name: value for each in needed for name, value in enabling(declared[each]).items()} | needed

    found: dict[str, list[str]] = {}
    for key in declared.values():
        for choice in key.choices:
            given = enabling(key) | {key.key: choice}
            if _core.inapplicable(given):
                continue
            before = _core.resolve(enabling(key))
            for name, value in _core.resolve(given).items():
                if name not in given and value not in (declared[name].default, before.get(name)):
                    found.setdefault(name, []).append(f"`{value}` where `{key.key}` is {choice}")
    return found


def _key_tables(
    keys: Mapping[str, Parameter], other_defaults: Mapping[str, list[str]] | None = None
) -> Iterator[str]:
    def row(name: str, key: Parameter) -> list[str]:
        others = (other_defaults or {}).get(name)
        notes = [
            _prose(key.help),
            f"The default is {', and '.join(others)}." if others else "",
            _prose(key.condition),
        ]
        values = ", ".join(map(_code, key.choices)) or key.values
        return [_code(name), _code(key.default) or "not set", values, " ".join(filter(None, notes))]

    yield _table(["key", "default", "values", "meaning"], (row(*each) for each in keys.items()))
    for name, key in keys.items():
        if any(key.choices.values()):
            yield _table(
                [_code(name), "meaning"],
                ([_code(value), _prose(text)] for value, text in key.choices.items()),
            )


def keys() -> Iterator[str]:
    yield "# Keys"
    yield (
        "Every key of a [device](#devices), a [workload](#workloads), a [flow](#flows), a [sweep](#sweeps) and a "
        "[guest workload](#guest-workloads). `kilnsim describe KEY` prints the same, and `kilnsim describe garbage "
        "collection` finds keys by their meaning. If you know [another program's name](#other-programs-names) for a "
        "key, give that: it is refused, with the key that was meant."
    )
    yield "## Types and units"
    yield _table(["type", "how it is written"], _TYPES.items())
    yield "## Devices"
    yield (
        "A device key is `GROUP.NAME`. Give it under `[GROUP]` in a device or scheme file, or as `--set GROUP.NAME=VALUE`. "
        "The defaults here hold where the device sets nothing else: `kilnsim describe DEVICE` shows a "
        "[preset's](presets.md) own values. A key that would do nothing on the device is refused."
    )
    device = parameters()
    groups = {
        group: dict(each) for group, each in groupby(device.items(), lambda each: each[0].partition(".")[0])
    }
    if groups.keys() != _KEY_GROUPS.keys():
        raise SystemExit(f"_KEY_GROUPS differs from the declarations in {groups.keys() ^ _KEY_GROUPS.keys()}")
    yield _table(
        ["group", "subject"], ([f"[{group}](#{group})", about] for group, about in _KEY_GROUPS.items())
    )
    other_defaults = _other_defaults(device)
    for group, about in _KEY_GROUPS.items():
        yield from (f"### {group}", f"{about}.", *_key_tables(groups[group], other_defaults))
    yield from _keys_of_workloads()
    yield "## Other programs' names"
    yield (
        "These are not accepted as keys. [`kilnsim mqsim`](../mqsim.md) and "
        "[fio job files](../fio.md) translate whole files."
    )
    for program, names in groupby(other_names().values(), lambda each: each.program):
        if program != "papers":
            rows = ([_code(each.name), _code(each.key) or "none", _prose(each.note)] for each in names)
            yield _table([program, "Kilnsim", "note"], rows)


def _keys_of_workloads() -> Iterator[str]:
    sets = {each.group: each.keys for each in topics.other_key_sets()}
    yield "## Workloads"
    yield "These stand at the top of a workload file, above its first `[[flow]]`. Most are options of `kilnsim run` too."
    yield from _key_tables(sets["workload"])
    yield "## Flows"
    yield (
        "A flow is one source of requests, in a `[[flow]]` table of a workload file. `--set flow.KEY=VALUE` sets a key in "
        "every flow. The keys that shape requests, such as `pattern` and `size`, are for synthetic flows."
    )
    yield from _key_tables(workload_keys.OF_ANY_FLOW | parameters(of_flows=True))
    yield from ("### Replaying a trace", *_key_tables(workload_keys.OF_TRACE))
    yield "### Generated traces"
    yield (
        "A table `[flow.month]` makes a month of [a phone user's habits](../vflash.md) in place of a trace, and "
        "`[flow.tpcc]` the I/O of [a database under TPC-C](../pram-log.md)."
    )
    for name in generators.NAMES:
        yield from _key_tables(workload_keys.of_generator(name))
    yield "## Sweeps"
    yield (
        "The keys of a file for [`kilnsim sweep`](../sweeps.md). "
        "It may also have a `description`, and a workload's own keys."
    )
    yield from _key_tables(sets["sweep"])
    yield "## Guest workloads"
    yield "The keys of a workload for [the Linux guest](../guest.md). Each `app.KEY` stands in an `[[app]]` table."
    yield from _key_tables(sets["guest"])


def _linked(name: str, path: Path) -> str:
    return f"[`{name}`](../../{path.resolve().relative_to(ROOT).as_posix()})"


def _device_row(name: str, path: Path) -> list[str]:
    keys, capacity, _ = inspect_device(name, Plugins())
    shape = " / ".join(keys[f"nand.{key}"] for key in ("channels", "dies_per_channel", "planes_per_die"))
    return [
        _linked(name, path),
        *(size_text(capacity), keys["host.interface"], keys["nand.cell"], shape, keys["nand.page_size"]),
        *(keys["ftl.mapping"], f"{float(keys['ftl.spare']):.3g}"),
    ]


def _settings_of(scheme: Path) -> str:
    table = contents(read_toml(scheme))
    settings = as_settings(table.pop("defaults", {})) | as_settings(table)
    if len(settings) > 8:
        return f"{len(settings)} keys"
    return ", ".join(f"`{key}={value}`" for key, value in settings.items())


def presets_page() -> Iterator[str]:
    def described(kind: str, paths: Mapping[str, Path]) -> list[list[str]]:
        return [
            [_linked(name, paths[name]), _prose(text)]
            for name, text in topics.described_presets(kind).items()
        ]

    yield "# Presets"
    yield (
        "Everything that comes with Kilnsim and can be given by name. Each name links to its file, which says where its "
        "values come from. `kilnsim list` prints the names, and `kilnsim describe NAME` all of a preset's keys."
    )
    yield "## Devices"
    yield "[Choosing a device](../presets.md) says which are fitted to real drives, and which are only typical."
    yield _table(["device", "what it is"], described("device", presets("device")))
    yield _table(
        [
            "device",
            "capacity",
            "interface",
            "cell",
            "channels / dies on each / planes in each",
            "page",
            "FTL",
            "over-provisioning (`ftl.spare`)",
        ],
        (_device_row(*each) for each in presets("device").items()),
    )
    yield "## Schemes"
    yield "A scheme sets a few keys of any device. Add one with `--with NAME`."
    schemes = presets("scheme")
    rows = zip(described("scheme", schemes), schemes.values(), strict=True)
    yield _table(["scheme", "what it is", "what it sets"], ([*row, _settings_of(path)] for row, path in rows))
    yield "## Workloads"
    yield _table(["workload", "what it is"], described("workload", presets("workload")))
    yield "## Sweeps"
    yield _table(["sweep", "its question"], described("sweep", presets("sweep")))
    yield "## Guest workloads"
    yield "These run as apps in [the Linux guest](../guest.md)."
    yield _table(["workload", "what it is"], described("guest workload", guest_workload.presets()))


def results() -> Iterator[str]:
    fields = Fields()
    yield "# Result fields"
    yield (
        "Every field of `result.json`, and every column of a result's tables. In Python a field is "
        '`result["latency.read.p99_us"]`, and a sweep or a comparison names it in the same way. '
        "`kilnsim describe tail latency` finds fields by their meaning. "
        "[Reading a result](../results.md) is the guide."
    )
    yield (
        "A word in capitals stands for several names. `N` is a number, and the others are listed where they are first "
        "used. A result has only the fields of the parts that its device has. A field is null where there was nothing to "
        "measure, or where the run cannot support it; `why_null` then has the reason. The unit `units` is mapping units, "
        "the data that one L2P entry covers (`ftl.mapping_unit`)."
    )
    yield "\n".join(f"- [{group.title}](#{_anchor(group.title)})" for group in fields.groups)
    unexplained = dict(fields.values)
    for group in fields.groups:
        yield from filter(None, (f"## {group.title}", group.about))
        rows = ([_code(each.pattern), each.unit, _prose(each.meaning)] for each in group.fields)
        yield _table(["field", "unit", "meaning"], rows)
        for name in (name for field in group.fields for name in field.placeholders):
            if values := unexplained.pop(name, None):
                yield _table(
                    [_code(name), "meaning"], ([_code(value), _prose(text)] for value, text in values.items())
                )


PAGES: dict[str, Callable[[], Iterator[str]]] = {
    "commands.md": commands,
    "keys.md": keys,
    "presets.md": presets_page,
    "results.md": results,
}


def page(name: str) -> str:
    title, *rest = PAGES[name]()
    return "\n\n".join([title, _GENERATED, *rest]) + "\n"


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for file_name in PAGES:
        (FOLDER / file_name).write_text(page(file_name), encoding="utf-8")
