"""Joins the C++ sources into a few translation units.

Parsing the headers again for each file would take most of a build. The price is that the names in one unit's unnamed
namespaces must differ, but for those in REPEATED.
"""

from pathlib import Path

REPEATED = ("registered", "chosen", "attached", "wrapped", "implied")

# A source goes to the first unit that has the start of its path, after src/.
UNITS = {
    "bindings": ("bindings/",),
    "schemes": ("schemes/",),
    "traces": ("traces/",),
    "state": ("saved/", "testing/", "capi/", "vfio/"),
    "nvme": ("core/nvme/", "core/bus/", "core/images/"),
    "ufs": ("core/ufs/",),
    "setup": (
        *(
            f"core/sim/{name}."
            for name in ("archive", "catalogue", "params", "plugin_library", "quantity", "stage")
        ),
        *(f"core/device/{name}." for name in ("state", "window", "starting", "power_cut")),
        *("core/observers/referee.", "core/nand/costs.", "core/nand/geometry.", "core/nand/recorder."),
        *("core/host/links/", "core/memory/live.", "core/workload/goal.", "core/workload/run_in."),
        "core/workload/own_ageing.",
        *("core/thermal/", "core/tier/lost_data.", "core/nand/flash_rebuilding."),
    ),
    "mappings": (
        "core/ftl/log_block/",
        "core/ftl/record_log/",
        "core/ftl/recovery/",
        *("core/ftl/zones/", "core/host/zones/"),
        *("core/ftl/translation/host_memory_buffer.", "core/host/hpb.", "core/host/side_traffic."),
        *("core/memory/banked.", "core/memory/channel.", "core/tier/nvm/"),
    ),
    "zoned_host": ("core/host/log_layer/", "core/device/zoned_host.", "core/workload/zones/"),
    "model": ("",),
}


def write_units(folder: Path) -> dict[str, Path]:
    """By name. A unit's file is left alone unless its list of sources has changed."""
    lines: dict[str, list[str]] = {name: [] for name in UNITS}
    for source in sorted(Path("src").rglob("*.cpp")):
        path = source.relative_to("src").as_posix()
        unit = lines[next(name for name, starts in UNITS.items() if path.startswith(starts))]
        number = len(unit)
        unit += [f"#define {name} {name}_{number}" for name in REPEATED]
        unit += [f'#include "{path}"  // NOLINT(bugprone-suspicious-include)']
        unit += [f"#undef {name}" for name in REPEATED]
    folder.mkdir(parents=True, exist_ok=True)
    for name, unit in lines.items():
        file, text = folder / f"{name}.cpp", "\n".join(unit) + "\n"
        if not file.exists() or file.read_text() != text:
            file.write_text(text)
    return {name: folder / f"{name}.cpp" for name in UNITS}
