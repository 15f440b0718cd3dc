"""Blocks in SLC mode, the fixed buffer, and FlexFS."""

import pytest
from replaying import PAGE, US, latencies, read, replay, simulate, write

import kilnsim
from kilnsim.errors import KilnsimWarning

MS, S = 1000 * US, 10**9
SLC = {"read_latency": "10us", "program_latency": "50us"}
BASELINE = {"variant": "baseline"}


def cells(cell="mlc", **more):
    return {"cell": cell, "pages_per_block": 48, **more}


@pytest.mark.parametrize(("cell", "pages"), [("mlc", 24), ("tlc", 16), ("qlc", 12)])
def test_a_block_in_slc_mode_has_its_own_times_and_holds_one_bit_a_cell(cell, pages):
    requests = [write(page, page * MS) for page in range(96)] + [read(5, 200 * MS), read(500, 201 * MS)]
    result = replay(*requests, schemes=["flexfs"], nand=cells(cell), slc_mode=SLC, flexfs=BASELINE)
    assert latencies(result) == [50 * US] * 96 + [10 * US, 25 * US]
    assert (result["ftl.slc_blocks"], result["nand.slc_programs"]) == (96 // pages, 96)


def test_a_one_shot_word_line_is_one_page_in_slc_mode():
    nand = cells("tlc", pages_per_program=3)
    plain = replay(write(0), nand=nand)
    buffered = replay(write(0), schemes=["slc-cache"], nand=nand, slc_mode=SLC)
    assert (latencies(plain), plain["write_amplification"]) == ([600 * US], 3)
    assert (latencies(buffered), buffered["write_amplification"]) == ([50 * US], 1 + 3)  # as it migrates


@pytest.mark.parametrize(("native", "slc_us"), [("600us", 200), (["300us", "900us", "1500us"], 300)])
def test_the_default_slc_program_time(native, slc_us):
    result = replay(write(0), schemes=["slc-cache"], nand=cells("tlc", program_latency=native))
    assert latencies(result) == [slc_us * US]


def test_an_untimed_write_finds_room_after_a_step_of_migration_took_the_last_free_block():
    device = {
        "nand": {"cell": "mlc", "blocks_per_plane": 32, "pages_per_block": 16},
        "ftl": {"placement": "slc-cache", "spare": 0.4, "cleaning_threshold": 2, "idle_extra_blocks": 0},
        "slc_cache": {"size": "1B"},
        "idle": {"policy": "periodic", "wait": 0, "interval": "5ms"},
    }
    result = simulate(untimed=True, device=device, rate=200, requests=20_000)
    assert (result["host.writes"], result["host.failed"]) == (20_000, 0)
    assert result["migration.idle_units_moved"] > 0


def test_energy_and_errors_follow_the_mode():
    result = replay(
        write(0),
        read(0, MS),
        schemes=["slc-cache"],
        nand=cells(),
        slc_mode=SLC | {"error_factor": 0.25},
        energy={"program": "8uJ", "read": "5uJ"},
        errors={"fresh": 0.001},
        idle={"policy": "none"},
    )
    assert result["energy.program_j"] == pytest.approx(8e-6 * 50 / 200)
    assert result["energy.read_j"] == pytest.approx(5e-6 * 10 / 25)
    assert result["errors.mean_raw_bit_error_rate"] == pytest.approx(0.00025)


def test_an_erase_in_slc_mode_takes_the_same_power_for_its_own_time():
    device = {"nand": cells(blocks_per_plane=32), "ftl.spare": 0.5, "flexfs": BASELINE}
    device |= {"slc_mode.erase_latency": "0.5ms", "energy.erase": "30uJ"}
    result = simulate("empty", schemes=["flexfs"], device=device, span=f"{24 * PAGE}B", requests=2000)
    assert result["energy.erase_j"] / result["nand.erases"] == pytest.approx(30e-6 * 0.5 / 1.5)


def test_the_fixed_buffer_fills_lets_writes_pass_and_is_emptied_in_idle_time():
    first = [write(page, page * MS) for page in range(60)]
    result = replay(
        *first,
        write(70, S),
        read(3, 2 * S),
        schemes=["slc-cache"],
        nand=cells(),
        slc_mode=SLC,
        slc_cache={"size": f"{40 * PAGE}B"},
    )
    assert result["ftl.slc_buffer_bytes"] == 48 * PAGE  # two whole blocks
    assert latencies(result) == [50 * US] * 48 + [200 * US] * 12 + [50 * US, 25 * US]
    assert result["schemes.slc-cache"] == {
        "actions": 49,
        "slc_units": 49,
        "native_units": 12,
        "migrated_units": 49,
    }
    assert result["write_amplification_by_cause.migration"] == pytest.approx(49 / 61)


@pytest.mark.parametrize(("wear", "cycles"), [(1, 20), (0.25, 5)])
def test_an_erase_in_slc_mode_wears_by_its_share(wear, cycles):
    # The least worn free block is always a new one, so 32 blocks take 20 erases each in turn.
    device = {
        "nand": cells(blocks_per_plane=32, endurance=100),
        "ftl.spare": 0.5,
        "ftl.wear_levelling": "none",
        "slc_mode.wear": wear,
        "flexfs": BASELINE,
    }
    result = simulate(
        "empty",
        schemes=["flexfs"],
        device=device,
        untimed=True,
        pattern="sequential",
        span=f"{24 * PAGE}B",
        requests=24 * (32 * 20 + 29),
    )
    assert result["nand.erases"] == result["nand.slc_erases"] == 32 * 20
    assert result["wear.erases_left"] == 32 * (100 - cycles)
    assert result["wear.life_used"] == pytest.approx(cycles / 100)
    assert result["lifetime.host_bytes_left"] == pytest.approx(32 * (100 - cycles) * 24 * PAGE / wear)


def test_background_migration_moves_a_page_at_each_trigger():
    # It starts 1 s after the last write, and 10 triggers of 15 ms pass before the read.
    writes = [write(page, 0) for page in range(24)]
    idle_from = 24 * 50 * US
    result = replay(
        *writes,
        read(900, idle_from + S + 140 * MS),
        schemes=["flexfs"],
        nand=cells(),
        slc_mode=SLC,
        flexfs={"variant": "bm"},
    )
    assert (result["migration.idle_units_moved"], result["migration.units_moved"]) == (10, 24)


@pytest.mark.parametrize("precondition", ["empty", "full"])
@pytest.mark.parametrize("pages", [5, 60])
@pytest.mark.parametrize(
    ("scheme", "keys", "programs_of_each"),
    [
        ("slc-cache", {"slc_cache.size": f"{100 * PAGE}B"}, 2),
        ("writebooster", {"writebooster.size": f"{100 * PAGE}B", "writebooster.user_space": "reduce"}, 2),
        ("flexfs", {"flexfs.variant": "bm"}, 2),
        ("flexfs", {"flexfs.variant": "baseline"}, 1),  # which migrates only for lack of room
        ("slc-cache", {"slc_cache.size": f"{100 * PAGE}B", "idle.policy": "none"}, 1),
    ],
)
def test_a_burst_on_a_new_drive_pays_for_the_migration_that_idle_time_would_do(
    scheme, keys, programs_of_each, pages, precondition
):
    workload = {"precondition": precondition, "flow": [{"pattern": "sequential", "requests": pages}]}
    keys = keys | {"nand.cell": "mlc", "ftl.spare": 0.3}
    result = kilnsim.run("ideal", workload, [scheme], keys)
    assert result["nand.slc_programs"] == pages
    assert result["write_amplification"] == programs_of_each


def test_hot_data_is_left_in_slc_mode_at_the_end():
    workload = {"flow": [{"pattern": "sequential", "span": f"{4 * PAGE}B", "requests": 3000, "rate": 100}]}
    result = kilnsim.run("ideal", workload, ["flexfs"], {"nand.cell": "mlc", "flexfs.variant": "la"})
    assert result["window.closing_bytes_programmed"] == 0 < result["ftl.slc_blocks"]


def test_the_erase_after_a_migration_is_a_step_of_its_own():
    writes = [write(page, 0) for page in range(24)]
    erase_begins = 24 * 50 * US + S + 24 * 15 * MS
    slc = SLC | {"erase_latency": "700us"}
    result = replay(
        *writes,
        read(900, erase_begins + 100 * US),
        schemes=["flexfs"],
        nand=cells(),
        slc_mode=slc,
        flexfs={"variant": "bm"},
    )
    assert latencies(result)[-1] == (600 + 25) * US


@pytest.mark.parametrize("cell", ["mlc", "tlc", "qlc"])
@pytest.mark.parametrize("variant", ["baseline", "bm", "da", "la"])
def test_the_whole_native_capacity_stays_usable(cell, variant):
    device = {"nand": cells(cell, blocks_per_plane=64), "ftl.spare": 0.12}
    capacity = simulate(device=device, requests=1)["capacity_bytes"]
    flows = [
        {"pattern": "sequential", "requests": capacity // PAGE},
        {"delay": "60s", "read_fraction": 0.5, "requests": 4000},
    ]
    result = kilnsim.run(
        "ideal",
        {"precondition": "empty", "flow": flows},
        ["flexfs"],
        device | {"flexfs.variant": variant},
        verify=True,
    )
    assert (result["capacity_bytes"], result["host.failed"], result["verify.mismatches"]) == (capacity, 0, 0)
    assert result["migration.units_moved"] > 0 < result["cleaning.units_moved"]


def bursts(variant, keys=None, **flow):
    settings = {
        "flexfs.variant": variant,
        "firmware.write_page": "0us",
        "nand.blocks_per_plane": 512,
        **(keys or {}),
    }
    plan = {"pattern": "sequential", "period": "5s", "period_requests": 1024, "requests": 12 * 1024, **flow}
    return kilnsim.run("flexfs-paper", {"precondition": "empty", "flow": [plan]}, ["flexfs"], settings)


def test_alpha_is_the_usable_idle_time_over_the_migration_time():
    result = bursts("da", {"flexfs.window_weights": [1]})
    # α = (5 s - 1 s - 1024 (431 α + 994 (1 - α)) us) / (1024 (15 ms + 872 us / 64)), solved for α.
    alpha = (4e6 - 1024 * 994) / (1024 * (15_000 + 872 / 64) - 1024 * 563)
    assert result["schemes.flexfs.alpha"] == pytest.approx(alpha, rel=0.002)
    assert result["schemes.flexfs.slc_units"] == pytest.approx(1024 * (1 + 11 * alpha), rel=0.02)
    assert {"alpha", "delta", "slc_blocks", "native_blocks", "free_blocks"} <= set(result.series.columns)
    blocks = result.series.row(-1, named=True)
    assert blocks["slc_blocks"] + blocks["native_blocks"] + blocks["free_blocks"] == 512


def test_alpha_is_worked_out_after_each_window():
    assert bursts("da", {"flexfs.window_pages": 20_000})["schemes.flexfs.native_units"] == 0


def test_delta_follows_the_paper_s_equations():
    # The first window writes 4 MiB in SLC mode and migrates it: 12 MiB of 256. The rest is shared among 29 more.
    budget = {"nand.endurance": 1, "flexfs.lifetime": "900s", "flexfs.budget_window": "30s"}
    result = bursts("da", budget, period="30s", requests=2048)
    delta = ((256 - 12) / 29 - 4) / (2 * 4)
    assert result["schemes.flexfs.delta"] == pytest.approx(delta)
    assert result["schemes.flexfs.slc_units"] == pytest.approx(1024 * (1 + delta), abs=1)


@pytest.mark.parametrize(
    ("pages", "files", "keys", "hot"),
    [
        ([0, 1, 2, 3], [None] * 4, {}, 0),  # one pass is one access
        ([0, 1, 0, 1], [None] * 4, {}, 2),
        ([0, 500, 900], [7] * 3, {}, 2),  # one file, wherever it lies
        ([0, 500, 900], [None] * 3, {}, 0),
        ([0, 500, 900], [None] * 3, {"extent": "4MiB"}, 2),
        ([0, 500, 0], [1, 2, 1], {"cold_files": 1}, 0),
        ([0, 0, 9, 9, 1], [1, 1, 2, 2, 1], {"hot_files": 1}, 2),
        ([0, 0, 9, 9, 1], [1, 1, 2, 2, 1], {"hot_files": 2}, 3),
    ],
)
def test_what_2q_calls_hot(pages, files, keys, hot):
    requests = [
        write(page, index * MS, file=file)
        for index, (page, file) in enumerate(zip(pages, files, strict=True))
    ]
    assert replay(*requests, schemes=["flexfs"], nand=cells(), flexfs=keys)["schemes.flexfs.hot_units"] == hot


@pytest.mark.parametrize(("variant", "migrated"), [("da", 48), ("la", 24)])
def test_idle_time_leaves_hot_blocks_in_slc_mode(variant, migrated):
    hot = [write(2 * page, 0, file=1) for page in range(24)]
    cold = [write(500 + page, 0, file=2) for page in range(24)]
    result = replay(
        *hot, *cold, read(0, 10 * S), schemes=["flexfs"], nand=cells(), flexfs={"variant": variant}
    )
    assert result["migration.units_moved"] == migrated


@pytest.mark.parametrize(("share", "victims"), [(0.1, 0), (0.3, 1)])
def test_idle_time_cleans_nearly_stale_native_blocks(share, victims):
    result = replay(
        (0, "discard", 0, 36 * PAGE),
        read(100, 5 * S),
        schemes=["flexfs"],
        nand=cells(),
        flexfs={"idle_cleaning": share},
    )
    assert result["cleaning.idle_victims"] == victims


def test_itex_replaces_the_scheme_s_own_idle_policy():
    for schemes in (["flexfs", "itex"], ["itex", "flexfs"]):
        assert replay(write(0), schemes=schemes, nand=cells())["config"]["idle.policy"] == "itex"


def test_slc_mode_keys_are_refused_where_they_do_nothing_but_in_a_device_file():
    assert "slc_mode.wear" not in kilnsim.run("flexfs-paper", "flexfs-idle", requests=1)["config"]
    with pytest.raises(kilnsim.InputError, match=r"slc_mode\.wear does nothing unless"):
        kilnsim.run("flexfs-paper", "flexfs-idle", [], {"slc_mode.wear": 0.5})


def test_slc_cells_gain_nothing_and_say_so():
    with pytest.warns(KilnsimWarning, match="no quicker"):
        assert latencies(replay(write(0), schemes=["flexfs"])) == [200 * US]


def test_a_buffer_beyond_the_spare_is_refused():
    with pytest.raises(kilnsim.InputError, match=r"lower slc_cache\.size"):
        replay(write(0), schemes=["slc-cache"], nand=cells(), slc_cache={"size": "10%"})
