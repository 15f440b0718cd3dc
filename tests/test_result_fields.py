"""Every field that a run gives is declared, and every declared field is one that some run gives."""

import dataclasses
import re
import warnings
from pathlib import Path

import pytest
from field_names import FIELDS, names_in
from interface import small_runs

import kilnsim
from kilnsim.config.device import configure
from kilnsim.fullsystem import embed, vfio
from kilnsim.fullsystem.attachment import Attachment
from kilnsim.fullsystem.gem5.machine import choose_machine
from kilnsim.fullsystem.qemu.machine import Machine
from kilnsim.guest.console import Console
from kilnsim.results.result import Result

ROOT = Path(__file__).parents[1]
SMALL = {"nand.blocks_per_plane": 48, "nand.pages_per_block": 16, "ftl.spare": 0.4}
MIX = {"read_fraction": 0.3, "requests": 300, "rate": 100}
GUEST_LINES = (
    *("app mail 10001 9 2", "steps mail 1 2 3", "launch mail 5 4096 1", "io read 10 5 50"),
    *("paging 1 2 3 4", "writing 5 6", "total 9 1", "done"),
)
# These need QEMU, gem5, nbdkit or a faulty model. The tests of the first three check their own results' fields.
NAMED_ONLY_IN_THE_SOURCE = {
    "guest.host": "kilnsim/fullsystem/guest_run.py",
    "workload.file_system": "kilnsim/fullsystem/guest_run.py",
    "guest.kernel": "kilnsim/fullsystem/qemu/runner.py",
    "guest.instructions": "kilnsim/fullsystem/qemu/runner.py",
    "guest.qemu_version": "kilnsim/fullsystem/qemu/runner.py",
    "guest.gem5_version": "kilnsim/fullsystem/gem5/runner.py",
    "workload.paced": "kilnsim/fullsystem/serve/server.py",
    "verify.first_mismatch_offset": "core/data/ledger.cpp",
}


def further_runs(trace):
    errors = {"errors.fresh": 1e-4, "ecc.soft_limit": 0.01, "ecc.uncorrectable": "fail"}
    upkeep = {"refresh.period": "1s", "read_reclaim.reads": 50, "thermal.model": "lumped", "power.caps": "1W"}
    upkeep |= {"energy.program": "1uJ", "ftl.cleaning": f"{ROOT}/examples/policies.py:Greedy"}
    month = {"month": {"days": 1, "daily_requests": 50}, "fit": "fold"}
    parity = {"ftl.allocation": "superblock", "nand.planes_per_die": 2, "ftl.parity_stripe": 3}
    hot = {"pattern": "hot-cold", "hot_space": 0.02, "requests": 1000}
    cut = {"power_cut": "1s", "flow": [MIX]}
    tenants = [MIX | {"app": app, "requests": 100} for app in ("mail", "maps")]
    return [
        ([], {"host.sustained_bandwidth": "1GB/s"}, {"slowdown": "flows", "flow": tenants}),
        ([], {}, {"slowdown": "apps", "flow": tenants}),
        ([], errors | upkeep, {"precondition": "used", "flow": [MIX]}),
        ([], parity | {"host.logical_units": "rest,25%"}, {"flow": [MIX]}),
        (
            [],
            {"cache.size": "64KiB", "cache.read_ahead": "8KiB"},
            {"flow": [{"trace": trace, "fit": "fold"}]},
        ),
        ([], {"nand.blocks_per_plane": 1024}, {"flow": [month]}),
        ([], {"nand.endurance": 3}, {"until": "retired-block", "flow": [{"requests": 500}]}),
        (["dheating"], {"dheating.counter_bits": 2}, {"flow": [hot]}),
        ([], {"recovery.method": "checkpoint"}, cut),
        (["bast"], {}, cut),
        (["zns"], {"nand.blocks_per_plane": 96}, cut),
        (["zns"], {}, {"flow": [{"pattern": "sequential", "zones": 1, "requests": 50}]}),
    ]


@pytest.fixture(scope="module")
def produced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    (trace := folder / "trace.csv").write_text(
        "time_ns,op,offset,size\n5,write,0,4096\n90,read,40960000,4096\n"
    )
    runs = [
        *small_runs().values(),
        *((schemes, SMALL | keys, work) for schemes, keys, work in further_runs(trace)),
    ]
    with warnings.catch_warnings(action="ignore", category=kilnsim.KilnsimWarning):
        results = [kilnsim.run("ideal", work, schemes, keys, verify=True) for schemes, keys, work in runs]
    for controller, schemes in (("nvme", ["hmb"]), ("ufs", [])):
        config = configure("ideal", schemes, SMALL | {"host.interface": controller})
        with vfio.opened_server(config, 1, controller, next(iter(vfio.Clock))) as server:
            server.device.write_report(folder / f"{controller}.json")
        results.append(embed.read_result(folder / f"{controller}.json"))
    results.append(results[0].with_percentiles([90]))
    results += map(Result.load, (ROOT / "tests/stored").glob("*/result"))
    names = {name for result in results for name in names_in(result.parts()[0])}
    names |= {
        f"{name}.csv:{column}"
        for result in results
        for name, table in result.parts()[1].items()
        for column in table
    }
    names |= {f"blocks.csv:{column}" for column in results[0].blocks.columns}

    console = Console()
    console.feed("".join(f"@kilnsim {line}\n" for line in GUEST_LINES).encode())
    machines = dataclasses.asdict(Machine()) | dataclasses.asdict(choose_machine(configure("ideal")))
    return names | names_in(
        console.report().to_dict() | machines | Attachment("nvme", "msix")._asdict(), "guest."
    )


def test_every_field_is_declared(produced):
    assert sorted(name for name in produced if not FIELDS.find(name)) == []


def test_no_declaration_is_dead(produced):
    found = {FIELDS.find(name) for name in produced}
    assert {each.pattern for each in FIELDS.all() if each not in found} == NAMED_ONLY_IN_THE_SOURCE.keys()
    for name, file in NAMED_ONLY_IN_THE_SOURCE.items():
        assert re.search(rf'[".]{name.rpartition(".")[2]}"', (ROOT / "src" / file).read_text())


def test_no_value_of_a_placeholder_is_dead(produced):
    seen = {pair for name in produced for pair in FIELDS.values_in(name).items()}
    assert {(name, value) for name, values in FIELDS.values.items() for value in values} - seen == set()


def test_the_request_log_has_the_columns_of_the_slowest_requests():
    result = kilnsim.run("ideal", {"flow": [{"requests": 2}]}, log_requests=True)
    assert set(result.requests.columns) == set(result.slowest.columns)


def test_a_name_finds_the_most_exact_declaration():
    assert FIELDS.find("flows.my.mail.latency.read.p99_us").pattern == "latency.OP.p99_us"
    assert FIELDS.find("flows.0.trace.format").pattern == "flows.NAME.trace.format"
    assert FIELDS.find("flows.0.write_amplification") is None
    assert FIELDS.find("latency.erase.p99_us") is None
