"""The banked model, NVMain's files, and the live adapters. The `memory` study has the patterns."""

import csv
import os

import pytest
from replaying import PAGE, US, latencies, read, replay, write

import kilnsim
from kilnsim.config.documents import locate, read_toml
from kilnsim.config.memory.nvmain_config import read_nvmain_config
from kilnsim.errors import KilnsimWarning

# One cycle is 1 ns, and only what a test sets takes any.
BARE = {
    "timing": "banked",
    "clock": "1GHz",
    **dict.fromkeys(("t_rcd", "t_cas", "t_cwd", "t_wp", "t_rtp", "t_rp", "t_wtr", "t_rrd", "t_faw"), 0),
}
ROW = 1024 * 64
NVMAIN_FILE = """; a small PCM
CLK 400\nRATE 2\nBusWidth 64\ntBURST 4\nCHANNELS 1\nRANKS 1\nBANKS 4\nROWS 16384\nCOLS 1024
tRCD 120ns ; the array's read
tCAS 1\ntCWD 4\ntCCD 2\ntWP 60\ntWR 0\ntRTP 3\ntRAS 0\ntRP 1\ntWTR 3\ntRRDR 4\nRAW 4\ntRAW 20
ClosePage 0\nUseRefresh false\nMEM_CTL FRFCFS\nAddressMappingScheme R:RK:BK:CH:C\nINTERCONNECT OffChipBus
EnergyModel energy\nErd 0.5\nEopenrd 0.25\nEwr 2
"""


def ends(keys, *accesses):
    """Each access is (address, is a write), of a word at time 0. It enters in cycle 1."""
    return kilnsim.time_memory(
        BARE | keys, [(0, address, 64, is_write) for address, is_write in accesses]
    ).ends_ns


@pytest.mark.parametrize(
    ("keys", "accesses", "expected"),
    [
        ({"t_rcd": 20, "t_cas": 7, "t_return": 10}, [(0, False), (64, False)], [42, 46]),
        ({"t_rcd": 20, "t_cwd": 3, "t_wp": 50}, [(0, True), (64, True)], [78, 132]),
        (
            {"t_rcd": 20, "t_burst": 8},
            [(0, False), (ROW, False)],
            [29, 37],
        ),  # two banks overlap, and share the bus
        (
            {"t_rcd": 20, "t_rtp": 5, "t_rp": 9},
            [(0, False), (4 * ROW, False)],
            [25, 59],
        ),  # another row of the bank
        ({"t_rcd": 20, "t_ras": 70, "t_rp": 9}, [(0, False), (4 * ROW, False)], [25, 104]),
        ({"t_rcd": 20, "t_wr": 30, "t_rp": 9}, [(0, True), (4 * ROW, True)], [25, 88]),
        ({"t_rcd": 20, "t_rrd": 15}, [(0, False), (ROW, False)], [25, 40]),
        ({"t_rcd": 20, "t_wtr": 11}, [(0, True), (64, False)], [25, 40]),
        ({"t_rcd": 20, "t_ccd": 6, "bank_groups": 2}, [(0, False), (64, False)], [25, 31]),
        ({"t_rcd": 20, "channels": 2}, [(0, False), (ROW, False)], [25, 25]),
        (
            {"t_rcd": 20, "channels": 2, "row_words": 1, "buffer_words": 1},
            [(0, False), (64, False)],
            [25, 25],
        ),
        (
            {"t_rcd": 20, "channels": 2, "address_order": "row,bank,column,channel,sub-array"},
            [(0, False), (64, False)],
            [25, 25],
        ),
        ({"t_rcd": 20, "buffer_words": 1, "t_rp": 1}, [(0, False), (64, False)], [25, 47]),
        (
            {"t_rcd": 20, "write_queue": 4, "t_cwd": 1},
            [(0, True), (64, False)],
            [30, 25],
        ),  # the read goes first
    ],
)
def test_each_timing_rule(keys, accesses, expected):
    assert ends(keys, *accesses) == expected


def test_the_fifth_activation_waits_for_the_window():
    assert (
        ends({"banks": 8, "t_rcd": 20, "t_faw": 100}, *((bank * ROW, False) for bank in range(5)))[-1] == 125
    )


def test_row_hits_go_first_up_to_the_limit():
    accesses = [(0, False), (4 * ROW, False), (64, False), (128, False)]
    assert [
        sorted(range(4), key=ends({"t_rcd": 20, "hit_limit": limit}, *accesses).__getitem__)
        for limit in (0, 1)
    ] == [[0, 2, 3, 1], [0, 2, 1, 3]]


@pytest.mark.parametrize(
    ("keys", "second"), [({}, 5), ({"closes_rows": True}, 25), ({"t_refi": 990, "t_rfc": 100}, 114)]
)
def test_a_row_stays_open_until_it_is_closed_or_refreshed(keys, second):
    run = kilnsim.time_memory(BARE | {"t_rcd": 20} | keys, [(0, 0, 64, False), (1000, 64, 64, False)])
    assert run.ends_ns[1] - 1000 == second


