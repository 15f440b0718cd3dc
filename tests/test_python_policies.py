"""Cleaning and NVM policies that are Python classes."""

import functools
import gc
import pickle
import weakref
from pathlib import Path

import pytest
from replaying import PAGE, US, frame, latencies, read, replay, write

import kilnsim
from kilnsim.config.device import configure
from kilnsim.config.workload import load_workload
from kilnsim.fullsystem.embed import settings_text
from kilnsim.simulation.runner import Simulation

EXAMPLES = Path(__file__).parents[1] / "examples" / "policies.py"
SMALL = {"nand.blocks_per_plane": 48, "nand.pages_per_block": 16, "nand.channels": 2, "ftl.spare": 0.25}
NVM = {"nvm.size": "256KiB"}
# A built-in policy would be brought to the skew's steady state by another route than a class.
SUPERBLOCKS = {"ftl.allocation": "superblock", "sim.steady_writes": "uniform"}


def run(keys, schemes=(), **more):
    workload = {
        "precondition": "steady",
        "flow": [{"pattern": "zipf", "read_fraction": 0.3, "requests": 3000}],
    }
    return kilnsim.run("ideal", workload, schemes, SMALL | keys, **{"verify": True, **more})


def figures(result):
    return {
        key: value for key, value in result.to_dict().items() if key not in ("config", "workload", "record")
    }


@pytest.mark.parametrize(
    ("keys", "schemes", "more"),
    [
        ({}, [], {}),
        ({}, [], {"untimed": True}),
        ({}, ["dftl", "swl"], {}),
        (SUPERBLOCKS | {"ftl.reserve_blocks": 2, "nand.bad_blocks": 0.03}, [], {}),
        ({"ftl.spare": 0.3}, [], {"power_cut": "300ms"}),
    ],
)
def test_greedy_and_lru_give_the_figures_of_the_built_in_ones(keys, schemes, more):
    built_in = run(keys | NVM, schemes, **more)
    classes = {"ftl.cleaning": f"{EXAMPLES}:Greedy", "nvm.policy": f"{EXAMPLES}:Lru"}
    own = run(keys | NVM | classes, schemes, **more)
    assert min(own[key] for key in ("cleaning.victims", "nvm.write_backs", "verify.reads_checked")) > 20
    assert figures(own) == figures(built_in)
    assert own.blocks.equals(built_in.blocks)


class Random(kilnsim.CleaningPolicy):
    def start(self, flash):
        import random

        self.random = random.Random(flash.seed)

    def pick(self, blocks):
        return self.random.randrange(len(blocks))


def test_the_class_decides_and_the_data_stays_right():
    greedy, windowed = run({}), f"{EXAMPLES}:Windowed"
    for policy in (Random, f"{windowed}(window=1)"):
        result = run({"ftl.cleaning": policy})
        assert result["write_amplification"] > 1.1 * greedy["write_amplification"]
        assert result["verify.reads_checked"] > 0 == result["verify.mismatches"]


def test_what_a_cleaning_policy_is_shown():
    """Of 16 blocks of 4 pages, 8 are full. The 4 + 4 + 4 + 4 + 1 writes leave less than 4 blocks of room."""
    shown = []

    class Watching(kilnsim.CleaningPolicy):
        def start(self, flash):
            shown.append(flash)

        def pick(self, blocks):
            shown.append(blocks)
            return 0

    pages = [4, 5, 6, 0, 8, 12, 16, 20, 24, 28, 9, 13, 17, 21, 25, 29, 1]
    replay(
        *(write(page, time=1000 * US * index) for index, page in enumerate(pages)),
        nand={"blocks_per_plane": 16, "pages_per_block": 4},
        ftl={"spare": 0.5, "cleaning": Watching, "cleaning_trigger": "blocks", "cleaning_threshold": 4},
    )
    flash, blocks = shown[:2]
    assert flash == (4, 1, 16, 1)
    assert blocks.number.tolist() == [1, 2, 3, 4, 5, 6, 7, 0]
    assert blocks.valid.tolist() == [1, 2, 2, 2, 2, 2, 2, 2]
    assert (blocks.valid + blocks.stale).tolist() == [4] * 8


class Picky(kilnsim.NvmPolicy):
    def __init__(self, app, seen):
        self.app, self.seen, self.slots = app, seen, []

    def admits(self, write, free_slots):
        return write.tags.app == self.app

    def observe(self, write, is_in_nvm):
        self.seen.append((write, is_in_nvm))

    def add(self, slot, tags, is_update):
        self.slots.append(slot)

    def remove(self, slot):
        self.slots.remove(slot)

    def victim(self):
        return self.slots[0]

    def room_wanted(self):
        return 64


def test_an_nvm_policy_places_by_the_app_s_name_and_idle_time_makes_its_room():
    seen = []
    result = replay(
        write(3, app="camera", kind="data"),
        write(5, time=1000 * US, app="chat", kind="journal"),
        (*read(5, time=90_000 * US), {"app": "chat", "kind": "data"}),
        nvm={"size": "256KiB", "policy": functools.partial(Picky, "chat", seen)},
        idle={"policy": "timeout", "timeout": "10ms"},
    )
    assert seen == [
        ((3, PAGE, 0, ("camera", 0, "data", 0)), False),
        ((5, PAGE, 1000 * US, ("chat", 0, "journal", 0)), True),
    ]
    assert (result["nvm.unit_writes"], result["nvm.write_backs"]) == (1, 1)
    assert latencies(result)[::2] == [200 * US, 25 * US]


