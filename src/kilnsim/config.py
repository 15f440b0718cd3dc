"""Resolves a device, its schemes and overrides into the flat settings that the core takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.documents import PresetKind, as_settings, contents, locate, read_toml
from kilnsim.errors import InputError, about, warn

DeviceLike = str | Path | Mapping[str, Any]
"""A preset's name, a TOML file, or that file's content."""

_MAY_LIE_DORMANT = "slc_mode."
"""A device's file describes its chips, whether or not a scheme uses this mode."""


@dataclass(frozen=True)
class _Layer:
    name: str
    settings: dict[str, str]
    path: Path | None = None
    defaults: dict[str, str] = field(default_factory=dict)
    """A scheme's keys that give way to other schemes'."""


@dataclass(frozen=True)
class DeviceConfig:
    name: str
    schemes: list[str]
    settings: dict[str, str]
    files: list[Path]

    def build(self, *, seed: int = 1, timed: bool = True) -> _core.Device:
        if not 0 <= seed < 1 << 64:
            raise InputError(f"the seed is {seed}: give a whole number from 0 to 2^64 - 1")
        with about(self.name):
            return _core.Device(self.settings, seed, timed)


def configure(
    device: DeviceLike,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    needs: Mapping[str, str] | None = None,
) -> DeviceConfig:
    """`needs` are set where they apply, and nothing else sets them."""
    layers = _layers(device, "device")
    name = layers[-1].name
    overlays = [_layers(scheme, "scheme") for scheme in ([schemes] if isinstance(schemes, str) else schemes)]
    _refuse_clashes(overlays)
    dormant = {key for layer in layers for key in layer.settings if key.startswith(_MAY_LIE_DORMANT)}
    schemes_layers = [layer for overlay in overlays for layer in overlay]
    layers += [
        _Layer(layer.name, layer.defaults) for layer in schemes_layers if layer.defaults
    ] + schemes_layers
    layers.append(_Layer("overrides", as_settings(overrides or {})))
    files = [layer.path for layer in layers if layer.path]
    settings = _merge(layers, dormant - layers[-1].settings.keys())
    if needs:
        settings = {**needs, **settings}
        for key in _core.inapplicable(settings):
            del settings[key]
    if settings.get("nand.cell", "slc") == "slc" and "slc_mode.wear" in _core.resolve(settings):
        warn('nand.cell is "slc", so SLC mode is no quicker and no smaller: use mlc, tlc or qlc')
    return DeviceConfig(name, [overlay[-1].name for overlay in overlays], settings, files)


def _layers(
    source: DeviceLike, kind: PresetKind, folder: Path = Path(), seen: tuple[Path, ...] = ()
) -> list[_Layer]:
    """The source after all that it extends."""
    path = None if isinstance(source, Mapping) else locate(source, kind, folder)
    name = kind if isinstance(source, Mapping) else str(source)
    if path and path.resolve() in seen:
        raise InputError(f"{name} extends itself: remove one `extends`")
    document = source if isinstance(source, Mapping) else read_toml(locate(source, kind, folder))
    with about(name):
        table = contents(document)
        if "flow" in table:
            raise InputError(f"this is a workload, where a {kind} belongs: the device comes first")
        bases = []
        if (base := table.pop("extends", None)) is not None:
            if not isinstance(base, str):
                raise InputError(f"extends must name one {kind} preset or file")
            bases = _layers(
                base, kind, path.parent if path else folder, (*seen, path.resolve()) if path else seen
            )
        defaults = table.pop("defaults", {}) if kind == "scheme" else {}
        if not isinstance(defaults, Mapping):
            raise InputError("defaults must be a table of keys, as in [defaults.idle]")
        if not bases and not table and not defaults:
            raise InputError(
                'it sets nothing: start with extends = "phone-ufs", or see `kilnsim describe keys`'
            )
        return [*bases, _Layer(name, as_settings(table), path, as_settings(defaults))]


def _refuse_clashes(overlays: list[list[_Layer]]) -> None:
    claimed: dict[str, tuple[str, str]] = {}
    for overlay in overlays:
        name = overlay[-1].name
        for key, value in {key: value for layer in overlay for key, value in layer.settings.items()}.items():
            other, other_value = claimed.setdefault(key, (name, value))
            if other_value != value:
                raise InputError(f"{other} and {name} do not combine: both set {key}. Keep one")


def _merge(layers: list[_Layer], dormant: set[str]) -> dict[str, str]:
    """A key that a later layer has switched off is dropped. One that never applied is a mistake, and refused."""
    merged: dict[str, str] = {}
    never_applied: dict[str, str] = {}
    unused: list[str] = []
    for layer in layers:
        merged |= layer.settings
        with about(layer.name):
            unused = _core.inapplicable(merged)
        never_applied = {
            key: layer.name if key in layer.settings else never_applied[key]
            for key in unused
            if (key in layer.settings or key in never_applied) and key not in dormant
        }
    settings = {key: value for key, value in merged.items() if key not in unused}
    for key, layer_name in never_applied.items():
        with about(layer_name):
            _core.resolve(settings | {key: merged[key]})
    return settings
