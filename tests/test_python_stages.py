"""Python classes for placement, wear levelling, idle time, the caches and the scheduler."""

import functools
import re
from pathlib import Path

import pytest
import python_twins
from python_twins import AT_RANDOM
from replaying import PAGE, US, latencies, read, replay, write

import kilnsim
from kilnsim import _core
from kilnsim.config import templates
from kilnsim.config.device import configure
from kilnsim.config.workload import load_workload
from kilnsim.policies import BASES
from kilnsim.policies.loading import classes_in_files, policies_of
from kilnsim.simulation.runner import Simulation
from kilnsim.simulation.state import load_device

EXAMPLES = Path(__file__).parents[1] / "examples" / "policies.py"
TWINS = python_twins.__file__
SMALL = {"nand.blocks_per_plane": 48, "nand.pages_per_block": 16, "nand.channels": 2, "ftl.spare": 0.3}
CACHE = {"cache.size": "256KiB"}
DFTL = {"ftl.mapping": "dftl", "dftl.cache_size": "1KiB"}
NEEDS = {"cache.policy": CACHE, "dftl.policy": DFTL}
BURSTS = {"pattern": "zipf", "read_fraction": 0.3, "rate": 3000, "burst_requests": 150, "burst_gap": "200ms"}
WORKLOAD = {
    "precondition": "steady",
    "flow": [
        BURSTS | {"requests": 900},
        BURSTS | {"requests": 450, "priority": "high"},
        BURSTS | {"requests": 450, "priority": "low"},
    ],
}


def run(keys, **more):
    return kilnsim.run("ideal", WORKLOAD, overrides=SMALL | keys, verify=True, **more)


def figures(result):
    """Without the built-in policy's own counters."""
    found = {
        key: value
        for key, value in result.to_dict().items()
        if key not in ("config", "workload", "record", "bottleneck")
    }
    return found | {
        "schemes": {key: value for key, value in found.get("schemes", {}).items() if key != "dac"}
    }


BUSY_DIES = {
    "nand.planes_per_die": 2,
    "nand.multi_plane": "any-page",
    "nand.suspend_programs": True,
    "nand.suspend_erases": True,
    "nand.channel_bandwidth": "200MB/s",
    "nand.overtake_limit": 3,
}
PERIODIC = {"idle.policy": "periodic", "idle.wait": "5ms", "idle.interval": "9ms"}
STATIC = {"ftl.wear_levelling": "static", "ftl.wear_gap": 2}
SLC = {
    "nand.cell": "mlc",
    "nand.read_latency": "50us",
    "nand.program_latency": "600us",
    "ftl.cell_mode": "slc-cache",
}


@pytest.mark.parametrize(
    ("device", "built_in", "twin", "another"),
    [
        ({}, {"ftl.placement": "dac"}, f"{EXAMPLES}:Dac", "plain"),
        (SLC | DFTL, {"ftl.placement": "dac", "dac.regions": 2}, f"{EXAMPLES}:Dac(regions=2)", "plain"),
        ({}, {"ftl.placement": "plain"}, f"{TWINS}:Plain", "single-log"),
        ({"nand.bad_blocks": 0.03}, {"ftl.wear_levelling": "dynamic"}, f"{EXAMPLES}:LeastWorn", "none"),
        ({}, STATIC, f"{TWINS}:Static(gap=2)", "dynamic"),
        ({"ftl.mapping": "bast"}, STATIC, f"{TWINS}:Static(gap=2)", "dynamic"),
        ({}, PERIODIC, f"{EXAMPLES}:Periodic(wait_ms=5, interval_ms=9)", "timeout"),
        (CACHE, {"cache.policy": "lru"}, f"{EXAMPLES}:LruCache", "fifo"),
        (
            CACHE | {"cache.hot_window": "50ms", "cache.write_limit": "50%"},
            {"cache.policy": "lru"},
            f"{EXAMPLES}:LruCache",
            "fifo",
        ),
        (DFTL, {"dftl.policy": "lru"}, f"{EXAMPLES}:LruCache", "fifo"),
        (BUSY_DIES, {"nand.scheduler": "fifo"}, f"{EXAMPLES}:OldestFirst", "priority"),
        (BUSY_DIES, {"nand.scheduler": "priority"}, f"{TWINS}:ByPriority", "fifo"),
    ],
    ids=lambda value: value.rpartition(":")[2] if isinstance(value, str) else "",
)
def test_a_twin_gives_the_built_in_policy_s_figures(device, built_in, twin, another):
    key = next(iter(built_in))
    expected, own = run(device | built_in), run(device | {key: twin})
    assert figures(own) == figures(expected) != figures(run(device | {key: another}))
    assert own.blocks.equals(expected.blocks)


