"""Idle time, energy, temperature, the schemes' own counters and a power cut."""

from kilnsim.results.figures import flattened
from kilnsim.results.text import Figures, number, table
from kilnsim.support.sizes import size_text


def idle_lines(result: Figures) -> list[str]:
    idle = result["idle"]
    if not idle["jobs"]:
        return []
    return [
        f"Idle time: {idle['jobs']:,} jobs in {idle['usable_s']:.4g} usable s, mean time-out "
        f"{number(idle['mean_timeout_ms'], 2)} ms; {idle['penalised_requests']:,} requests waited for one"
    ]


def energy_lines(result: Figures) -> list[str]:
    parts = dict(result["energy"])
    total = parts.pop("total_j")
    if not total:
        return ["Energy: none, with this device's energy and power keys"]
    largest_first = sorted(parts.items(), key=lambda part: -part[1])
    rows = [
        [f"  {key.removesuffix('_j')}", f"{joules:.4g}", f"{joules / total:.1%}"]
        for key, joules in largest_first
        if joules
    ]
    return table([["Energy (J)", f"{total:.4g}", ""], *rows])


def temperature_lines(result: Figures) -> list[str]:
    thermal = result.get("thermal", {})
    if thermal.get("mean_c") is None:
        return []
    throttled = (
        f"throttled for {thermal['throttled_s']:.4g} s" if thermal["throttled_s"] else "never throttled"
    )
    return [
        f"Temperature: mean {thermal['mean_c']:.1f} C, at most {thermal['max_c']:.1f} C; {throttled}; "
        f"data aged {thermal['retention_factor']:.3g} times as fast as at 30 C"
    ]


def scheme_lines(result: Figures) -> list[str]:
    rows = []
    for scheme, counters in result["schemes"].items():
        if scheme == "fdp":
            continue
        rows += [
            [scheme, ""],
            *(
                [f"  {key.replace('_', ' ')}", _own_figure(value)]
                for key, value in flattened(counters).items()
            ),
        ]
    return table(rows)


def _own_figure(value: float | str | None) -> str:
    if isinstance(value, str | bool):
        return str(value).lower() if isinstance(value, bool) else value
    return f"{value:.3g}" if isinstance(value, float) and 0 < abs(value) < 0.001 else number(value, 3)


def power_loss_lines(result: Figures) -> list[str]:
    if not (loss := result.get("power_loss")):
        return []
    mount = loss["mount"]
    lines = [
        f"Power cut at {loss['at_s']:.6g} s: {loss['requests_unanswered']:,} requests unanswered, "
        f"{size_text(loss['dirty_bytes'])} of the cache lost",
        f"  interrupted: {loss['interrupted_programs']:,} programs (with {loss['paired_pages_destroyed']:,} paired pages), "
        f"{loss['interrupted_erases']:,} erases",
        f"  mount {'from a checkpoint' if mount['used_checkpoint'] else 'by a full scan'}: {mount['time_s']:.4g} s, "
        f"{mount['page_reads']:,} page reads; then {mount['repair_s']:.4g} s to come to rest",
    ]
    if scan := mount.get("host_layer_s"):
        lines.append(f"  the host layer then needs {scan:.4g} s to rebuild its table")
    if merges := mount.get("unfinished_merges"):
        lines.append(f"  unfinished merges, repeated or undone: {merges:,}")
    if keys := result["workload"].get("power_cut_sets"):
        changed = " and ".join(f'{key} = "{value}"' for key, value in keys.items())
        lines.append(f"  to survive it, the whole run had {changed}")
    if "units_checked" in loss:
        lines.append(
            f"  of {loss['units_checked']:,} units, {loss['flushed_units_lost']:,} lost flushed data, "
            f"{loss['unflushed_units_lost']:,} lost unflushed data, {loss['discards_undone']:,} came back from a "
            f"discard and {loss['units_with_foreign_data']:,} hold foreign data"
        )
    return lines
