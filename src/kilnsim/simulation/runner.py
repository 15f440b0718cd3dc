"""Runs a workload on a device."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim import _core
from kilnsim.config.device import DeviceConfig, DeviceLike, configure
from kilnsim.config.documents import as_settings
from kilnsim.config.precondition import PRECONDITIONS, Precondition
from kilnsim.config.prerequisites import has_cache
from kilnsim.config.workload import Flow, Workload, load_workload
from kilnsim.errors import InputError, RunError, UnsavedError, about, each_warning_once, warn
from kilnsim.policies.loading import policies_of
from kilnsim.policies.plugins import PluginsLike
from kilnsim.results.result import Result, result_outputs
from kilnsim.results.timeline.window import Window, around, parse_window
from kilnsim.simulation.collect import collect
from kilnsim.simulation.host_layer import for_workload, with_layer
from kilnsim.simulation.record import recorded
from kilnsim.simulation.surprises import warn_of_surprises
from kilnsim.support.batch import Batch
from kilnsim.support.numbering import Numbering
from kilnsim.support.outputs import Output, kinds, prepare_outputs, scratch_folder, write_each
from kilnsim.support.progress import ShowProgress, no_progress
from kilnsim.traces.app_streams import app_streams_of

if TYPE_CHECKING:
    from kilnsim.results.request_log import RequestLog
    from kilnsim.results.timeline.records import Recording
    from kilnsim.traces.replay import Replay


_OF_THE_RUN_ALONE = ("requests", "duration", "delay", "period", "period_requests")
_SURVIVES_POWER_CUTS = {"recovery.method": "scan", "nand.paired_pages": "together"}


class DataMismatchError(RunError):
    """The device returned or kept other data than it should. The figures are in `result`, and are not to be trusted."""

    def __init__(self, result: Result, fault: str = "") -> None:
        fault = fault or (
            f"{result['verify.mismatches']} reads returned the wrong data, the first at byte "
            f"{result['verify.first_mismatch_offset']}"
        )
        super().__init__(f"{fault}. The model has a fault: do not use this run's results")
        self.result = result


def run(
    device: DeviceLike,
    workload: Any,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsLike = None,
    precondition: str | None = None,
    fill: float | None = None,
    warmup_requests: int | None = None,
    until: str | None = None,
    power_cut: str | None = None,
    slowdown: str | None = None,
    verify: bool = False,
    untimed: bool = False,
    seed: int = 1,
    load_state: str | Path | None = None,
    save_state: str | Path | None = None,
    log_requests: bool = False,
    timeline: str | Path | None = None,
    timeline_window: str | Sequence[str] | None = None,
    out: str | Path | None = None,
    progress: ShowProgress = no_progress,
    **flow_keys: Any,
) -> Result:
    """Simulates a workload: a preset's name, a TOML file or its content, a fio job file, a trace or a data frame.

    `plugins` are the files of code that the device and its schemes may run.
    `until` repeats it up to "N heatings", the first "retired-block" or the device's "death".
    `power_cut`, such as "1.5s", ends it there with the loss of power and a mount.
    `slowdown`, "flows" or "apps", also runs each of those alone, and adds their slowdowns and the fairness.
    `timeline` is a file for a Perfetto trace of `timeline_window`: "FROM..TO", a pair of times, or "slowest".
    Further keywords, such as `format`, `fit` or `queue_depth`, set that key in every flow, and so do overrides
    that start with "flow.".
    """
    overrides = dict(overrides or {})
    for key in [key for key in overrides if key.startswith("flow.")]:
        flow_keys[key.removeprefix("flow.")] = overrides.pop(key)
    if load_state and (precondition or fill is not None):
        raise InputError("a loaded device is already aged: give a precondition or a saved state, not both")
    window = _window(timeline, timeline_window, untimed)
    plan = load_workload(
        workload,
        _given(
            precondition=precondition,
            fill=fill,
            warmup_requests=warmup_requests,
            until=until,
            power_cut=power_cut,
            slowdown=overrides.pop("slowdown", slowdown),
        ),
        _given(**flow_keys),
    )
    config = configure(device, schemes, overrides, needs_of(plan), plugins)
    config = for_workload(config, plan, Path(load_state) if load_state else None, as_settings(overrides))
    files = ((save_state, kinds.SAVED_DEVICE), (timeline, kinds.TIMELINE))
    outputs = [*result_outputs(out), *(Output(Path(file), kind) for file, kind in files if file)]
    prepare_outputs(outputs, [*config.files, *plan.files, *([Path(load_state)] if load_state else [])])

    def prepared() -> Simulation:
        state, apps = None, []
        if load_state:
            from kilnsim.simulation.state import apps_in

            apps = apps_in(state := Path(load_state))
        simulation = Simulation(config, plan, seed=seed, timed=not untimed, apps=apps)
        simulation.prepare(state, progress)
        return simulation

    with each_warning_once() if timeline and not window else nullcontext():
        recording = None
        if timeline:
            from kilnsim.results.timeline.records import Recording

            recording = Recording(window or _around_slowest(prepared().run(progress=progress)))
        simulation = prepared()
        result = simulation.run(
            verify=verify, log_requests=log_requests, recording=recording, progress=progress
        )
    result = recorded(result, config, plan, Path(load_state) if load_state else None)

    def write_timeline(path: Path) -> None:
        from kilnsim.results.timeline import perfetto

        assert recording
        perfetto.write_timeline(recording, result, path, progress)

    def write_state(path: Path) -> None:
        from kilnsim.simulation.state import save_device

        save_device(simulation.device, path, simulation.apps)

    evidence = (out, result.save), (timeline, write_timeline)
    try:
        if verify:
            check_data(result)
    except DataMismatchError:  # which matters more than a full disk; and a faulty device is not saved
        try:
            write_each(result, *evidence)
        except UnsavedError as error:
            warn(str(error))
        raise
    write_each(result, *evidence, (save_state, write_state))
    return result


def needs_of(workload: Workload) -> Mapping[str, str] | None:
    return None if workload.power_cut_ns is None else _SURVIVES_POWER_CUTS


def age(
    device: DeviceLike,
    path: str | Path,
    schemes: Iterable[DeviceLike] = (),
    overrides: Mapping[str, Any] | None = None,
    *,
    plugins: PluginsLike = None,
    precondition: str = "steady",
    fill: float | None = None,
    hot_share: float | None = None,
    cold_extent: str | None = None,
    seed: int = 1,
    progress: ShowProgress = no_progress,
) -> None:
    """Preconditions a device and saves it, for `run(..., load_state=path)`."""
    from kilnsim.simulation.state import save_device

    if precondition not in PRECONDITIONS[1:]:
        raise InputError(f"precondition is {precondition!r}: choose full, steady or used")
    start = Precondition.of(
        _given(precondition=precondition, fill=fill, hot_share=hot_share, cold_extent=cold_extent)
    )
    config = configure(device, schemes, overrides, plugins=plugins)
    config = with_layer(config, "none" if precondition == "full" else "log")  # zones themselves do not age
    prepare_outputs([Output(Path(path), kinds.SAVED_DEVICE)], config.files)
    aged = config.build(seed=seed)
    start.apply(aged, progress)
    save_device(aged, Path(path))


class Simulation:
    """The steps of a run, for callers that want them one by one: construct, `prepare`, `run`."""

    def __init__(
        self,
        config: DeviceConfig,
        workload: Workload,
        *,
        seed: int = 1,
        timed: bool = True,
        apps: Sequence[str] = (),
    ) -> None:
        """`apps` are those of the saved device that `prepare` will load."""
        self._apps = Numbering(apps)
        self.device = config.build(seed=seed, timed=timed, apps=self._apps.names)
        self._config, self._workload, self._seed, self._timed = config, workload, seed, timed
        self._state: Path | None = None
        self._replays: dict[int, Replay] = {}
        self._ageing: list[_core.FlowPlan] = []
        self._new_image_space: dict[Any, Any] = {}
        self._app_streams = app_streams_of(self.device.config(), [flow.settings for flow in workload.flows])
        self._flows = [self._plan(index, flow) for index, flow in enumerate(workload.flows)]
        if workload.until:
            with about(f"until = {workload.until!r}"):
                self.device.check_goal(workload.until)
        if workload.power_cut_ns is not None:
            self.device.check_can_lose_power()
        for index, plan in enumerate(self._flows):
            with about(workload.place_of(index)):
                self.device.check_flow(plan)
        if obstacle := self.device.why_not_on_zones(self._flows):
            raise InputError(
                f'{workload.name}: {obstacle}. The host layer, zns.host_layer = "log", takes any flow without '
                "append and open_zones; a saved device has it only if it was saved with it"
            )
        if workload.slowdown:
            with about(f"slowdown = {workload.slowdown!r}"):
                self._check_can_run_alone()

    @property
    def apps(self) -> list[str]:
        return self._apps.names[1:]

    def prepare(self, state: Path | None = None, progress: ShowProgress = no_progress) -> None:
        if state:
            from kilnsim.simulation.state import load_device

            load_device(self.device, state)
            self._state = state
        else:
            self._workload.start.apply(self.device, progress, self._flows)

    def run(
        self,
        *,
        verify: bool = False,
        log_requests: bool = False,
        recording: "Recording | None" = None,
        progress: ShowProgress = no_progress,
    ) -> Result:
        workload, log = self._workload, None
        if log_requests or workload.slowdown:
            log = self._new_log()
        result = self._measure(progress, log, verify=verify, recording=recording)
        if workload.power_cut_ns is not None:
            with policies_of(self._config.settings, self._apps.names):
                self.device, loss = self.device.cut_power(lambda: progress("mounting", 0))
            result = result.extended(loss)
        warn_of_surprises(result)
        if log and workload.slowdown:
            from kilnsim.simulation.slowdown import add_slowdowns

            figures, tables = result.parts()
            add_slowdowns(figures, log.scan(), workload, partial(self._run_alone, progress))
            result = Result(figures, tables, log if log_requests else None)
        return result

    def _new_log(self) -> "RequestLog":
        from kilnsim.results.request_log import RequestLog

        return RequestLog(self.device.part_names(), self._apps.names)

    def _check_can_run_alone(self) -> None:
        if not self._timed:
            raise InputError("an untimed run has no latencies to compare: remove one of the two")
        for index, flow in enumerate(self._workload.flows):
            if isinstance(flow.trace, Path) and flow.trace.is_fifo():
                raise InputError(f"{flow.trace} is a pipe, and each run alone reads it again: give a file")
            if self._workload.slowdown == "apps" and not self._is_open_loop(index):
                raise InputError(
                    f"in {flow.name}, when a request arrives depends on those before it, so an app has no load "
                    "of its own. Replay a trace with --replay timestamps, or compare flows"
                )
        if self._workload.slowdown == "apps" and self.device.config().get("zns.host_layer") == "none":
            raise InputError('apps share the zones, so none can write alone: set zns.host_layer = "log"')

    def _is_open_loop(self, index: int) -> bool:
        settings, replay = self._workload.flows[index].settings, self._replays.get(index)
        if replay is None:
            return _core.numbers_of("rate", settings.get("rate", "0"))[0] > 0
        return replay.has_times and replay.think_scale is None and "queue_depth" not in settings

    def _run_alone(self, progress: ShowProgress, flows: set[int], app: str | None) -> Result:
        """The whole workload ages and warms up a second device, which is then in the state that this one was in."""

        def show(doing: str, share: float) -> None:
            progress(f"{app or self._workload.flows[max(flows)].name} alone: {doing}", share)

        twin = Simulation(self._config, self._workload, seed=self._seed, apps=self.apps)
        twin.prepare(self._state, show)
        return twin._measure(show, twin._new_log(), alone=(flows, self._apps.number(app or "")))

    def _measure(
        self,
        progress: ShowProgress,
        log: "RequestLog | None",
        *,
        verify: bool = False,
        recording: "Recording | None" = None,
        alone: tuple[set[int], int] | None = None,
    ) -> Result:
        def show(completed: int, shares: list[float]) -> None:
            for index, replay in self._replays.items():
                shares[index] = max(shares[index], 0 if self._workload.until else replay.fraction_done)
            progress(f"{completed:,} requests", min(shares))

        self._replay_ageing(progress)
        workload = self._workload
        outcome, of_flows, after_ramps = self.device.run(
            self._flows,
            workload.warmup_requests,
            show,
            log.add if log else None,
            workload.until,
            workload.power_cut_ns,
            recording.plan(self._apps.names) if recording else None,
            verify,
            alone,
            lambda share: progress("preconditioning with the workload", share),
        )

        flows: list[dict[str, Any]] = [{"name": flow.name} for flow in workload.flows]
        for index, replay in self._replays.items():
            flows[index]["trace"] = replay.notes()
            if displaced := of_flows[index].pop("trace.writes_displaced", 0):
                flows[index]["trace"]["writes_displaced"] = displaced
            if replay.has_times and "queue_depth" not in workload.flows[index].settings:
                flows[index]["replay"] = "dependent" if replay.think_scale else "timestamps"
        described = {
            "name": workload.name,
            **(workload.start.describe() | {"precondition": str(self._state or workload.start.state)}),
            "warmup_requests": workload.warmup_requests,
            **_given(until=workload.until or None, power_cut_ns=workload.power_cut_ns),
            **_given(power_cut_sets=self._config.implied or None, slowdown=workload.slowdown or None),
            "flow": [flow.describe() for flow in workload.flows],
        }
        return collect(
            self.device,
            self._config,
            seed=self._seed,
            timed=self._timed,
            workload=described,
            flows=flows,
            apps=self._apps.names,
            requests=log,
            more=outcome,
            more_of_flows=of_flows,
            after_ramps=after_ramps,
        )

    def _replay_ageing(self, progress: ShowProgress) -> None:
        """A run of its own, after which the device is saved and loaded, so that none of its figures remain."""
        if not self._ageing:
            return
        from kilnsim.simulation.state import load_device, save_device

        self.device.run(
            self._ageing, 0, lambda done, shares: progress(f"ageing: {done:,} requests", min(shares)), None
        )
        with scratch_folder() as folder:
            save_device(self.device, state := folder / "aged.zip")
            del self.device  # Two may not fit in memory.
            self.device = self._config.build(seed=self._seed, timed=self._timed, apps=self._apps.names)
            load_device(self.device, state)

    def _plan(self, index: int, flow: Flow) -> _core.FlowPlan:
        app = self._apps.number(flow.app)
        if (wish := flow.settings.get("cache", "off")) not in ("off", "default") and not has_cache(
            self._config.settings
        ):
            warn(f'{flow.name}: cache = "{wish}" does nothing on a device without one: set cache.size')
        if flow.trace is None:
            return _core.FlowPlan(flow.settings, app, None, False)
        from kilnsim.traces.replay import Replay
        from kilnsim.traces.zones import ZoneRoom

        with about(self._workload.place_of(index)):
            _, capacity = self.device.range_of_flow(flow.settings)
            room = self.device.zone_room(flow.settings)
        can_wait = self._timed and "queue_depth" not in flow.settings
        # The core holds on to the passes, so they must not refer to `self`.
        new_replay = partial(
            Replay,
            flow.trace,
            flow.replay,
            capacity,
            self._new_image_space,
            can_wait=can_wait,
            apps=self._apps,
            zone_room=ZoneRoom(*room) if room else None,
            app_streams=None if "stream" in flow.settings else self._app_streams,
        )
        replay = self._replays[index] = new_replay()
        batches = replay.batches()
        first = list(itertools.islice(batches, 1))  # most faults of a trace then show before the long ageing
        if ageing := replay.ageing():
            self._ageing.append(_ageing_plan(flow, app, ageing))
        passes: Iterable[Batch] = itertools.chain(first, batches)
        if self._workload.until:
            from kilnsim.traces.passes import Passes

            passes = Passes(passes, lambda: new_replay().batches())
        return _trace_plan(flow.settings, app, replay, passes, first)


def _ageing_plan(flow: Flow, app: int, replay: "Replay") -> _core.FlowPlan:
    settings = {key: value for key, value in flow.settings.items() if key not in _OF_THE_RUN_ALONE}
    batches = replay.batches()
    first = list(itertools.islice(batches, 1))
    return _trace_plan(settings, app, replay, itertools.chain(first, batches), first)


def _trace_plan(
    settings: Mapping[str, str], app: int, replay: "Replay", batches: Iterable[Batch], first: Sequence[Batch]
) -> _core.FlowPlan:
    plan = _core.FlowPlan(settings, app, batches, replay.has_times, replay.think_scale, _longest_pause(first))
    if zones := replay.zones():
        plan.zones = zones
    return plan


def _longest_pause(first: Sequence[Batch]) -> int:
    """Less than half a second of a trace says nothing, and is taken to follow a long pause."""
    is_telling = first and first[0].time_ns[-1] - first[0].time_ns[0] >= 500_000_000
    return _core.longest_gap(first[0].time_ns) if is_telling else 1 << 62


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _window(timeline: str | Path | None, given: str | Sequence[str] | None, untimed: bool) -> Window | None:
    """None for that of the slowest request, which takes a run to find."""
    if given is not None and not timeline:
        raise InputError("the timeline's window needs --timeline FILE, where the timeline goes")
    if timeline and untimed:
        raise InputError("an untimed run has no timeline: remove one of the two")
    if given is None:
        return Window()
    return None if str(given).strip().lower() == "slowest" else parse_window(given)


def _around_slowest(result: Result) -> Window:
    if not result["slowest"]:
        raise InputError("no request took any time, so none is the slowest: give the window as FROM..TO")
    return around(result["slowest"][0])


def check_data(result: Result) -> None:
    if result["verify.mismatches"]:
        raise DataMismatchError(result)
    if "power_cut_ns" not in result["workload"]:
        return
    if foreign := result["power_loss.units_with_foreign_data"]:
        raise DataMismatchError(
            result, f"after the mount, {foreign} units held data that was never written there"
        )
    if lost := result["power_loss.flushed_units_lost"]:
        if not result["power_loss.paired_pages_destroyed"]:
            raise DataMismatchError(result, f"the power cut lost flushed data in {lost} units")
        warn(
            f"the power cut lost flushed data in {lost} units, with paired "
            'pages; nand.paired_pages = "together" prevents that'
        )
