"""WriteBooster: its size, its flushes, its life, and what the figures say of them."""

import pytest
from replaying import PAGE, US, frame, latencies, read, replay, run_flows, simulate, write

import kilnsim

pytestmark = pytest.mark.filterwarnings("ignore:.*(no read reached|nand.cell does):kilnsim.KilnsimWarning")

MS, S = 1000 * US, 10**9
SLC_PROGRAM, PROGRAM = 50 * US, 200 * US
# A block has 48 pages, or 16 in SLC mode, and the host has 80 blocks of each plane's 100.
BLOCK, SLC_BLOCK, HOST_BLOCKS = 48, 16, 80
TLC = {
    "nand.cell": "tlc",
    "nand.pages_per_block": BLOCK,
    "nand.blocks_per_plane": 100,
    "ftl.spare": 0.2,
    "slc_mode.read_latency": "10us",
    "slc_mode.program_latency": "50us",
}
SLEEPS = {"power": {"sleep_after": "1s", "active": "1W"}}
ON = ["writebooster"]


def device(blocks, **keys):
    """With a buffer of so many blocks."""
    return TLC | {"writebooster": {"size": f"{blocks * SLC_BLOCK * PAGE}B", **keys}}


def boosted(*requests, blocks=2, precondition="empty", more=None, **keys):
    return replay(*requests, precondition=precondition, schemes=ON, **device(blocks, **keys), **(more or {}))


def one_by_one(pages, start=0):
    return [write(page, start + index * MS) for index, page in enumerate(pages)]


def size_in_blocks(result):
    return result["schemes.writebooster.size_bytes"] / (SLC_BLOCK * PAGE)


@pytest.mark.parametrize("precondition", ["full", "steady", "used"])
@pytest.mark.parametrize("allocation", ["dynamic", "static", "superblock"])
@pytest.mark.parametrize(("fill", "rows"), [(0.5, 20), (0.8, 16), (0.94, 4), (1, 0)])
def test_the_buffer_has_the_blocks_that_the_host_s_data_leaves(precondition, allocation, fill, rows):
    workload = {"precondition": precondition, "fill": fill, "flow": [{"read_fraction": 1, "requests": 1}]}
    if precondition == "used":
        workload["cold_extent"] = "256KiB"
    keys = device(2 * 20) | {"nand.channels": 2, "ftl.allocation": allocation}
    result = kilnsim.run("ideal", workload, ON, keys)
    assert (size_in_blocks(result), result["capacity_bytes"]) == (2 * rows, 2 * HOST_BLOCKS * BLOCK * PAGE)


def test_a_buffer_that_reduces_the_user_space_takes_three_times_its_size_and_never_shrinks():
    result = boosted(write(0), blocks=10, precondition="steady", user_space="reduce")
    assert (size_in_blocks(result), result["capacity_bytes"]) == (10, (HOST_BLOCKS - 10) * BLOCK * PAGE)
    assert result["schemes.writebooster.write_share"] == 1


