"""What was compared, as the tables of a paper's method section: the device, the variants and the workloads."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from kilnsim.config.parameters import parameters
from kilnsim.config.prerequisites import has_cache
from kilnsim.explore.comparisons.cases import Cases
from kilnsim.explore.comparisons.provisioning import over_provisioning
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.point import is_of_workload, parts_of_variant
from kilnsim.results.result import Result
from kilnsim.results.table import Cell, Table
from kilnsim.support.sizes import size_text

Config = Mapping[str, str]

_QUANTITY = re.compile(r"(\d[\d_.]*)\s*([A-Za-z/]*)")
_DIGEST = re.compile(r" #[0-9a-f]+$")  # of a Python policy's file
_INTERFACES = {
    "nvme": "NVMe, {nvme.lanes} lanes of {nvme.lane_bandwidth}",
    "ufs": "UFS {ufs.version}, gear {ufs.gear}, {ufs.lanes} lanes",
    "sata": "SATA, {sata.bandwidth}",
    "emmc": "eMMC, {emmc.bus_width} bits at {emmc.clock}",
}
_ROWS = {
    "Channels": "{nand.channels}",
    "Dies on a channel": "{nand.dies_per_channel}",
    "Planes in a die": "{nand.planes_per_die}",
    "Blocks in a plane": "{nand.blocks_per_plane}",
    "Pages in a block": "{nand.pages_per_block}",
    "Page size": "{nand.page_size}",
    "Cell": "{nand.cell}, {nand.endurance} P/E cycles",
    "Page read (tR)": "{nand.read_latency}",
    "Page program (tPROG)": "{nand.program_latency}",
    "Block erase (tBERS)": "{nand.erase_latency}",
    "Channel bandwidth": "{nand.channel_bandwidth}",
    "L2P mapping": "{ftl.mapping}",
    "GC policy": "{ftl.cleaning}",
    "Wear levelling": "{ftl.wear_levelling}",
    "Flash scheduler": "{nand.scheduler}",
}
_REPLAYS = {"dependent": "dependent replay", "timestamps": "replayed by time stamps"}
_UNCHANGED_TRACE = {
    "fit": "refuse",
    "time_scale": 1,
    "repeat": 1,
    "start_ns": 0,
    "end_ns": None,
    "limit": None,
}


def configuration_table(comparison: Cases) -> Table:
    """The baseline, and then what each variant changes."""
    baseline, *others = comparison.labels
    firsts = [case.firsts for case in comparison.unswept if baseline in case.firsts]
    described = [_device(own[baseline]) for own in firsts]
    rows: list[list[Cell]] = [
        [name, _alternatives(each[name] for each in described if name in each)]
        for name in dict.fromkeys(name for each in described for name in each)
    ]
    defaults = {key: each.default for key, each in parameters().items()}
    for name in others:
        changes = (_changes(name, own[name], own[baseline], defaults) for own in firsts if name in own)
        rows.append([comparison.labels[name], _alternatives(changes) or "failed"])
    return Table(
        f"The simulated device ({comparison.device}) as {comparison.labels[baseline]}, and what each variant changes.",
        ["Parameter", "Value"],
        rows,
        text_columns=2,
        notes=["Over-provisioning is given as a share of the flash, not of the capacity."],
        closing_rows=len(others),
    )


def workloads_table(comparison: Cases) -> Table:
    rows: list[list[Cell]] = []
    for case in comparison.unswept:
        if not (first := next(iter(case.firsts.values()), None)):
            rows.append([case.label, "failed", *[None] * 4])
            continue
        host = first["host"]
        requests, moved = host["reads"] + host["writes"], host["bytes_read"] + host["bytes_written"]
        shape = (
            [f"{host['reads'] / requests:.0%}", f"{moved / requests / 1024:,.1f}"] if requests else [None] * 2
        )
        written = size_text(host["bytes_written"])
        rows.append([case.label, first["workload.precondition"], requests, *shape, written])
    header = ["Workload", "Start", "Requests", "Reads", "KiB each", "Written"]
    caption = (
        "The workloads: the device's state at the start, and the reads and writes of the first seed's run."
    )
    alike: dict[str, list[str]] = {}
    for case in comparison.unswept:
        if conditions := ", ".join(dict.fromkeys(_conditions(case))):
            alike.setdefault(conditions, []).append(case.label)
    notes = [f"{', '.join(labels)}: {conditions}." for conditions, labels in alike.items()]
    return Table(caption, header, rows, text_columns=2, notes=notes)


def _conditions(case: Variants) -> Iterator[str]:
    """What else a reader needs to know of how a workload ran."""
    if not (first := next(iter(case.firsts.values()), None)):
        return
    workload = first["workload"]
    if workload["precondition"] != "empty":
        yield from (f"{100 * share:.3g}% full" for share in workload.get("fill", ()) if share != 1)
    if warmup := workload["warmup_requests"]:
        yield f"a warm-up of {warmup:,} requests"
    for flow, measured in zip(workload["flow"], first["flows"], strict=False):
        if "fit" not in flow:
            continue
        if "queue_depth" in flow:
            yield f"replayed at queue depth {flow['queue_depth']}"
        elif "trace" in flow and measured.get("replay") in _REPLAYS:
            yield _REPLAYS[measured["replay"]]
        yield from (
            f"{key} = {flow[key]}" for key, usual in _UNCHANGED_TRACE.items() if flow.get(key, usual) != usual
        )
    if case.lacks_gc:
        yield "GC never ran"


def _alternatives(texts: Iterable[str]) -> str:
    """A workload may set a key of the device."""
    return "; or, under other workloads, ".join(dict.fromkeys(texts))


def _device(result: Result) -> dict[str, str]:
    config: Config = result["config"]
    interface = _INTERFACES.get(config["host.interface"], "{host.interface}")
    rows = {
        "Capacity": size_text(result["capacity_bytes"]),
        "Over-provisioning": over_provisioning(result),
        "Host interface": _filled(interface, config),
        "Data cache": _filled("{cache.size}, {cache.policy}", config) if has_cache(config) else "none",
        "NVM": _filled("{nvm.size}, {nvm.policy}", config),
        **{name: _filled(template, config) for name, template in _ROWS.items()},
    }
    return {name: text for name, text in rows.items() if text}


def _filled(template: str, config: Config) -> str:
    """Empty if the device lacks one of its keys."""
    field = re.compile(r"\{([\w.]+)\}")
    if not config.keys() >= set(field.findall(template)):
        return ""
    return field.sub(lambda key: _value_text(key[1], config[key[1]]), template)


def _changes(variant: str, own: Result, baseline: Result, defaults: Config) -> str:
    """A key that the baseline lacks is left out while it has its default. A plug-in's own keys are all there."""
    before = {**defaults, **baseline["config"]}
    changes = [
        f"{key} = {_value_text(key, text)}" for key, text in own["config"].items() if before.get(key) != text
    ]
    changes += [part for part in parts_of_variant(variant) if is_of_workload(part.partition("=")[0].strip())]
    derived: dict[str, Callable[[Result], str]] = {
        "capacity": lambda result: size_text(result["capacity_bytes"]),
        "over-provisioning": over_provisioning,
    }
    changes += [f"{name} {text(own)}" for name, text in derived.items() if text(own) != text(baseline)]
    return "; ".join(changes) or "nothing"


def _value_text(key: str, text: str) -> str:
    if key == "nand.cell":
        return text.upper()
    text = _DIGEST.sub("", text)
    if text.startswith("/"):
        return Path(text).name
    quantities = [_QUANTITY.fullmatch(part.strip()) for part in text.split(",")]
    if not all(quantities):
        return text
    return ", ".join(
        f"{each[1].replace('_', ',')} {each[2].replace('us', 'µs')}".strip() for each in quantities if each
    )
