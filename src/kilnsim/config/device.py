"""Resolves a device, its schemes and overrides into the flat settings that the core takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, permutations
from pathlib import Path
from typing import Any

from kilnsim import _core
from kilnsim.config.cells import keys_of_cell
from kilnsim.config.documents import PresetKind, as_settings, contents, locate, read_toml
from kilnsim.config.following import following_keys, keys_of_other_error_model
from kilnsim.config.parameters import device_key_names
from kilnsim.config.prerequisites import describes_own_part, keys_without_effect, surprises
from kilnsim.errors import InputError, about, warn
from kilnsim.policies.loading import classes_in_files, policies_of
from kilnsim.policies.plugins import Allowed, Plugins, PluginsLike

DeviceLike = str | Path | Mapping[str, Any]
"""A preset's name, a TOML file, or that file's content."""

_MAY_LIE_DORMANT = (
    "slc_mode.",
    "slc_cache.",
    "writebooster.",
    "nvm.word",
    "nvm.read_",
    "nvm.write_",
    "nvm.endurance",
)
"""A device's file describes its parts, whether or not a scheme uses them."""
_MOST_EXTENSIONS = 64
_OVERRIDES = "overrides"
_MEMORIES, _LIVE = ("dram", "nvm"), ("nvmain", "ramulator")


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
    plugins: Plugins = field(default_factory=Plugins)
    """Those that bear on it."""
    implied: dict[str, str] = field(default_factory=dict)
    """The keys that were changed to meet the run's needs."""

    def build(self, *, seed: int = 1, timed: bool = True, apps: Sequence[str] = ()) -> _core.Device:
        """`apps` has, or will have, the name of each app's number, for a policy that is a Python class."""
        if not 0 <= seed < 1 << 64:
            raise InputError(f"the seed is {seed}: give a whole number from 0 to 2^64 - 1")
        with about(self.name), policies_of(self.settings, apps):
            return _core.Device(self.settings, seed, timed, self.plugins.libraries)

    def resolved(self) -> dict[str, str]:
        """With the default of every key that applies."""
        return _core.resolve(self.settings, plugins=self.plugins.libraries)

    def plugins_chosen(self) -> list[Path]:
        return self.plugins.chosen_by(self.resolved())


def configure(
    device: DeviceLike,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    needs: Mapping[str, str] | None = None,
    plugins: PluginsLike = None,
) -> DeviceConfig:
    """`needs` are set where they apply, and nothing else sets them.

    The code that may run is `plugins`, and what `overrides` name, since both are the caller's own words.
    """
    named = Plugins.of(plugins)
    with about(_OVERRIDES):
        refuse_unknown_keys(
            (key for key, value in (overrides or {}).items() if callable(value)), named.libraries
        )
    config = configure_within(named.also(code_named_by(overrides or {})), device, schemes, overrides, needs)
    named.warn_of_unused(config.plugins_chosen())
    return config


def configure_within(
    plugins: Plugins,
    device: DeviceLike,
    schemes: Iterable[DeviceLike],
    overrides: Mapping[str, Any] | None,
    needs: Mapping[str, str] | None,
) -> DeviceConfig:
    """For overrides that may come from a file, and so allow nothing."""
    libraries = plugins.libraries
    config, layers = _merged(device, schemes, overrides, needs or {}, libraries)
    settings, required = dict(config.settings), []
    classes = classes_in_files(settings)
    for key, path in _code_in(settings).items():
        asker = next(layer.name for layer in reversed(layers) if key in layer.settings)
        required.append(plugins.require(path, key if asker == _OVERRIDES else f"{asker}: {key}"))
        settings[key] = classes[key].read_from(required[-1]) if key in classes else str(required[-1])
    for group in _MEMORIES:
        if settings.get(f"{group}.timing") in _LIVE:
            from kilnsim.config.memory.adapters import live_keys

            settings |= {key: Allowed(value) for key, value in live_keys(group, settings).items()}
    implied = {}
    if needs:
        before, settings = _core.resolve(settings, plugins=libraries), {**needs, **settings}
        for key in _core.inapplicable(settings, libraries):
            del settings[key]
        implied = {
            key: settings[key] for key in needs if key in settings and settings[key] != before.get(key)
        }
    _check_effects(layers, _core.resolve(settings, plugins=libraries), libraries)
    used = plugins.in_use(required)
    return DeviceConfig(config.name, config.schemes, settings, [*config.files, *used.files], used, implied)


def inspect_device(device: DeviceLike, plugins: Plugins) -> tuple[dict[str, str], int, list[Path]]:
    """Its resolved keys, its capacity and the code that it names. None of that runs but `plugins` in C++."""
    libraries = plugins.libraries
    config, layers = _merged(device, (), None, {}, libraries)
    resolved, code = _core.resolve(config.settings, plugins=libraries), _code_in(config.settings)
    _check_effects(layers, resolved, libraries)
    # No policy and no memory's timing bears on the capacity.
    live = [f"{group}.timing" for group in _MEMORIES if resolved.get(f"{group}.timing") in _LIVE]
    plain = {key: value for key, value in config.settings.items() if key not in (*code, *live)}
    for key in _core.inapplicable(plain, libraries):
        del plain[key]
    capacity = replace(config, settings=plain, plugins=plugins).build().capacity
    return resolved, capacity, list(dict.fromkeys(code.values()))


