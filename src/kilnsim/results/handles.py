"""What a result says of Flexible Data Placement."""

from collections.abc import Mapping
from typing import Any, Protocol

from kilnsim.support.sizes import size_text


class Figures(Protocol):
    """A result, or its figures."""

    def __getitem__(self, key: str, /) -> Any: ...


def used_handles(fdp: Mapping[str, Any]) -> list[tuple[int, Mapping[str, Any]]]:
    handles = sorted((int(name), figures) for name, figures in fdp["handles"].items())
    return [(number, each) for number, each in handles if each["host_bytes"] or each["copied_bytes"]]


def handle_notes(result: Figures) -> list[str]:
    fdp = result["schemes"]["fdp"]
    notes = [
        f"{len(fdp['handles'])} handles, with {result['config']['fdp.isolation']} isolation and reclaim units of "
        f"{size_text(fdp['reclaim_unit_bytes'])}; the open ones take {size_text(fdp['open_bytes'])}"
    ]
    of_apps = dict(
        pair for flow in result["flows"] for pair in flow.get("trace", {}).get("streams_of_apps", ())
    )
    if of_apps:
        notes.append(
            f"the trace has no hints, so its {len(of_apps):,} app(s) were given {len(set(of_apps.values()))} handle(s)"
        )
    return notes + handle_warnings(result)


def handle_warnings(result: Figures) -> list[str]:
    """Why its write amplification may not be that of the hints which the user meant."""
    if not (fdp := result["schemes"].get("fdp")):
        return []
    warnings = []
    if fdp["still_sorting"]:
        warnings.append(
            f"the write amplification is not yet that of these hints: {size_text(fdp['aged_copied_bytes'])} of "
            "the copies were of data that preconditioning placed without any. Give a warm-up that overwrites "
            "the flows' addresses a few times"
        )
    if fdp["invalid_hint_bytes"]:
        warnings.append(
            f"{size_text(fdp['invalid_hint_bytes'])} had a hint above {len(fdp['handles']) - 1}, the last handle, "
            "and went to handle 0: raise fdp.handles, or lower the hints"
        )
    return warnings