@pytest.mark.parametrize("flush", ["idle", "never"])
def test_a_full_buffer_gives_way_as_the_device_fills_and_grows_again_after_a_discard(flush):
    """The buffer's 40 blocks are twice the spare, so the data fits only if they are given back."""
    fill = [write(block * BLOCK, 0, pages=BLOCK) for block in range(HOST_BLOCKS)]
    filled = boosted(*fill, read(0, 10 * S, pages=BLOCK), blocks=40, flush=flush)
    assert (size_in_blocks(filled), filled["host.failed"], filled["verify.mismatches"]) == (0, 0, 0)
    assert filled["schemes.writebooster.buffered_bytes"] == 40 * SLC_BLOCK * PAGE

    halves = [(10 * S, "discard", block * BLOCK * PAGE, BLOCK * PAGE // 2) for block in range(60)]
    again = boosted(*fill, *halves, write(0, 20 * S), blocks=40, flush=flush)
    assert (size_in_blocks(again), latencies(again)[-1]) == (30, SLC_PROGRAM)


def test_writes_pass_a_full_buffer_until_idle_time_has_flushed_it():
    result = boosted(*one_by_one(range(40)), write(40, S))
    assert latencies(result) == [SLC_PROGRAM] * 32 + [PROGRAM] * 8 + [SLC_PROGRAM]
    assert result["schemes.writebooster.write_share"] == 33 / 41


def test_a_stale_block_is_used_again_without_a_flush():
    result = boosted(*one_by_one(list(range(SLC_BLOCK)) * 10), blocks=3, flush="never")
    assert (result["schemes.writebooster.write_share"], result["write_amplification"]) == (1, 1)
    assert result["nand.slc_erases"] == 8


@pytest.mark.parametrize("flush", ["idle", "hibernation"])
@pytest.mark.parametrize("overwritten", [0, 10])
def test_data_is_written_twice_unless_it_is_overwritten_first(flush, overwritten):
    """The run ends with all of it in the buffer, and pays for the flush."""
    result = boosted(*one_by_one([*range(70), *range(overwritten)]), blocks=6, more=SLEEPS, flush=flush)
    assert result["write_amplification"] == pytest.approx((70 + overwritten + 70) / (70 + overwritten))
    figures = result["schemes.writebooster"]
    assert (figures["flushed_bytes"], figures["held_bytes"]) == (70 * PAGE, 0)


def test_a_run_does_not_pay_for_flushing_its_warm_up():
    flow = {"pattern": "sequential", "requests": 160, "period": "1s", "period_requests": 40}
    result = simulate("empty", warmup=40, device=device(6), schemes=ON, **flow)
    assert result["write_amplification"] == pytest.approx(2)


@pytest.mark.parametrize("keys", [{"flush": "never"}, {"more": {"idle.policy": "none"}}])
def test_data_that_is_never_flushed_is_said_to_be_in_the_buffer(keys):
    result = boosted(*one_by_one(range(20)), read(0, 10 * S), **keys)
    assert (result["write_amplification"], latencies(result)[-1]) == (1, 10 * US)
    assert result["schemes.writebooster.held_bytes"] == result["window.unpaid_bytes"] == 20 * PAGE


@pytest.mark.parametrize(
    ("flush", "sleep_after", "begins"),
    [("idle", "1s", 100 * MS), ("hibernation", "1s", S), ("hibernation", "10ms", 10 * MS)],
)
def test_when_the_flush_begins(flush, sleep_after, begins):
    """A page is read in 10 us from the buffer, and in 25 us once it has left."""
    idle_from = 15 * MS + SLC_PROGRAM

    def read_after(pause):
        more = {"power.sleep_after": sleep_after}
        return latencies(boosted(*one_by_one(range(16)), read(0, idle_from + pause), more=more, flush=flush))[
            -1
        ]

    assert (read_after(begins - US), read_after(begins + 6 * MS)) == (10 * US, 25 * US)


def test_a_flush_in_hibernation_keeps_the_device_awake():
    def active_j(flush):
        return boosted(*one_by_one(range(16)), read(99, 5 * S), more=SLEEPS, flush=flush)["energy.active_j"]

    flush_time = 16 * (10 + 200) * 1e-6 + 1.5e-3
    assert active_j("hibernation") - active_j("never") == pytest.approx(flush_time)


def test_the_host_s_return_stops_a_flush_in_hibernation():
    """Two programs are begun at once, and another as each of the four ends that come within 1 ms."""
    returns = 15 * MS + SLC_PROGRAM + S + MS
    polls = [read(99, returns + pause * 500 * MS) for pause in range(4)]
    result = boosted(*one_by_one(range(16)), *polls, more=SLEEPS, flush="hibernation")
    assert result["migration.idle_units_moved"] == 6


def test_a_worn_out_buffer_is_off_and_stays_so_in_a_saved_device(tmp_path):
    def bursts(count, **state):
        flow = {"pattern": "sequential", "period": "1s", "period_requests": 32, "requests": 32 * count}
        workload = {"flow": [flow]} | ({} if "load_state" in state else {"precondition": "empty"})
        keys = device(2, endurance=10, initial_wear=0.5)
        return kilnsim.run("ideal", workload, ON, keys, **state)["schemes.writebooster"]

    assert bursts(3, save_state=tmp_path / "worn.zip")["life_used"] == pytest.approx(0.8)
    rest = bursts(8, load_state=tmp_path / "worn.zip")
    assert (rest["life_used"], rest["size_bytes"], rest["buffered_bytes"]) == (1, 0, 2 * 32 * PAGE)


@pytest.mark.parametrize(
    ("keys", "first"), [({}, SLC_PROGRAM), ({"type": "dedicated", "logical_unit": 1}, PROGRAM)]
)
def test_a_dedicated_buffer_takes_only_its_logical_unit_s_writes(keys, first):
    """The writes are to the pages on either side of unit 1's two ends."""
    units = {"host.logical_units": ["4MiB", "4MiB", "rest"]}
    flows = [
        {"trace": frame([write(page)]), "logical_unit": unit, "delay": f"{index}ms"}
        for index, (unit, page) in enumerate([(0, 1023), (1, 0), (1, 1023), (2, 0)])
    ]
    result = run_flows(flows, "empty", ON, **device(2, **keys), **units)
    assert latencies(result) == [first, SLC_PROGRAM, SLC_PROGRAM, first]


def test_the_buffer_s_wear_outlasts_a_power_cut(tmp_path):
    """Each of three bursts fills both blocks, and the cut comes after the last flush."""
    flow = {"pattern": "sequential", "period": "1s", "period_requests": 32, "requests": 1000}
    keys, state = (
        device(2, endurance=10) | {"recovery.method": "scan", "nand.paired_pages": "together"},
        tmp_path / "mounted.zip",
    )
    kilnsim.run(
        "ideal", {"precondition": "empty", "flow": [flow]}, ON, keys, power_cut="2.5s", save_state=state
    )
    after = kilnsim.run("ideal", {"flow": [{"read_fraction": 1, "requests": 1}]}, ON, keys, load_state=state)
    assert (after["schemes.writebooster.life_used"], size_in_blocks(after)) == (pytest.approx(0.3), 2)


def test_a_size_of_nothing_is_no_buffer():
    def figures(schemes, keys):
        result = simulate("steady", device=keys, schemes=schemes, requests=2000)
        return result["latency"], result["write_amplification"]

    assert figures(ON, device(0)) == figures(
        [], {key: TLC[key] for key in list(TLC)[:4]} | {"idle.policy": "timeout"}
    )


def test_a_buffer_that_is_switched_off_keeps_its_blocks():
    result = boosted(write(0), enabled=False)
    assert (latencies(result), size_in_blocks(result), result["schemes.writebooster.write_share"]) == (
        [PROGRAM],
        2,
        0,
    )


@pytest.mark.parametrize(("schemes", "blocks"), [([], 1), (["dac"], 2)])
def test_a_flush_takes_data_to_its_own_stream(schemes, blocks):
    """DAC puts new pages in its coldest stream, and those that are written again in the next."""
    requests = one_by_one([*range(8), *range(4)])
    result = replay(*requests, precondition="empty", schemes=[*ON, *schemes], **device(2))
    assert (result["migration.units_moved"], result["ftl.native_blocks"]) == (8, blocks)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"flush": "hibernation"}, "set power.sleep_after"),
        ({"blocks": 80, "user_space": "reduce"}, "writebooster.size leaves the host no room"),
        ({"type": "dedicated", "logical_unit": 1}, "writebooster.logical_unit is 1"),
    ],
)
def test_what_cannot_work_is_refused(keys, message):
    with pytest.raises(kilnsim.InputError, match=message):
        boosted(write(0), **keys)