@pytest.mark.parametrize("key", AT_RANDOM)
def test_any_answer_passes_the_property_test(key):
    named = classes_in_files({key: f"{TWINS}:{AT_RANDOM[key]}"})[key]
    pinned = {key: named.read_from(named.path)}
    with policies_of(pinned, ()):
        assert [_core.check_seed(seed, pinned) for seed in range(2)] == [None, None]


def test_what_a_scheduler_is_shown_and_that_it_decides():
    """Three reads wait behind a program of 200 us, and the newest goes first. Each takes 25 us."""
    seen = []

    class Newest(kilnsim.SchedulingPolicy):
        def pick(self, queue):
            return queue.operations[-1]

        def started(self, queue, command, duration_ns):
            (op,) = command
            facts = op.kind, op.cause, op.flow, op.priority, op.size, op.array_ns, op.ready_ns
            seen.append((queue.time_ns, len(queue.operations), duration_ns, *facts))

    reads = [read(page, time=page * 10 * US) for page in (1, 2, 3)]
    result = replay(write(0), *reads, nand={"scheduler": Newest})
    assert sorted(latencies(result)) == [195 * US, 200 * US, 230 * US, 265 * US]
    assert seen[:2] == [
        (0, 0, 200 * US, "program", "host", 0, 2, PAGE, 200 * US, 0),
        (200 * US, 2, 25 * US, "read", "host", 0, 2, PAGE, 25 * US, 30 * US),
    ]


def test_what_a_cache_policy_is_shown():
    seen = []

    class Watching(python_twins.AnyEntry):
        def add(self, use, is_new):
            super().add(use, is_new)
            seen.append((use[1:], is_new))

        def hit(self, use):
            seen.append(use[1:])

    tags = {"app": "mail", "kind": "journal"}
    replay(write(7, **tags), (*read(7, time=5 * US), tags), cache={"size": "64KiB", "policy": Watching})
    assert seen[:2] == [
        ((1, 7, True, True, 0, 0, ("mail", 0, "journal", 0)), True),
        (1, 7, False, True, 5 * US, 0, ("mail", 0, "journal", 0)),
    ]


def test_policies_hear_of_all_that_the_result_counts():
    heard = {name: [] for name in ("placed", "copied", "emptying", "erased", "retired", "delays")}

    class Placing(python_twins.Plain):
        def choose(self, write, before):
            return 0

        def placed(self, write, before, stream):
            heard["placed"].append(stream)

        def choose_for_copy(self, unit, before):
            return 0

        def copied(self, unit, before, stream):
            heard["copied"].append(stream)

        def emptying(self, block, stream):
            heard["emptying"].append(block)

    class Levelling(python_twins.AnyBlock):
        def nominate(self, blocks):
            return None

        def erased(self, block):
            heard["erased"].append(block)

        def retired(self, block):
            heard["retired"].append(block)

    class Idle(python_twins.AnyTime):
        def observe(self, delays):
            heard["delays"].append(delays)

    keys = {"ftl.placement": Placing, "ftl.wear_levelling": Levelling, "idle.policy": Idle}
    workload = {"precondition": "full", "flow": [BURSTS | {"rate": 1000, "requests": 1500}]}
    result = kilnsim.run("ideal", workload, overrides=SMALL | keys | {"nand.bad_blocks": 0.08})
    assert len(heard["placed"]) == result["host.writes"]
    assert 0 in heard["copied"] and len(heard["copied"]) <= result["cleaning.units_moved"]
    assert len(heard["erased"]) == result["nand.erases"] > 0
    assert 0 <= len(heard["emptying"]) - len(heard["erased"]) <= 2  # each plane may be at work on one
    assert len(heard["retired"]) == result["wear.bad_blocks"] > 0
    assert len(heard["delays"]) == 1500
    assert (
        sum(each.service_penalty_ns > 0 for each in heard["delays"]) == result["idle.penalised_requests"] > 0
    )


