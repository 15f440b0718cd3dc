"""Every pair of the seven schemes runs with every read checked, or is refused by name, as docs/schemes.md says."""

import re
import warnings
from itertools import permutations
from pathlib import Path

import pytest

import kilnsim
from kilnsim.config.documents import presets

SCHEMES = ["dheating", "vflash", "metadata-nvm", "flexfs", "lfss", "itex", "pram-log"]
DEVICE = {
    "extends": "ideal",
    "nand": {"cell": "mlc", "blocks_per_plane": 128, "pages_per_block": 16},
    "ftl": {"spare": 0.25},
}
BURSTS = {"read_fraction": 0.3, "rate": 300, "burst_requests": 200, "burst_gap": "2s", "requests": 6000}
WORKLOAD = {
    "precondition": "steady",
    "flow": [
        BURSTS | {"app": "a", "pattern": "zipf"},
        BURSTS | {"kind": "metadata", "size": "512B", "span": "5%"},
    ],
}
KEYS = {
    "dheating": {
        "nand.endurance": 12,
        "healing.life_step": 0,
        "healing.time": "10ms",
        "dheating.counter_bits": 4,
    },
    "vflash": {"nvm.size": "256KiB"},
    "metadata-nvm": {"nvm.size": "256KiB"},
    "lfss": {"ram.size": "128KiB"},
}


def published():
    page = (Path(__file__).parents[1] / "docs/schemes.md").read_text()
    rows = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in re.findall(r"^\|.*", page.partition("## Which combine")[2], re.MULTILINE)
    ]
    return {
        frozenset((row[0], column)): cell == "yes"
        for row in rows[2:]
        for column, cell in zip(rows[0][1:], row[1:], strict=True)
        if cell
    }


@pytest.mark.parametrize("pair", list(permutations(SCHEMES, 2)), ids="+".join)
def test_pair(pair):
    keys = KEYS.get(pair[0], {}) | KEYS.get(pair[1], {})
    if not published()[frozenset(pair)]:
        with pytest.raises(kilnsim.InputError, match=r"\S+ and \S+ do not combine"):
            kilnsim.run(DEVICE, WORKLOAD, pair, keys)
        return
    result = kilnsim.run(DEVICE, WORKLOAD, pair, keys, verify=True)
    assert result["verify.reads_checked"] == result["host.reads"] == 12_000 - result["host.writes"]
    assert {name: counters["actions"] > 0 for name, counters in result["schemes"].items()} == dict.fromkeys(
        pair, True
    )


WITHOUT_FDP = ["dac", "dac-ram", "jffs", "lfss", "bast", "nftl", "ipl", "pram-log", "zns"]
BESIDE_FDP = {
    "lrfu": {"nvm.size": "256KiB"},
    "dftl": {"dftl.cache_size": "1KiB"},
    "swl": {"swl.threshold": 2},
    "writebooster": {"writebooster.user_space": "reduce"},
    "hpb": {"host.interface": "ufs"},
    "hmb": {"host.interface": "nvme", "dftl.cache_size": "4KiB"},
    "ddr4": {"cache.size": "64KiB"},
    "lpddr4": {"cache.size": "64KiB"},
}


@pytest.mark.parametrize("scheme", sorted(set(presets("scheme")) - {"fdp"}))
def test_fdp_acts_beside_a_scheme_or_is_refused_by_name(scheme):
    keys = KEYS.get(scheme, {}) | BESIDE_FDP.get(scheme, {})
    hinted = WORKLOAD | {"flow": [flow | {"stream": n + 1} for n, flow in enumerate(WORKLOAD["flow"])]}
    if scheme in WITHOUT_FDP:
        for pair in ("fdp", scheme), (scheme, "fdp"):
            with pytest.raises(kilnsim.InputError, match=r"\S+ and \S+ do not combine"):
                kilnsim.run(DEVICE, hinted, pair, keys)
        return
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the write amplification is not yet")
        result = kilnsim.run(DEVICE, hinted, [scheme, "fdp"], keys | {"fdp.handles": 3}, verify=True)
    assert result["verify.reads_checked"] == result["host.reads"]
    assert result["schemes.fdp.handles"]["1"]["host_bytes"] > 0
    assert scheme in result["schemes"] or scheme not in SCHEMES
    assert [name for name, counters in result["schemes"].items() if not counters["actions"]] == []


WITHOUT_ZNS = ["vflash", "lrfu", "metadata-nvm", "lfss", "dac-ram", "pram-log", "ipl", "bast", "nftl", "fdp"]
WITHOUT_ZNS += ["dftl", "mapping-cache", "hpb", "hmb"]
BESIDE_ZNS = {
    "dheating": {"nand.endurance": 4, "nand.initial_wear": 0.5},
    "itex": {"ftl.cell_mode": "writebooster", "writebooster.user_space": "reduce"},  # the only idle work
}


@pytest.mark.parametrize("scheme", sorted(set(presets("scheme")) - {"zns"}))
def test_zns_runs_beside_a_scheme_or_is_refused_by_name(scheme):
    keys = KEYS.get(scheme, {}) | BESIDE_FDP.get(scheme, {}) | BESIDE_ZNS.get(scheme, {})
    if scheme in WITHOUT_ZNS:
        for pair in ("zns", scheme), (scheme, "zns"):
            with pytest.raises(kilnsim.InputError, match=r"\S+ and \S+ do not combine"):
                kilnsim.run(DEVICE, WORKLOAD, pair, keys)
        return
    result = kilnsim.run(DEVICE, WORKLOAD, [scheme, "zns"], keys, verify=True)
    assert result["verify.reads_checked"] == result["host.reads"]
    assert result["zones.reset.count"] > 0
    assert scheme not in SCHEMES or result["schemes"][scheme]["actions"] > 0


def test_the_table_has_zones_and_hints():
    for other, refused in ("zns", WITHOUT_ZNS), ("fdp", WITHOUT_FDP):
        for scheme in {*SCHEMES, "zns", "fdp"} - {other}:
            assert published()[frozenset((scheme, other))] == (scheme not in refused)


def test_a_scheme_is_not_silently_switched_off_by_a_later_one():
    with pytest.raises(kilnsim.InputError, match="dac and bast do not combine"):
        kilnsim.run("ideal", "random-write", ["dac", "bast"])