def test_a_device_too_full_for_a_buffer_is_warned_of():
    with pytest.warns(kilnsim.KilnsimWarning, match="too full to lend"):
        kilnsim.run("phone-ufs4", {"flow": [{"requests": 10}]})


@pytest.mark.parametrize("pace", [0.25, 1])
def test_an_overrun_buffer_is_flushed_in_step_with_the_host(pace):
    """Its 320 pages each cost a read, a program and a sixteenth of an erase, and then the host has the die alone."""
    flow = {"pattern": "sequential", "requests": 2000}
    result = run_flows([flow], "empty", ON, **device(20, busy_flush=pace))
    ends = result.requests["completed_ns"].sort()
    flushed_at = 320 + round(320 / pace)
    flush = 10 * US + PROGRAM + 1500 * US / SLC_BLOCK
    assert ends[319] == 320 * SLC_PROGRAM
    assert ends[flushed_at] - ends[320] == pytest.approx(320 / pace * PROGRAM + 320 * flush, rel=0.02)
    assert ends[1999] - ends[1799] == 200 * PROGRAM
    assert result["schemes.writebooster.buffered_bytes"] == 320 * PAGE


@pytest.mark.parametrize(("pause", "last_takes"), [(50 * MS, PROGRAM), (S, SLC_PROGRAM)])
def test_it_takes_writes_again_after_idle_time(pause, last_takes):
    result = boosted(*one_by_one(range(100)), write(100, 100 * MS + pause), busy_flush=1)
    assert latencies(result)[-1] == last_takes