@pytest.mark.parametrize(
    "device", [{}, DFTL, {"ftl.allocation": "superblock"}, {"ftl.mapping": "bast"}, {"ftl.mapping": "nftl"}]
)
def test_filling_a_device_follows_the_wear_leveller_s_order(device):
    """Which blocks hold the data changes no count of operations."""

    class NewestFirst(kilnsim.WearLevellingPolicy):
        def pick(self, free, temperature):
            return len(free) - 1

    workload = {"precondition": "full", "fill": 0.93, "flow": [{"read_fraction": 0.5, "requests": 2000}]}
    in_order, backwards = (
        kilnsim.run("ideal", workload, overrides=SMALL | device | {"ftl.wear_levelling": each}, verify=True)
        for each in ("none", NewestFirst)
    )
    assert backwards["nand"] == in_order["nand"]
    assert backwards["nand.erases"] > 0 and not backwards.blocks.equals(in_order.blocks)


def test_a_placement_is_not_asked_about_the_table_s_own_pages(tmp_path):
    """A mount gives their blocks to the first stream. The class checks each unit that it hears of."""
    keys = SMALL | DFTL | {"ftl.placement": f"{TWINS}:AnyStream"}
    keys |= {"recovery.method": "scan", "nand.paired_pages": "together"}
    attempt = functools.partial(kilnsim.run, "ideal", {"flow": [{"requests": 1500}]}, overrides=keys)
    attempt(precondition="steady", power_cut="100ms", save_state=tmp_path / "mounted")
    assert attempt(load_state=tmp_path / "mounted")["cleaning.units_moved"] > 0


SHORT = {"flow": [BURSTS | {"requests": 900}]}


@pytest.mark.parametrize("key", AT_RANDOM)
def test_a_saved_device_goes_on_with_the_policy_s_state(tmp_path, key):

    made = []

    class Counting(getattr(python_twins, AT_RANDOM[key])):
        def __init__(self):
            super().__init__()
            made.append(self)

    keys = SMALL | NEEDS.get(key, {}) | {key: Counting}
    kilnsim.run("ideal", SHORT, overrides=keys, precondition="steady", save_state=tmp_path / "saved")
    saved = made[-1].random.getstate()
    simulation = Simulation(configure("ideal", overrides=keys), load_workload(SHORT))
    assert made[-1].random.getstate() != saved
    load_device(simulation.device, tmp_path / "saved")
    assert made[-1].random.getstate() == saved
    result = kilnsim.run("ideal", SHORT, overrides=keys, load_state=tmp_path / "saved", verify=True)
    assert result["verify.reads_checked"] > 0 == result["verify.mismatches"]


@pytest.mark.parametrize(
    ("built_in", "twin"),
    [
        ({"nand.scheduler": "fifo"}, "OldestFirst"),
        ({"cache.policy": "lru"}, "LruCache"),
        (PERIODIC, "Periodic(wait_ms=5, interval_ms=9)"),
    ],
)
def test_a_saved_device_takes_another_scheduler_cache_or_idle_policy(tmp_path, built_in, twin):
    key = next(iter(built_in))
    device, own = SMALL | CACHE, {key: f"{EXAMPLES}:{twin}"}
    for name, keys in enumerate([built_in, own, {key: f"{TWINS}:{AT_RANDOM[key]}"}]):
        path = tmp_path / str(name)
        kilnsim.run("ideal", SHORT, overrides=device | keys, precondition="steady", save_state=path)
        first, second = (
            kilnsim.run("ideal", SHORT, overrides=device | each, load_state=path) for each in (built_in, own)
        )
        assert figures(first) == figures(second)


@pytest.mark.parametrize("key", ["ftl.placement", "ftl.wear_levelling", "dftl.policy"])
def test_a_policy_that_shaped_the_saved_device_cannot_be_swapped(tmp_path, key):
    device = SMALL | NEEDS.get(key, {})
    keys = device | {key: f"{TWINS}:{AT_RANDOM[key]}"}
    kilnsim.run("ideal", SHORT, overrides=keys, save_state=tmp_path / "saved")
    with pytest.raises(kilnsim.InputError, match=f"saved with {key} = python_twins.py"):
        kilnsim.run("ideal", SHORT, overrides=device, load_state=tmp_path / "saved")


@pytest.mark.parametrize("key", BASES)
def test_a_template_works_with_the_arguments_that_it_shows(tmp_path, monkeypatch, key):
    monkeypatch.chdir(tmp_path)
    files = templates.filled_in(key, "idea", python=True)
    for name, text in files.items():
        Path(name).write_text(text)
    (shown,) = re.findall(r'"(idea.py:.*?)"', files["idea.py"])
    for keys in ({}, {key: shown}):
        result = run(keys, schemes=["idea.toml"], plugins=["idea.py"])
        assert (shown if keys else shown.partition("(")[0]) in result["config"][key]
        assert result["verify.reads_checked"] > 0 == result["verify.mismatches"]


