"""Slowdown and fairness. The ideal device has one die, which reads in 25 µs and programs in 200."""

import polars as pl
import pytest
from replaying import PAGE

import kilnsim
from kilnsim.config.device import configure
from kilnsim.config.workload import load_workload
from kilnsim.simulation.runner import Simulation

SMALL = {"nand.blocks_per_plane": 64, "ftl.spare": 0.4}


def reader(name, depth, **keys):
    return {"name": name, "read_fraction": 1, "queue_depth": depth, **keys}


def shared(*flows, keys=None, **workload):
    return kilnsim.run("ideal", {"flow": list(flows), **workload}, (), SMALL | (keys or {}), slowdown="flows")


def reads(*rows):
    times, apps = zip(*rows, strict=True)
    return pl.DataFrame({"time_ns": times, "app": apps, "op": "read", "offset": 0, "size": PAGE})


def test_two_reads_by_hand():
    """The first is served at once, and the second waits for it."""
    result = shared(reader("a", 1, requests=1), reader("b", 1, requests=1))
    assert result.flows["slowdown"].to_list() == [1, 2]
    assert [result[key] for key in ("fairness", "max_slowdown", "weighted_speedup")] == [0.5, 2, 1.5]
    assert result["flows.b.slowdown_basis"] == {"requests": 1, "shared_mean_us": 50, "alone_mean_us": 25}
    assert "Fairness 0.500, maximum slowdown 2.00, weighted speedup 1.50." in str(result)
    with pytest.raises(kilnsim.InputError, match="kept no request log"):
        result.requests  # noqa: B018


@pytest.mark.parametrize(
    ("light", "deep"),
    [
        ({"requests": 2000}, {"requests": 2000}),
        ({"duration": "100ms"}, {"duration": "100ms"}),
        ({"duration": "90ms", "delay": "50ms"}, {"duration": "200ms"}),
        ({"duration": "90ms", "ramp": "30ms"}, {"duration": "60ms", "ramp": "10ms"}),
    ],
)
def test_only_the_time_in_which_all_flows_run_counts(light, deep):
    """Each read waits for all 8 in the queue, however long one flow outlasts the other."""
    result = shared(reader("light", 1, **light), reader("deep", 7, **deep))
    assert result.flows["slowdown"].to_list() == pytest.approx([8, 8 / 7], rel=0.01)
    assert result["fairness"] == pytest.approx(1 / 7, rel=0.01)


def test_flows_that_come_and_go_count_while_any_two_run():
    """The first is beside one guest for 10 ms, with 200 reads of 50 µs, and beside another for 100 of 100 µs."""
    guests = reader("b", 1, delay="5ms", duration="10ms"), reader("c", 3, delay="30ms", duration="10ms")
    result = shared(reader("a", 1, duration="50ms"), *guests)
    assert result.flows["slowdown"].to_list() == pytest.approx([20_000 / 300 / 25, 2, 4 / 3], rel=0.02)
    assert result["shared_s"] == pytest.approx(0.02, rel=0.02)


def test_flows_that_begin_together_count_until_the_first_ends():
    result = shared(reader("a", 1, requests=900), reader("b", 1, requests=900), reader("c", 6, requests=900))
    assert result.flows["slowdown"].to_list() == pytest.approx([8, 8, 8 / 6], rel=0.02)


def test_a_flow_alone_issues_the_same_requests_to_the_same_device():
    flows = [
        {"queue_depth": 4, "requests": 300},
        {"read_fraction": 0.5, "rate": 100, "requests": 50, "span": "50%"},
    ]
    workload = load_workload({"precondition": "steady", "warmup_requests": 500, "flow": flows})
    simulation = Simulation(configure("ideal", (), SMALL), workload)
    simulation.prepare()
    together, alone = simulation.run(log_requests=True), simulation._run_alone(lambda *_: None, {1}, None)
    own = together.requests.filter(pl.col("flow") == 1)
    columns = "number", "flow", "op", "offset", "size", "arrival_ns"
    assert alone.requests.select(columns).sort("number").equals(own.select(columns).sort("number"))
    assert alone["window.run_in_requests"] == together["window.run_in_requests"]


def test_a_reader_alone_does_not_wait_for_the_writes_of_the_warm_up():
    writer = {"name": "writer", "queue_depth": 8, "duration": "20ms", "offset": "50%"}
    keys = {"cache.size": "256KiB", "cache.destage_level": 0}
    light = reader("a", 1, duration="20ms", span="50%", think_time="50us")
    result = shared(light, writer, keys=keys, warmup_requests=300)
    assert result["flows.a.slowdown_basis.alone_mean_us"] == 25
    assert result["flows.a.slowdown"] > 4


def test_a_flow_that_prepares_the_data_runs_before_each_and_has_no_slowdown():
    fill = {"name": "fill", "pattern": "sequential", "span": "64KiB", "passes": 1}
    readers = (reader(name, 1, requests=200, span="64KiB", after=[0]) for name in "ab")
    result = shared(fill, *readers, precondition="empty")
    assert result.flows["slowdown"].to_list()[1:] == pytest.approx([2, 2], rel=0.01)
    assert result.why_null("flows.fill.slowdown") == "it never ran beside another flow"
    assert result["fairness"] == pytest.approx(1, rel=0.01)


@pytest.mark.parametrize(
    ("flows", "workload", "reason"),
    [
        ([reader("a", 1, requests=9)], {}, "fewer than two flows"),
        (
            [reader("a", 1, requests=9), reader("b", 1, requests=9, after=[0])],
            {},
            "never all ran at the same time",
        ),
        (
            [{"name": each, "read_fraction": 1, "rate": 30_000, "requests": 900} for each in "ab"],
            {},
            "overloaded",
        ),
        (
            [reader("a", 1, duration="9ms", span="8KiB"), {"span": "8KiB", "duration": "9ms"}],
            {"precondition": "empty", "keys": {"firmware.read_command": "5us"}},
            "reads what the others write",
        ),
    ],
)
def test_a_slowdown_that_would_mislead_is_null_with_its_reason(flows, workload, reason):
    result = shared(*flows, **workload)
    assert result["fairness"] is result["max_slowdown"] is result["flows.a.slowdown"] is None
    assert reason in result.why_null("fairness")
    assert reason in " ".join(str(result).split())


def test_apps_of_a_trace_by_hand():
    """Each millisecond the maps' read comes 5 µs after the mail's, and so takes 45 µs."""
    rows = [
        (1_000_000 * each + late, app) for each in range(100) for late, app in ((0, "mail"), (5000, "maps"))
    ]
    result = kilnsim.run("ideal", reads(*rows, (10**9, "clock")), overrides={"slowdown": "apps"})
    assert result.apps["slowdown"].to_list() == [1, 45 / 25, None]
    assert result["fairness"] == pytest.approx(25 / 45)
    assert "fewer than 100" in result.why_null("apps.clock.slowdown")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slowdown": "all"}, "choose flows or apps"),
        ({"slowdown": "flows", "untimed": True}, "no latencies to compare"),
        ({"slowdown": "flows", "until": "death"}, "run to their own end"),
        ({"slowdown": "apps", "queue_depth": 2}, "an app has no load of its own"),
    ],
)
def test_what_cannot_run_alone_is_refused(options, message):
    with pytest.raises(kilnsim.InputError, match=message):
        kilnsim.run("ideal", reads((0, "mail"), (5, "maps")), **options)