@pytest.mark.parametrize(
    ("start", "stop", "order"), [(3, 0, [2, 0, 1]), (2, 1, [0, 2, 1]), (2, 0, [0, 1, 2])]
)
def test_reads_wait_only_while_writes_drain(start, stop, order):
    keys = {"write_queue": 4, "drain_from": start, "drain_to": stop}
    assert sorted(range(3), key=ends(keys, (0, True), (64, True), (128, False)).__getitem__) == order


def test_a_batch_of_writes_takes_no_more_until_it_has_drained():
    keys = {"t_rcd": 20, "write_queue": 2, "drain_from": 2, "drain_to": 0}
    # The second bank opens its row beside the first's, or only once the second word has left the queue.
    last = [
        ends(keys | {"batches_writes": each}, (0, True), (64, True), (ROW, True))[2] for each in (False, True)
    ]
    assert last[0] <= 33 and last[1] > 21 + 20 + 4


def test_banked_energy_counts_activations_and_words():
    keys = {"activate_energy": "100pJ", "word_read_energy": "10pJ", "word_write_energy": "1pJ"}
    run = kilnsim.time_memory(BARE | keys, [(0, 0, 192, False), (0, ROW, 256, True)])
    assert run.energy_j == pytest.approx(234e-12)


def test_the_flat_model_charges_whole_words():
    keys = {
        "word": "8B",
        "read_latency": "10ns",
        "write_latency": "1us",
        "read_energy": "1pJ",
        "write_energy": "2pJ",
    }
    run = kilnsim.time_memory(keys, [(0, 0, 9, False), (0, 0, 16, True)])
    assert (run.ends_ns, run.energy_j) == ([20, 2020], pytest.approx(41e-12))


def test_an_nvmain_file_sets_the_banked_model(tmp_path):
    (tmp_path / "pcm.config").write_text(NVMAIN_FILE)
    (tmp_path / "device.toml").write_text(
        'extends = "ideal"\n[nvm]\nsize = "1MiB"\nconfig = "pcm.config"\nhit_limit = 0\n'
    )
    result = kilnsim.run(tmp_path / "device.toml", {"flow": [{"requests": 1}]})
    # Two activations, each for 32 words of 64 cycles, the closing of the first row, and the way in and out.
    assert result["latency.write.mean_us"] == pytest.approx(
        (1 + 2 * (48 + 32 * 64 + 4) + 1 + 10) * 0.0025, abs=0.001
    )
    assert result["energy.nvm_j"] == pytest.approx((2 * 0.5 + 64 * (2 + 256 * (0.054331 + 0.101581))) * 1e-9)
    assert result["nvm.activations"] == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("MEM_CTL FRFCFS", ""), "MEM_CTL is missing"),
        (("tCAS 1", "tCAS=1"), "line 12: write `tCAS VALUE`"),
        (("tCAS 1", "tCAS ; 1"), "line 12: write `tCAS VALUE`"),
        (("BANKS 4", "BANKS four"), "BANKS is 'four'"),
        (("BANKS 4", "BANKS " + "9" * 400), "BANKS is '999"),
        (("FRFCFS", "DRC"), "MEM_CTL is DRC"),
        (("R:RK", "RK"), "AddressMappingScheme is"),
    ],
)
def test_a_faulty_nvmain_file_is_refused_by_its_key(tmp_path, change, words):
    (tmp_path / "pcm.config").write_text(NVMAIN_FILE.replace(*change))
    with pytest.raises(kilnsim.InputError, match=f"pcm.config: {words}"):
        kilnsim.time_memory({"config": tmp_path / "pcm.config"}, [])


@pytest.mark.parametrize(
    ("line", "default", "key", "value"),
    [
        ("RAW 4", "RAW 4", "t_faw", 20),
        ("tCAS 1", "tCAS 10", "t_cas", 10),
        ("RANKS 1", "RANKS 2", "banks", 8),
        ("ClosePage 0", "ClosePage 1", "closes_rows", True),
    ],
)
def test_a_missing_key_takes_nvmain_s_default_and_is_named(tmp_path, line, default, key, value):
    (tmp_path / "pcm.config").write_text(NVMAIN_FILE.replace(f"\n{line}\n", "\n"))
    with pytest.warns(KilnsimWarning, match=f"for a DRAM: {default}$"):
        assert read_nvmain_config(tmp_path / "pcm.config")[key] == value


def test_a_key_that_nvmain_ignores_is_pointed_out(tmp_path):
    (tmp_path / "pcm.config").write_text(NVMAIN_FILE + "RBsize 4\n")
    with pytest.warns(KilnsimWarning, match="whose key is RBSize"):
        kilnsim.time_memory({"config": tmp_path / "pcm.config"}, [])