def test_only_those_keys_have_a_template_in_python():
    with pytest.raises(kilnsim.InputError, match=f"ftl.allocation takes no .* {', '.join(BASES)}$"):
        templates.filled_in("ftl.allocation", "idea", python=True)


STREAMS = "streams(self): return "


@pytest.mark.parametrize(
    ("key", "method", "message"),
    [
        ("ftl.placement", STREAMS + "3", "streams returned 3, and must return a list of 1 to 64"),
        ("ftl.placement", STREAMS + "[]", "must return a list of 1 to 64"),
        ("ftl.placement", STREAMS + "[Stream()] * 65", "must return a list of 1 to 64"),
        ("ftl.placement", STREAMS + "[Stream(1)]", "stream 0 has copies_go_to=1: give a stream from 0 to 0"),
        ("ftl.placement", STREAMS + "[Stream(0, 'warm')]", "stream 0 has temperature='warm'"),
        ("ftl.placement", "__init__(self): self.streams = 4", "streams must be a method, and is 4"),
        ("ftl.placement", "choose(self, write, before): return 3", "choose returned 3.* from 0 to 2"),
        ("ftl.placement", "choose_for_copy(self, unit, before): pass", "choose_for_copy returned None"),
        ("ftl.wear_levelling", "pick(self, free, heat): return len(free)", "a position in `free`"),
        (
            "ftl.wear_levelling",
            "nominate(self, blocks): return -1",
            "nominate returned -1.*None or a position",
        ),
        (
            "ftl.wear_levelling",
            "erased(self, block): 1 / 0",
            "erased failed at line 4 of p.py with ZeroDivision",
        ),
        (
            "idle.policy",
            "timeout_ns(self): return '1ms'",
            "returned '1ms', and must return a time in nanoseconds",
        ),
        ("idle.policy", "timeout_ns(self): return float('nan')", "timeout_ns returned nan"),
        ("idle.policy", "interval_ns(self): return -1", "interval_ns returned -1"),
        ("cache.policy", "victim(self, group): return 10**6", "victim returned 1000000.*added to group"),
        ("dftl.policy", "victim(self, group): return -1", "victim returned -1.*added to group 0"),
        ("dftl.policy", "hit(self, use): use.line", "hit failed at line 4 of p.py with AttributeError"),
        ("nand.scheduler", "pick(self, queue): return 0", "pick returned 0.*one of `queue.operations`"),
        ("nand.scheduler", "pick(self, q): return getattr(self, 'last', q.operations[0])", "one of `queue"),
        ("nand.scheduler", "lane_for(self, op): return 64", "lane_for returned 64.*a lane, from 0 to 63"),
    ],
    ids=range(20),
)
def test_a_faulty_class_gives_a_message(tmp_path, key, method, message):
    text = f"import python_twins\nfrom kilnsim import Stream\nclass P(python_twins.{AT_RANDOM[key]}):\n def {method}"
    (tmp_path / "p.py").write_text(text)
    with pytest.raises(kilnsim.InputError, match=f"{key} = .*p.py:P: .*{message}"):
        run(NEEDS.get(key, {}) | {key: f"{tmp_path}/p.py:P"})


def test_a_method_that_would_never_be_called_is_pointed_out():
    class Counting(python_twins.Plain):
        def copied(self, unit, before, stream): ...

    class Paced(kilnsim.IdlePolicy):
        timeout_ns = interval = python_twins.AnyTime.timeout_ns

    with pytest.raises(kilnsim.InputError, match="copied is called only in a class that has choose_for_copy"):
        run({"ftl.placement": Counting})
    with pytest.warns(kilnsim.KilnsimWarning, match="never calls interval; .* interval_ns"):
        configure("ideal", overrides={"idle.policy": Paced}).build()


@pytest.mark.parametrize("value", ["mine.py:Mine", functools.partial(python_twins.Plain)])
def test_another_key_is_refused_with_those_that_take_a_class(value):
    with pytest.raises(
        kilnsim.InputError, match=r"ftl.allocation cannot .* only cache.policy, .*, nvm.policy"
    ):
        configure("ideal", overrides={"ftl.allocation": value})