def test_a_saved_device_keeps_the_policies_state(tmp_path):
    keys = SMALL | NVM | {"ftl.cleaning": Random, "nvm.policy": f"{EXAMPLES}:SecondWrite"}
    workload = {"flow": [{"pattern": "zipf", "requests": 1500}]}
    simulation = Simulation(configure("ideal", overrides=keys), load_workload(workload))
    simulation.prepare()
    simulation.run()
    kilnsim.run("ideal", workload, overrides=keys, save_state=tmp_path / "state")
    loaded = kilnsim.run("ideal", workload, overrides=keys, load_state=tmp_path / "state")
    continued = simulation.run()
    assert loaded["nvm.write_backs"] == continued["nvm.write_backs"] > 0
    assert loaded["nand.programs"] == continued["nand.programs"]


def test_a_file_is_found_beside_its_device_and_travels_with_the_configuration(tmp_path):
    (tmp_path / "mine.py").write_bytes(b"\xef\xbb\xbf" + EXAMPLES.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "device.toml").write_text(
        'extends = "ideal"\nftl.cleaning = "mine.py:Windowed( window = 3 )"'
    )
    config = configure(tmp_path / "device.toml", plugins=[tmp_path / "mine.py"])
    assert config.settings["ftl.cleaning"].startswith(f"{tmp_path}/mine.py:Windowed(window=3) #")
    assert (
        configure("ideal", overrides=dict(config.build().config())).settings["ftl.cleaning"]
        in config.settings.values()
    )
    (tmp_path / "mine.py").write_text("1 / 0")
    assert configure(tmp_path / "device.toml", plugins=[tmp_path / "mine.py"]).settings != config.settings
    pickle.loads(pickle.dumps(config)).build()
    with pytest.raises(kilnsim.InputError, match="outside Python"):
        settings_text(config)


CLEANING = "import kilnsim\nclass P(kilnsim.CleaningPolicy):\n    def pick(self, blocks):\n        "
PLACING = EXAMPLES.read_text() + "class P(Lru):\n    def "


@pytest.mark.parametrize(
    ("text", "named", "message"),
    [
        (CLEANING + "return 1 / 0", "P", "pick failed at line 4 of p.py with ZeroDivisionError"),
        (CLEANING + "raise SystemExit", "P", "pick failed at line 4 of p.py with SystemExit"),
        (CLEANING + "pass", "P", "pick returned None, and must return a whole number"),
        (CLEANING + "return 0.0", "P", "pick returned 0.0"),
        (CLEANING + "return -1", "P", "pick returned -1, and must return a position"),
        (CLEANING + "return len(blocks)", "P", "must return a position"),
        (CLEANING + "return (", "P", "SyntaxError.*line 4"),
        (CLEANING + "return 0", "Q", "has no class Q"),
        (CLEANING + "return 0", "P(3)", "keyword=value"),
        (CLEANING + "return 0", "P(size=3)", "TypeError"),
        (CLEANING + "return 0", "", "name a file and a class"),
        (CLEANING.replace("pick", "choose") + "return 0", "P", "abstract.*pick"),
        ("class P: pass", "P", "must inherit from kilnsim.CleaningPolicy"),
        (PLACING + "victim(self): return 10**30", "P", "victim returned 1.*must return a slot"),
        (PLACING + "victim(self): return 0", "P", "victim returned 0, and must return a slot"),
        (PLACING + "admits(self, write, free): pass", "P", "admits returned None"),
        (PLACING + "read(self): pass", "P", "read failed with TypeError"),
        (PLACING + "remove(self, slot): {}[slot]", "P", "remove failed at line .* KeyError"),
    ],
    ids=range(18),
)
def test_a_faulty_class_gives_a_message(tmp_path, text, named, message):
    (tmp_path / "p.py").write_text(text)
    key = "nvm.policy" if text.startswith(PLACING) else "ftl.cleaning"
    with pytest.raises(kilnsim.InputError, match=f"{key} = .*{message}"):
        run(NVM | {key: f"{tmp_path}/p.py:{named}"})


def test_a_misspelt_method_is_pointed_out(tmp_path):
    (tmp_path / "p.py").write_text(PLACING + "admit(self, write, free): return False")
    with pytest.warns(kilnsim.KilnsimWarning, match="never calls admit; .* admits"):
        configure("ideal", overrides=NVM | {"nvm.policy": f"{tmp_path}/p.py:P"}).build()


def test_the_command_line(command, tmp_path):
    (tmp_path / "p.py").write_text(CLEANING + "return blocks.wear")
    done = command("run", "ideal", "random-write", "--set", "ftl.cleaning=p.py:P")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "line 4 of p.py with AttributeError" in done.stderr


def test_a_repeated_trace_does_not_keep_its_device_alive():
    workload = load_workload(frame([write(0)]), {"until": "death"})
    simulation = weakref.ref(Simulation(configure("ideal"), workload))
    gc.collect()
    assert simulation() is None