def refuse_unknown_keys(keys: Iterable[str], libraries: Sequence[str]) -> None:
    """The core would too, but it cannot say which key was meant."""
    known = device_key_names(tuple(libraries))
    for key in keys:
        if key not in known:
            from kilnsim.config.lookup.hints import unknown_key

            raise unknown_key(key, "device", libraries)


def code_named_by(overrides: Mapping[str, Any]) -> list[Path]:
    return list(_code_in(_with_paths_from(Path(), as_settings(overrides))).values())


def _code_in(settings: Mapping[str, str]) -> dict[str, Path]:
    """What is yet to be allowed. A memory simulator's folder holds object files, which are linked and run."""
    simulators = {key: settings.get(key) for key in (f"{group}.simulator" for group in _MEMORIES)}
    return {key: named.path for key, named in classes_in_files(settings).items()} | {
        key: Path(folder) for key, folder in simulators.items() if folder and not isinstance(folder, Allowed)
    }


def _merged(
    device: DeviceLike,
    schemes: Iterable[DeviceLike],
    overrides: Mapping[str, Any] | None,
    needs: Mapping[str, str],
    libraries: list[str],
) -> tuple[DeviceConfig, list[_Layer]]:
    layers = _layers(device, "device")
    name = layers[-1].name
    overlays = [_layers(scheme, "scheme") for scheme in ([schemes] if isinstance(schemes, str) else schemes)]
    _refuse_clashes(overlays)
    given = _Layer(_OVERRIDES, _with_paths_from(Path(), as_settings(overrides or {})))
    _check_keys([*chain(layers, *overlays), given], libraries)
    dormant = {key for layer in layers for key in layer.settings if key.startswith(_MAY_LIE_DORMANT)}
    of_schemes = [layer for overlay in overlays for layer in overlay]
    layers += [_Layer(layer.name, layer.defaults) for layer in of_schemes if layer.defaults] + of_schemes
    _refuse_switching_off(layers, overlays, libraries)
    layers.append(given)
    files = [layer.path for layer in layers if layer.path]
    layers = _with_one_error_model(layers)
    read = _with_nvmain_files_read(layers)
    settings = _merge(read, dormant - layers[-1].settings.keys(), libraries)
    settings |= _keys_of_chosen_cell(layers, settings, needs, libraries)
    named = {key: value for layer in read for key, value in layer.settings.items()}
    settings |= following_keys(_core.resolve(settings, plugins=libraries), named)
    return DeviceConfig(name, [overlay[-1].name for overlay in overlays], settings, files), layers


def _check_keys(layers: list[_Layer], libraries: list[str]) -> None:
    """A policy whose plug-in was not given explains its own unknown keys, so that fault is named first."""
    known = device_key_names(tuple(libraries))
    if all(known.issuperset(chain(layer.settings, layer.defaults)) for layer in layers):
        return
    for layer in layers:
        with about(layer.name):
            _core.inapplicable({key: text for key, text in layer.settings.items() if key in known}, libraries)
            refuse_unknown_keys(chain(layer.settings, layer.defaults), libraries)


def _with_one_error_model(layers: list[_Layer]) -> list[_Layer]:
    kept = []
    for index, layer in enumerate(layers):
        outdated = keys_of_other_error_model(layer.settings, (each.settings for each in layers[index + 1 :]))
        own = {key: value for key, value in layer.settings.items() if key not in outdated}
        kept.append(replace(layer, settings=own))
    return kept


def _keys_of_chosen_cell(
    layers: list[_Layer], settings: dict[str, str], needs: Mapping[str, str], libraries: list[str]
) -> dict[str, str]:
    """A layer that changes nand.cell brings that cell's keys, but for those that it or a later layer names."""
    if "nand.cell" not in settings:
        return {}
    final = _core.resolve(settings, plugins=libraries)
    cell = chosen = "slc"  # of the part that was last described, and as the layers so far have it
    named: set[str] = set()
    for layer in layers:
        if layer.settings.get("nand.cell", chosen) != chosen:
            chosen, named = layer.settings["nand.cell"], set()
        named |= layer.settings.keys()
        if chosen != cell and describes_own_part(cell, named, {**final, **needs}):
            cell = chosen
    if chosen == cell:
        return {}
    if cell == "slc":
        warn(
            f"this SLC part takes {chosen}'s times here, but keeps its own under SLC mode or a power cut. To "
            "compare with such a run, give nand.read_latency and nand.program_latency"
        )
    return {key: value for key, value in keys_of_cell(cell, final).items() if key not in named}