@pytest.mark.parametrize(
    ("scheme", "cycles"), [("lpddr4", 1 + 22 + 14 + 64 * 8), ("ddr4", 1 + 16 + 12 + 4 + 63 * 6)]
)
def test_the_cache_and_the_ram_region_run_on_a_dram_preset(scheme, cycles):
    cached = replay(write(0), schemes=[scheme], cache={"size": "1MiB"})
    in_ram = replay(write(0), precondition="empty", schemes=["lfss", scheme])
    assert latencies(cached) == latencies(in_ram) == [pytest.approx(cycles / 1.2, abs=1)]
    assert cached["breakdown.write.cache_us"] * US == latencies(cached)[0]


def test_the_log_region_runs_on_the_banked_model():
    result = replay(
        (0, "write", 0, 8), read(0, 1000 * US), schemes=["pram-log"], nvm=BARE | {"t_rcd": 20, "t_wp": 500}
    )
    assert latencies(result) == [525, 25 * US]


@pytest.mark.parametrize("simulator", ["nvmain", "ramulator"])
def test_a_missing_copy_is_named(simulator, tmp_path, monkeypatch):
    monkeypatch.delenv(f"KILNSIM_{simulator.upper()}", raising=False)
    with pytest.raises(kilnsim.InputError, match=f"your own built copy .* KILNSIM_{simulator.upper()}"):
        kilnsim.time_memory({"timing": simulator}, [])
    with pytest.raises(kilnsim.InputError, match="it has no"):
        kilnsim.time_memory({"timing": simulator, "simulator": tmp_path}, [])


def reference_runs(shared, simulator):
    folder = shared / "reference" / simulator
    for row in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        [config], [pattern] = (
            folder.glob(f"configs/{row['config']}.*"),
            folder.glob(f"patterns/{row['pattern']}.*"),
        )
        lines = [line.split() for line in pattern.read_text().splitlines() if not line.startswith("NVMV")]
        accesses = [
            (int(words[0]) // 2, int(words[2], 16)) if simulator == "nvmain" else (0, int(words[0], 16))
            for words in lines
        ]
        yield (
            row,
            config,
            [(*access, 64, words[1] == "W") for access, words in zip(accesses, lines, strict=True)],
        )


@pytest.mark.filterwarnings("ignore:RBsize")
def test_nvmain_s_own_files_and_patterns(shared):
    for row, config, accesses in reference_runs(shared, "nvmain"):
        run = kilnsim.time_memory({"config": config}, accesses)
        theirs = float(row["completion_ns"]) - (47.5 if accesses[0][0] == 0 else 0)
        assert max(run.ends_ns) == pytest.approx(theirs, rel=0.2 if "rand" in row["pattern"] else 0.1), row
        assert 1e9 * run.energy_j == pytest.approx(float(row["array_energy_nj"]), rel=0.05), row


def test_ramulator_s_own_patterns(shared):
    for row, _, accesses in reference_runs(shared, "ramulator"):
        if row["config"] in ("LPDDR4-2400-1ch", "DDR4-2400R") and row["writes"] == "0":
            keys = read_toml(locate(row["config"].partition("-")[0].lower(), "scheme"))["dram"]
            ours = max(kilnsim.time_memory(keys, accesses).ends_ns)
            assert ours == pytest.approx(
                float(row["completion_ns"]), rel=0.2 if "rand" in row["pattern"] else 0.1
            ), row


@pytest.mark.parametrize("simulator", ["nvmain", "ramulator"])
def test_a_live_simulator_gives_its_own_figures_and_serves_a_device(shared, simulator):
    if f"KILNSIM_{simulator.upper()}" not in os.environ:
        pytest.skip(f"KILNSIM_{simulator.upper()} names no copy")
    for row, config, accesses in reference_runs(shared, simulator):
        run = kilnsim.time_memory({"timing": simulator, "config": config}, accesses)
        assert max(run.ends_ns) == pytest.approx(
            float(row["completion_ns"]), rel=0.05 if "mixed" in row["pattern"] else 0.002, abs=1
        ), row
        by_bytes = sum(size * (6 if is_write else 1) for _, _, size, is_write in accesses)
        assert 1e9 * run.energy_j == pytest.approx(float(row.get("array_energy_nj", by_bytes)), rel=0.001), (
            row
        )

    first = next(reference_runs(shared, simulator))[1]
    flow = {"requests": 300, "read_fraction": 0.5, "span": f"{32 * PAGE}B", "queue_depth": 4}
    result = kilnsim.run(
        "ideal", {"flow": [flow]}, ["lrfu"], {"nvm.timing": simulator, "nvm.config": first}, verify=True
    )
    keys = {"nvm.timing": simulator, "nvm.config": first}
    untimed, flat = (
        kilnsim.run("ideal", {"flow": [flow]}, ["lrfu"], each, untimed=True) for each in (keys, {})
    )
    assert untimed["energy.nvm_j"] == flat["energy.nvm_j"] > 0 < result["energy.nvm_j"]
    assert result["nvm.unit_writes"] == result["host.writes"] and result["breakdown.write.cache_us"] > 0
