"""The requests of the whole run: their counts, rates and latencies."""

from kilnsim.results.figures import flattened
from kilnsim.results.nulls import null_notes, why_null
from kilnsim.results.overload import CONSEQUENCE, overload_text
from kilnsim.results.percentiles import percent_in
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.results.text import Figures, number, table, wrapped
from kilnsim.support.sizes import size_text

PARTS = {
    "queue": "queue",
    "wake_up": "wake-up",
    "link": "link",
    "firmware": "firmware",
    "cache": "cache",
    "flash_wait": "waiting for a die or channel",
    "cleaning": "waiting for garbage collection",
    "idle_work": "waiting for idle work",
    "heating": "waiting for heating",
    "array": "flash array",
    "transfer": "channel transfer",
    "ecc": "ECC",
}


def parts_of(*results: Figures) -> dict[str, str]:
    """The words for each part of these results' latencies, with the causes of waiting that plug-ins declare."""
    found = (key for result in results for parts in result.get("breakdown", {}).values() for key in parts)
    declared = {
        name: f"waiting for {name.replace('_', ' ')}"
        for key in found
        if key.endswith("_us") and (name := key.removesuffix("_us")) not in PARTS
    }
    parts = {}
    for part, words in PARTS.items():
        if part != "heating" or not declared or any("healing" in result for result in results):
            parts[part] = words
        if part == "heating":
            parts |= declared
    return parts


def operations(result: Figures) -> list[str]:
    return [name for name, count in OPERATIONS.items() if result["host"].get(count)]


def latency_statistics(result: Figures) -> dict[str, str]:
    """The names and keys of those that it has."""
    keys = {percent: key for key in result["latency"]["all"] if (percent := percent_in(key)) is not None}
    return {
        "mean": "mean_us",
        **{f"p{percent:f}": keys[percent] for percent in sorted(keys)},
        "max": "max_us",
    }


def latency_notes(result: Figures) -> list[str]:
    flat = flattened(result)
    return null_notes(
        (f"{op} {name}", why_null(flat, f"latency.{op}.{key}"))
        for op in operations(result)
        for name, key in latency_statistics(result).items()
    )


def overload_notes(result: Figures) -> list[str]:
    """Of the run, and of each overloaded flow if there are several."""
    if not (whole := overload_text([flattened(result)])):
        return []
    flows = result["flows"] if len(result["flows"]) > 1 else []
    return [
        f"The device is {whole}. {CONSEQUENCE}.",
        *(
            f"The flow {flow['name']} is {own}."
            for flow in flows
            if (own := overload_text([flattened(flow)]))
        ),
    ]


def overload_lines(result: Figures) -> list[str]:
    return wrapped(overload_notes(result))


def request_lines(result: Figures) -> list[str]:
    host = result["host"]
    rows = [["Requests", "count", "data", "IOPS", "MB/s"]]
    for name, key in (("read", "bytes_read"), ("write", "bytes_written")):
        rates = number(host[f"{name}_iops"]), number(host[f"{name}_mb_per_s"], 2)
        rows.append([f"  {name}", number(host[f"{name}s"]), size_text(host[key]), *rates])
    if host["discards"]:
        rows.append(["  discard", number(host["discards"]), size_text(host["bytes_discarded"]), "", ""])
    rows += [
        [f"  {name}", number(host[key]), "", "", ""]
        for name, key in (("flush", "flushes"), ("zone", "zone_operations"), ("failed", "failed"))
        if host.get(key)
    ]
    total = sum(host.get(count, 0) for count in OPERATIONS.values())
    moved = size_text(host["bytes_read"] + host["bytes_written"])
    return table([*rows, ["  all", number(total), moved, number(host["iops"]), number(host["mb_per_s"], 2)]])


def latency_lines(result: Figures) -> list[str]:
    keys = latency_statistics(result)
    rows = [
        [f"  {name}", *(number(result["latency"][name][key]) for key in keys.values())]
        for name in operations(result)
    ]
    title = "Latency (us), overloaded" if result["host"].get("overloaded") else "Latency (us)"
    return table([[title, *keys], *rows]) + wrapped(latency_notes(result), "  ")


def breakdown_lines(result: Figures) -> list[str]:
    names = operations(result)
    rows = [
        [f"  {label}", *(number(result["breakdown"][name][f"{part}_us"]) for name in names)]
        for part, label in parts_of(result).items()
        if part != "heating" or "healing" in result
    ]
    return table([["Where the mean went (us)", *names], *rows])
