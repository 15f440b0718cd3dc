"""Runs that differ only in what should not matter give the same figures, on drawn devices under every scheme.

KILNSIM_RELATION_SEEDS=N draws N devices for each scheme in place of one.
"""

import os
import random
from dataclasses import dataclass
from functools import cached_property

import pytest

import kilnsim
from kilnsim.config.documents import presets
from kilnsim.results.figures import flattened

MERGING = {"bast", "nftl", "ipl", "pram-log"}
SCHEME_KEYS = {
    "dftl": {"dftl.cache_size": "16KiB", "dftl.line_entries": 1},
    "mapping-cache": {"dftl.cache_size": "16KiB", "dftl.log_size": "4KiB"},
    "hpb": {"dftl.cache_size": "16KiB", "dftl.log_size": "4KiB"},
    "hmb": {
        "dftl.cache_size": "16KiB",
        "dftl.log_size": "4KiB",
        "hmb.size": "64KiB",
        "host.interface": "nvme",
    },
    "ipl": {"ftl.spare": 0.3},
    "pram-log": {"pram_log.size": "512KiB", "nand.blocks_per_plane": 64},
    "lfss": {"ram.size": "256KiB"},
    "dac-ram": {"ram.size": "256KiB"},
    "lrfu": {"nvm.size": "256KiB"},
    "vflash": {"nvm.size": "256KiB"},
    "metadata-nvm": {"nvm.size": "256KiB"},
}
READS = {"read_fraction": 1, "queue_depth": 64}
SCHEMES = [None, None, None, *sorted(presets("scheme"))]
SEEDS = range(int(os.environ.get("KILNSIM_RELATION_SEEDS", "1")))


@dataclass
class Drawn:
    schemes: list
    keys: dict
    flow: dict
    requests: int
    seed: int

    def run(self, length=1.0, flow=None, keys=None, **options):
        if "load_state" not in options:
            options.setdefault("precondition", "steady")
        if self.schemes == [
            "flexfs"
        ]:  # it begins by expecting idle time, and has to learn that there is none
            options.setdefault("warmup_requests", self.requests)
        workload = {"flow": [{**(flow or self.flow), "requests": round(length * self.requests)}]}
        return kilnsim.run(
            "phone-ufs", workload, self.schemes, self.keys | (keys or {}), seed=self.seed, **options
        )

    @cached_property
    def plain(self):
        return self.run()

    @cached_property
    def bursts(self):
        """A third as fast as the device, with pauses in which it cleans."""
        return {
            "read_fraction": self.flow["read_fraction"],
            "rate": self.plain["host.iops"] / 3,
            "burst_requests": self.requests / 3,
            "burst_gap": "30s",
        }


def draw(scheme, seed):
    chance = random.Random(seed)
    channels, planes, pages = chance.choice([1, 2]), chance.choice([1, 2]), chance.choice([48, 72])
    keys = {
        "nand.channels": channels,
        "nand.planes_per_die": planes,
        "nand.blocks_per_plane": chance.randrange(160, 240),
        "nand.pages_per_block": pages,
        "ftl.spare": chance.choice([0.15, 0.2, 0.3]),
        "cache.size": f"{chance.choice([1, 2, 4]) * 48 * 2 * channels * planes}KiB",
    }
    if scheme not in MERGING:
        keys["ftl.allocation"] = chance.choice(["dynamic", "dynamic", "static", "superblock"])
    if scheme is None:
        keys["ftl.cleaning"] = chance.choice(["greedy", "fifo", "cost-benefit"])
    flow = {"read_fraction": chance.choice([0, 0.3, 0.7]), "queue_depth": chance.choice([1, 8, 32])}
    # Three blocks to a plane: few enough that free space in hand at either end would show.
    writes = 3 * (4 * pages) * (2 * channels * planes)
    requests = round(max(writes, 3000) / (1 - flow["read_fraction"]))
    keys |= SCHEME_KEYS.get(scheme, {})
    # Like the cache, a tier must outlast a program in each plane, or only a timed run pads them.
    if keys.get("ftl.allocation") == "static":
        keys |= {key: "1MiB" for key in ("nvm.size", "ram.size") if key in keys}
    return Drawn([scheme] if scheme else [], keys, flow, requests, seed)


@pytest.fixture(
    scope="module",
    params=[(scheme, 100 * seed + index) for seed in SEEDS for index, scheme in enumerate(SCHEMES)],
    ids=lambda drawn: f"{drawn[0] or 'plain'}-{drawn[1]}",
)
def drawn(request):
    return draw(*request.param)


