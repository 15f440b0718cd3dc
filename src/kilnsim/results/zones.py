"""What a run on a zoned device did with its zones, in words."""

from collections.abc import Mapping
from typing import Any

from kilnsim.support.sizes import size_text

_PAST_TENSES = {"reset": "reset", "finish": "finished"}
_NOTABLE_WASTE = 1.1


def zone_notes(result: Mapping[str, Any]) -> list[str]:
    if not (zones := result.get("zones")):
        return []
    done = "".join(
        f"; {own['count']:,} {words}"
        + (f" in {own['mean_us'] / 1000:.3g} ms each" if own.get("mean_us") else "")
        for action, words in _PAST_TENSES.items()
        if (own := zones[action])["count"]
    )
    notes = [
        f"Zones: {zones['count']:,} of {size_text(zones['capacity_bytes'])}, at most {zones['most_active']:,} "
        f"active{done}. The device's table takes {size_text(zones['table_bytes'])}."
    ]
    if broken := [f"{count:,} {name.replace('_', ' ')}" for name, count in zones["errors"].items() if count]:
        notes.append(f"Requests that broke a zone's rules: {', '.join(broken)}.")
    if layer := zones.get("host_layer"):
        notes.append(_layer_note(layer))
    return notes + _smaller_capacity(result)


def _layer_note(layer: Mapping[str, Any]) -> str:
    amplification = (
        f" Write amplification is {layer['write_amplification']:.3f} in the host times "
        f"{layer['device_write_amplification']:.3f} in the device."
        if layer["write_amplification"] and layer["device_write_amplification"]
        else ""
    )
    return (
        f"Host layer: {layer['spare']:.1%} over-provisioning; it copied {size_text(layer['bytes_copied'])}, and its "
        f"table takes {size_text(layer['table_bytes'])} of the host's memory.{amplification}"
    )


def _smaller_capacity(result: Mapping[str, Any]) -> list[str]:
    layer = result.get("zones", {}).get("host_layer")
    if not layer or layer["conventional_capacity_bytes"] == result["capacity_bytes"]:
        return []
    return [
        f"The device has too few zones for the {size_text(layer['conventional_capacity_bytes'])} that it has without "
        f"them, so the host layer shows {size_text(result['capacity_bytes'])}. Compare the two with that in mind."
    ]


def zone_warnings(result: Mapping[str, Any]) -> list[str]:
    warnings = _smaller_capacity(result)
    start = result["workload"].get("precondition")
    if (
        start in ("steady", "used")
        and result["config"].get("zns.host_layer") == "none"
        and result["host"]["writes"]
    ):
        warnings.append(
            f"zones do not age, so this {start} device is only filled, where a conventional one would be scattered. "
            'Compare from --precondition full, or set zns.host_layer = "log" for a disk with the same history'
        )
    for flow in result["flows"]:
        trace = flow.get("trace", {})
        if displaced := trace.get("writes_displaced"):
            warnings.append(
                f"{flow['name']}: {displaced:,} write(s) did not follow their zone's last, and went to its write "
                "pointer. One at a zone's start, or without room, reset the zone first. A further pass does that, "
                "and so do lost events"
            )
        room = trace.get("device_zones_for_each", 0) * result.get("zones", {}).get("capacity_bytes", 0)
        pads = result["config"].get("zns.finish") == "pads" and result["zones"]["finish"]["count"]
        if pads and 0 < trace.get("zone_fill_bytes", 0) * _NOTABLE_WASTE < room:
            warnings.append(
                f"{flow['name']}: the trace writes at most {size_text(trace['zone_fill_bytes'])} to a zone, which has "
                f"{size_text(room)} here, and finishing it programs the rest. Match zns.zone_capacity or zns.dies "
                'to it, or set zns.finish = "marks"'
            )
    return warnings
