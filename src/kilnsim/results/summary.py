"""A result as text for a terminal."""

from kilnsim.results.bottleneck.text import bottleneck_notes
from kilnsim.results.sections import device, flash, requests, streams
from kilnsim.results.text import Figures, printable, wrapped
from kilnsim.results.zones import zone_notes
from kilnsim.support.sizes import size_text


def summary(result: Figures) -> str:
    sections = [_heading(result), requests.overload_lines(result), requests.request_lines(result)]
    if result["timed"]:
        sections += [requests.latency_lines(result), requests.breakdown_lines(result), _bottleneck(result)]
    sections += [
        flash.amplification_lines(result),
        flash.handle_lines(result),
        wrapped(zone_notes(result)),
        flash.flash_lines(result),
        device.idle_lines(result),
        device.energy_lines(result),
        device.temperature_lines(result),
        device.scheme_lines(result),
        streams.logical_unit_lines(result),
        streams.flow_lines(result),
        streams.app_lines(result),
        streams.slowdown_lines(result),
        device.power_loss_lines(result),
        _verified(result),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _heading(result: Figures) -> list[str]:
    workload = result["workload"]
    device = " + ".join([result["device"], *result["with"]])
    return [
        printable(
            f"{workload['name']} on {device} ({size_text(result['capacity_bytes'])}, {_start(workload)})"
        ),
        f"{result['simulated_s']:.6g} s simulated{'' if result['timed'] else ', untimed'}, seed {result['seed']}",
    ]


def _start(workload: Figures) -> str:
    state, fill = str(workload["precondition"]), workload.get("fill", [1])
    if state not in ("full", "steady", "used") or set(fill) == {1}:
        return state
    shares = " and ".join(f"{100 * share:.4g}%" for share in fill)
    return f"{shares} full" if state == "full" else f"{state}, {shares} full"


def _bottleneck(result: Figures) -> list[str]:
    notes = bottleneck_notes(result)
    return wrapped(notes[:1]) + wrapped(notes[1:], "  ")


def _verified(result: Figures) -> list[str]:
    if not (verify := result.get("verify")):
        return []
    if verify["reads_checked"] or verify["mismatches"]:
        return [f"Verified: {verify['reads_checked']:,} reads checked, {verify['mismatches']:,} wrong"]
    if "power_loss" in result:  # whose lines give the check of every unit
        return []
    example = ", as with --set flow.read_fraction=0.3" * ("flow" in result["workload"])
    return wrapped(
        [f"Not verified: the data checker compares reads, and this run had none. Add some{example}."]
    )