def _layers(
    source: DeviceLike, kind: PresetKind, folder: Path = Path(), seen: tuple[Path, ...] = ()
) -> list[_Layer]:
    """The source after all that it extends."""
    path = None if isinstance(source, Mapping) else locate(source, kind, folder)
    name = kind if isinstance(source, Mapping) else str(source)
    if path and path.resolve() in seen:
        raise InputError(f"{name} extends itself: remove one `extends`")
    if len(seen) == _MOST_EXTENSIONS:
        raise InputError(f"the limit is {_MOST_EXTENSIONS} files that extend one another: join some")
    document = source if isinstance(source, Mapping) else read_toml(locate(source, kind, folder))
    with about(name):
        table = contents(document)
        if "flow" in table:
            raise InputError(f"this is a workload, where a {kind} belongs: the device comes first")
        bases = []
        if (base := table.pop("extends", None)) is not None:
            if not isinstance(base, str) or not base:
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
        own, gives_way = (
            _with_paths_from(path.parent if path else folder, as_settings(each)) for each in (table, defaults)
        )
        return [*bases, _Layer(name, own, path, gives_way)]


def _with_paths_from(folder: Path, settings: dict[str, str]) -> dict[str, str]:
    paths = {f"{group}.{leaf}" for group in _MEMORIES for leaf in ("config", "simulator")}
    return {
        key: str((folder / Path(value).expanduser()).absolute())
        if key in paths and value and not isinstance(value, Allowed)
        else value
        for key, value in settings.items()
    } | {key: str(named) for key, named in classes_in_files(settings, folder).items()}


def _with_nvmain_files_read(layers: list[_Layer]) -> list[_Layer]:
    """Unless a simulator is to read it live, a memory's `config` stands for the keys that it sets."""
    layers = list(layers)
    for group in _MEMORIES:
        timings = [
            layer.settings[f"{group}.timing"] for layer in layers if f"{group}.timing" in layer.settings
        ]
        for index, layer in enumerate(layers):
            own = dict(layer.settings)
            if (path := own.pop(f"{group}.config", None)) and not (timings and timings[-1] in _LIVE):
                from kilnsim.config.memory.nvmain_config import read_nvmain_config

                layers[index] = _Layer(layer.name, as_settings({group: read_nvmain_config(Path(path))}) | own)
    return layers


def _refuse_switching_off(layers: list[_Layer], overlays: list[list[_Layer]], libraries: list[str]) -> None:
    """One scheme would otherwise drop another's keys, and the run would pass for that of both."""
    if len(overlays) < 2:
        return

    def unused(without: list[_Layer]) -> set[str]:
        kept = [layer for layer in layers if not any(layer is each for each in without)]
        return set(
            _core.inapplicable(
                {key: value for layer in kept for key, value in layer.settings.items()}, libraries
            )
        )

    for overlay, other in permutations(overlays, 2):
        if keys := {key for layer in overlay for key in layer.settings} & unused([]) - unused(other):
            raise InputError(
                f"{overlay[-1].name} and {other[-1].name} do not combine: {min(keys)} "
                f"does nothing under {other[-1].name}. Keep one"
            )


def _refuse_clashes(overlays: list[list[_Layer]]) -> None:
    claimed: dict[str, tuple[str, str]] = {}
    for overlay in overlays:
        name = overlay[-1].name
        for key, value in {key: value for layer in overlay for key, value in layer.settings.items()}.items():
            other, other_value = claimed.setdefault(key, (name, value))
            if other_value != value:
                raise InputError(f"{other} and {name} do not combine: both set {key}. Keep one")


def _check_effects(layers: list[_Layer], resolved: dict[str, str], libraries: list[str]) -> None:
    """An override without effect is refused. A file may describe a part that is not in use, and still loads."""
    before = {row[0]: row[2] for row in _core.parameters(False, libraries)}  # the defaults
    for index, layer in enumerate(layers):
        named = {key for later in layers[index:] for key in later.settings}
        overridden = {key for later in layers[index + 1 :] for key in later.settings}
        changes = {key: value for key, value in layer.settings.items() if key not in overridden}
        for message in keys_without_effect(before, changes, named, resolved):
            if layer is layers[-1]:
                raise InputError(f"{layer.name}: {message}")
            warn(f"{layer.name}: {message}")
        before |= layer.settings
    for message in surprises(resolved):
        warn(message)


def _merge(layers: list[_Layer], dormant: set[str], libraries: list[str]) -> dict[str, str]:
    """A key that a later layer has switched off is dropped. One that never applied is a mistake, and refused."""
    merged: dict[str, str] = {}
    never_applied: dict[str, str] = {}
    unused: list[str] = []
    for layer in layers:
        merged |= layer.settings
        with about(layer.name):
            unused = _core.inapplicable(merged, libraries)
        never_applied = {
            key: layer.name if key in layer.settings else never_applied[key]
            for key in unused
            if (key in layer.settings or key in never_applied) and key not in dormant
        }
    settings = {key: value for key, value in merged.items() if key not in unused}
    for key, layer_name in never_applied.items():
        with about(layer_name):
            _core.resolve(settings | {key: merged[key]}, plugins=libraries)
    return settings
