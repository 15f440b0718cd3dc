"""Resolves a device, its schemes and overrides into the flat settings that the core takes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.documents import PresetKind, as_settings, contents, locate, read_toml
from kilnsim.errors import InputError, about

DeviceLike = str | Path | Mapping[str, Any]
"""A preset's name, a TOML file, or that file's content."""


@dataclass(frozen=True)
class _Layer:
    name: str
    settings: dict[str, str]
    path: Path | None = None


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
    device: DeviceLike, schemes: Iterable[DeviceLike] = (), overrides: Mapping[str, Any] | None = None
) -> DeviceConfig:
    layers = _layers(device, "device")
    name = layers[-1].name
    overlays = [_layers(scheme, "scheme") for scheme in ([schemes] if isinstance(schemes, str) else schemes)]
    _refuse_clashes(overlays)
    layers += [layer for overlay in overlays for layer in overlay]
    layers.append(_Layer("overrides", as_settings(overrides or {})))
    files = [layer.path for layer in layers if layer.path]
    return DeviceConfig(name, [overlay[-1].name for overlay in overlays], _merge(layers), files)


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
        if not bases and not table:
            raise InputError(
                'it sets nothing: start with extends = "phone-ufs", or see `kilnsim describe keys`'
            )
        return [*bases, _Layer(name, as_settings(table), path)]


def _refuse_clashes(overlays: list[list[_Layer]]) -> None:
    claimed: dict[str, tuple[str, str]] = {}
    for overlay in overlays:
        name = overlay[-1].name
        for key, value in {key: value for layer in overlay for key, value in layer.settings.items()}.items():
            other, other_value = claimed.setdefault(key, (name, value))
            if other_value != value:
                raise InputError(f"{other} and {name} do not combine: both set {key}. Keep one")


def _merge(layers: list[_Layer]) -> dict[str, str]:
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
            if key in layer.settings or key in never_applied
        }
    settings = {key: value for key, value in merged.items() if key not in unused}
    for key, layer_name in never_applied.items():
        with about(layer_name):
            _core.resolve(settings | {key: merged[key]})
    return settings