def wear(result):
    return {"write amplification": result["write_amplification"]}


def pace(result):
    requests = result["host.reads"] + result["host.writes"]
    return {**wear(result), "IOPS": result["host.iops"], "energy": result["energy.total_j"] / requests}


def test_twice_the_length(drawn):
    assert pace(drawn.run(2)) == pytest.approx(pace(drawn.plain), rel=0.15)


def test_with_a_warm_up(drawn):
    warm = drawn.run(warmup_requests=2 * drawn.requests)
    assert pace(warm) == pytest.approx(pace(drawn.plain), rel=0.15)


def test_with_a_warm_up_under_garbage_collection_on_demand(drawn):
    keys = {} if MERGING.intersection(drawn.schemes) else {"ftl.cleaning_trigger": "pages"}
    short, long = (drawn.run(length, keys=keys, warmup_requests=drawn.requests) for length in (1, 4))
    assert wear(short) == pytest.approx(wear(long), rel=0.2)


def test_an_open_loop_s_latency_grows_with_its_length_only_if_it_is_overloaded(drawn):
    for load in (0.3, 2):
        flow = {"read_fraction": 1, "rate": load * drawn.run(0.1, READS, precondition="full")["host.iops"]}
        short, long = (drawn.run(length, flow, precondition="full") for length in (0.3, 0.6))
        assert (
            long["host.overloaded"]
            == (long["latency.all.mean_us"] > 1.4 * short["latency.all.mean_us"])
            == (load > 1)
        )


def test_untimed_reads(drawn):
    flow = READS | {"size": ["4KiB", "16KiB"], "queue_depth": 1, "span": "2MiB"}
    timed, untimed = (drawn.run(0.1, flow, precondition="full", untimed=each) for each in (False, True))
    assert timed["nand.reads_by_cause.host"] == untimed["nand.reads_by_cause.host"]


def test_untimed(drawn):
    assert wear(drawn.run(untimed=True)) == pytest.approx(wear(drawn.plain), rel=0.1)


@pytest.mark.parametrize("scheme", ["dheating", "flexfs", "itex", "lfss", "pram-log", "vflash"])
def test_untimed_on_a_paper_s_own_device(scheme):
    workload = {"precondition": "steady", "flow": [{"requests": 3000}]}
    # On demand, a saturated drive runs at its reserve and an untimed one at its threshold.
    keys = {"ftl.cleaning_trigger": "paced"} if scheme in ("flexfs", "lfss", "vflash") else {}
    timed, untimed = (
        kilnsim.run(f"{scheme}-paper", workload, [scheme], keys, untimed=each) for each in (False, True)
    )
    assert wear(untimed) == pytest.approx(wear(timed), rel=0.1)


@pytest.mark.parametrize("untimed", [False, True])
def test_with_every_read_checked(drawn, untimed):
    """Reads and copies then go unit by unit, and otherwise by extents and pages."""
    flow = drawn.flow | {"read_fraction": 0.5, "size": "36KiB"}
    plain, checked = (
        flattened(drawn.run(0.05, flow, verify=verify, untimed=untimed).parts()[0])
        for verify in (False, True)
    )
    same = [key for key in plain if key.startswith(("nand.", "latency.", "breakdown.", "cleaning.", "host."))]
    assert plain["nand.reads"] > 0
    assert [plain[key] for key in same] == [checked[key] for key in same]


def test_saved_and_loaded(drawn, tmp_path):
    kilnsim.age("phone-ufs", tmp_path / "aged.zip", drawn.schemes, drawn.keys, seed=drawn.seed)
    for flow in (drawn.flow, drawn.bursts):
        loaded, aged = drawn.run(0.3, flow, load_state=tmp_path / "aged.zip"), drawn.run(0.3, flow)
        assert loaded.to_dict() | (start := {"workload": None, "record": None}) == aged.to_dict() | start


def test_bursts_cut_short_or_warmed_up(drawn):
    # Merges are few and large, so that seeds alone differ by a tenth.
    whole = pytest.approx(
        wear(drawn.run(2, drawn.bursts)), rel=0.2 if MERGING.intersection(drawn.schemes) else 0.15
    )
    assert wear(drawn.run(1.6, drawn.bursts)) == whole
    assert wear(drawn.run(2, drawn.bursts, warmup_requests=drawn.requests // 2)) == whole


def test_a_short_run_on_a_new_drive_projects_no_lifetime(drawn):
    result = drawn.run(0.1, precondition="full")
    assert result["lifetime.host_bytes_left"] is None
    assert "not in balance" in result.why_null("lifetime.host_bytes_left")
