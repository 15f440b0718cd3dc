"""Flash timing against sums by hand, to the nanosecond. On `ideal`: read 25 us, program 200 us, erase 1.5 ms."""

import pytest
from replaying import PAGE, US, frame, latencies, read, replay, run_flows, simulate, write

import kilnsim

BUS = {"channel_bandwidth": "409.6MB/s"}  # 10 us a page


def test_single_operations():
    assert latencies(replay(read(0), write(0, 1000 * US))) == [25 * US, 200 * US]


def test_one_die_serves_one_operation_at_a_time():
    assert latencies(replay(read(0), read(1), read(2))) == [25 * US, 50 * US, 75 * US]


def test_command_and_data_phases_are_counted_in_cycles_and_rounded_once():
    nand = {
        "channel_bandwidth": "333MB/s",
        "channel_width": 3,
        "command_cycle": "25ns",
        "read_setup": "100ns",
        "program_setup": "200ns",
    }
    data = round(1366 * 3 / 0.333)  # 4,096 bytes need 1,366 cycles of three
    assert latencies(replay(read(0), write(0, 1000 * US), nand=nand)) == [
        275 + 25_000 + data,
        375 + data + 200_000,
    ]


def test_a_read_moves_whole_codewords():
    result = replay((0, "read", 0, 600), nand=BUS, ecc={"codeword": "1KiB"})
    assert latencies(result) == [27_500]


@pytest.mark.parametrize(
    "nand", [{"dies_per_channel": 4}, {"channels": 4}, {"channels": 2, "dies_per_channel": 2}]
)
def test_dies_overlap(nand):
    assert latencies(replay(read(0, pages=4), write(0, 1000 * US, pages=4), nand=nand)) == [25 * US, 200 * US]


def test_dies_take_turns_on_their_channel():
    result = replay(*map(read, range(4)), nand={"dies_per_channel": 4, **BUS})
    assert sorted(latencies(result)) == [35 * US, 45 * US, 55 * US, 65 * US]


def test_a_saturated_channel_is_never_idle_after_the_first_sense():
    device = {"nand": {"dies_per_channel": 8, **BUS}}
    result = simulate(device=device, pattern="sequential", read_fraction=1, queue_depth=16, requests=800)
    assert result["simulated_s"] == pytest.approx((25 + 800 * 10) * 1e-6, abs=1e-12)
    assert result["nand.channel_utilisation"] == pytest.approx(8000 / 8025)


@pytest.mark.parametrize(
    ("cell", "reads", "programs"),
    [("mlc", [20, 50], [300, 900]), ("tlc", [20, 50, 30], [1, 2, 3]), ("qlc", [9, 8, 7, 6], [4, 3, 2, 1])],
)
def test_page_types_have_their_own_latencies(cell, reads, programs):
    nand = {
        "cell": cell,
        "read_latency": [f"{t}us" for t in reads],
        "program_latency": [f"{t}us" for t in programs],
    }
    count = len(reads)
    requests = [
        (write if step < count else read)(step % count, step * 1000 * US) for step in range(2 * count)
    ]
    assert latencies(replay(*requests, precondition="empty", nand=nand)) == [t * US for t in programs + reads]


def test_page_types_can_follow_any_order():
    nand = {
        "cell": "mlc",
        "read_latency": ["1us", "2us"],
        "leading_page_types": [0, 0],
        "page_types": [1, 1, 0],
    }
    result = replay(*(read(page, page * 10 * US) for page in range(6)), nand=nand)
    assert latencies(result) == [1000, 1000, 2000, 2000, 1000, 2000]


def test_a_multi_page_program_moves_and_programs_all_its_pages():
    nand = {"cell": "mlc", "pages_per_program": 2, "program_latency": ["100us", "300us"], **BUS}
    result = replay(write(0, pages=2), write(9, 1000 * US), nand=nand)
    assert latencies(result) == [420 * US, 420 * US]
    assert (result["nand.programs"], result["nand.bytes_programmed_by_cause.padding"]) == (4, PAGE)


@pytest.mark.parametrize(
    ("mode", "second_page", "expected"),
    [("same-page", 1, [35, 45]), ("same-page", 3, [35, 70]), ("any-page", 3, [35, 45]), ("off", 1, [35, 70])],
)
def test_multi_plane_reads_share_one_sense(mode, second_page, expected):
    result = replay(read(0), read(second_page), nand={"planes_per_die": 2, "multi_plane": mode, **BUS})
    assert latencies(result) == [t * US for t in expected]


def test_a_multi_plane_program_loads_each_plane_and_programs_once():
    result = replay(write(0, pages=4), precondition="empty", nand={"planes_per_die": 4, **BUS})
    assert latencies(result) == [240 * US]
    assert result["nand.commands.multi_plane_program"] == 1


@pytest.mark.parametrize(("reorder", "expected"), [(False, [200, 400, 600]), (True, [200, 400, 200])])
def test_a_program_may_pass_an_earlier_one_to_join_another_plane_s(reorder, expected):
    """The first plane is a page ahead, so its next page pairs with the second of the other's two."""
    requests = write(0), *(write(page, 1000 * US) for page in (2, 1, 3))
    nand = {"planes_per_die": 2, "reorder_programs": reorder}
    result = replay(*requests, precondition="empty", nand=nand, ftl={"allocation": "static"})
    assert latencies(result)[1:] == [t * US for t in expected]


@pytest.mark.parametrize(("interleaving", "expected"), [(True, [25, 25]), (False, [25, 50])])
def test_the_dies_of_a_chip_work_at_once_or_take_turns(interleaving, expected):
    nand = {"dies_per_channel": 2, "dies_per_chip": 2, "die_interleaving": interleaving}
    assert latencies(replay(read(0), read(1), nand=nand)) == [t * US for t in expected]


@pytest.mark.parametrize(("priority", "expected"), [(True, [200, 425, 215]), (False, [200, 400, 415])])
def test_read_priority(priority, expected):
    result = replay(write(0), write(1), read(9, 10 * US), nand={"read_priority": priority})
    assert latencies(result) == [t * US for t in expected]


def test_the_overtake_limit_lets_a_program_through():
    requests = read(5), write(0, 1), *(read(page, 2) for page in range(6, 16))
    assert latencies(replay(*requests, nand={"overtake_limit": 3}))[1] == (25 + 3 * 25 + 200) * US - 1
    assert latencies(replay(*requests, nand={"overtake_limit": 0}))[1] == (25 + 10 * 25 + 200) * US - 1


SUSPENDS = {"suspend_programs": True, "program_suspend_time": "10us", "program_resume_time": "3us"}


def test_a_read_suspends_a_program():
    result = replay(write(0), read(9, 50 * US), nand=SUSPENDS)
    assert latencies(result) == [(200 + 10 + 25 + 3) * US, (10 + 25) * US]
    assert result["nand.program_suspensions"] == 1


def test_suspension_waits_for_the_programs_data_phase():
    assert latencies(replay(write(0), read(9, 4 * US), nand=SUSPENDS | BUS))[1] == (6 + 10 + 35) * US


@pytest.mark.parametrize(
    ("threshold", "left", "expected"), [(0, 10, 35), (0, 11, 35), (40, 40, 65), (40, 41, 35)]
)
def test_a_program_that_is_nearly_done_is_left_to_finish(threshold, left, expected):
    result = replay(
        write(0), read(9, (200 - left) * US), nand=SUSPENDS | {"program_suspend_threshold": f"{threshold}us"}
    )
    assert latencies(result)[1] == expected * US
    assert result["nand.program_suspensions"] == (left > max(10, threshold))


@pytest.mark.parametrize(
    ("arrives", "program", "waits"), [(50, 238, 30 + 10), (80, 238, 80 + 10), (170, 200, 30)]
)
def test_a_program_finishes_its_pulse_before_it_is_suspended(arrives, program, waits):
    result = replay(write(0), read(9, arrives * US), nand=SUSPENDS | {"program_pulse": "80us"})
    assert latencies(result) == [program * US, (waits + 25) * US]


def test_a_read_that_a_suspension_leaves_over_waits_for_one_more_pulse():
    nand = SUSPENDS | {"program_pulse": "80us", "reads_in_suspension": 1}
    result = replay(write(0), read(8, 50 * US), read(9, 50 * US), nand=nand)
    assert latencies(result) == [(200 + 2 * 38) * US, 65 * US, (65 + 3 + 80 + 35) * US]


@pytest.mark.parametrize(
    ("when_saturated", "writes", "waits"), [(True, 3, 10), (False, 1, 10), (False, 3, 200 - 50)]
)
def test_suspension_can_stop_while_writes_wait_for_room(when_saturated, writes, waits):
    nand = SUSPENDS | {"suspend_when_saturated": when_saturated, "queued_programs": 1}
    result = replay(*map(write, range(writes)), read(9, 50 * US), nand=nand)
    assert latencies(result)[-1] == (waits + 25) * US


def test_suspensions_are_capped():
    result = replay(write(0), read(8, 50 * US), read(9, 100 * US), nand=SUSPENDS | {"max_suspensions": 1})
    assert latencies(result) == [238 * US, 35 * US, (238 - 100 + 25) * US]


# 12 blocks of 4 pages, 6 of them the host's. The 13th write leaves two blocks free, and block 0 all stale.
TINY = {
    "nand": {"blocks_per_plane": 12, "pages_per_block": 4},
    "ftl": {"spare": 0.5, "cleaning_trigger": "blocks"},
}
ERASE_BEGINS = 12 * 1000 * US + 200 * US


def during_an_erase(**nand):
    writes = [write(page, page * 1000 * US) for page in range(13)]
    return replay(*writes, read(20, ERASE_BEGINS + 100 * US), nand=TINY["nand"] | nand, ftl=TINY["ftl"])


def test_a_read_waits_for_an_erase_and_blames_cleaning():
    result = during_an_erase(command_cycle="10ns", erase_setup="7ns")
    assert result["nand.erases"] == 1
    assert latencies(result)[-1] == 70 + 57 + 1400 * US + 70 + 25 * US
    assert result["breakdown.read.cleaning_us"] == pytest.approx(1400.127)


def test_a_read_suspends_an_erase():
    result = during_an_erase(suspend_erases=True, erase_suspend_time="40us", erase_resume_time="5us")
    assert latencies(result)[-1] == 65 * US
    assert result["drain_s"] == pytest.approx(1405e-6)


def test_an_erase_finishes_its_pulse_too():
    result = during_an_erase(suspend_erases=True, erase_suspend_time="40us", erase_pulse="400us")
    assert latencies(result)[-1] == (300 + 40 + 25) * US


def test_an_erase_that_is_nearly_done_is_left_to_finish():
    result = during_an_erase(suspend_erases=True, erase_suspend_threshold="1400us")
    assert latencies(result)[-1] == 1425 * US


@pytest.mark.parametrize("ftl", [{}, {"mapping_unit": "1KiB"}])
def test_padding_can_stay_off_the_channel(ftl):
    half = (0, "write", 0, PAGE // 2)
    result = replay(half, precondition="empty", nand=BUS | {"transfer_padding": False}, ftl=ftl)
    assert latencies(result) == [205 * US]
    assert (result["nand.channel_bytes"], result["write_amplification"]) == (PAGE // 2, 2)


@pytest.mark.parametrize(
    ("arbitration", "third_sense_starts"), [("command-first", 35), ("fifo", 45), ("data-first", 45)]
)
def test_arbitration_between_waiting_data_and_a_new_command(arbitration, third_sense_starts):
    result = replay(
        read(0), read(1), read(2, 30 * US), nand={"dies_per_channel": 3, "arbitration": arbitration, **BUS}
    )
    assert latencies(result)[2] == (third_sense_starts + 35 - 30) * US


@pytest.mark.parametrize(
    ("arbitration", "expected"), [("fifo", 50), ("command-first", 50), ("data-first", 40)]
)
def test_arbitration_between_read_data_and_an_earlier_program(arbitration, expected):
    # The channel is busy from 25 to 35 us. A program asks for it at 26 us, and the second read at 30 us.
    nand = {"dies_per_channel": 3, "arbitration": arbitration, **BUS}
    result = replay(read(0), read(1, 5 * US), write(2, 26 * US), nand=nand, ftl={"allocation": "static"})
    assert latencies(result)[1] == expected * US


def test_priority_classes_share_a_die_four_to_two_to_one_behind_urgent():
    classes = ["low", "medium", "high", "urgent"]
    flows = [{"read_fraction": 1, "queue_depth": 100, "requests": 100, "priority": name} for name in classes]
    order = run_flows(flows, nand={"overtake_limit": 0}).requests["flow"]
    assert order[:100].to_list() == [3] * 100
    assert [order[100:170].eq(flow).sum() for flow in range(3)] == [10, 20, 40]


def test_an_urgent_program_lends_its_priority_to_those_before_it_in_its_block():
    # Page order puts the low write before the urgent one. Both must pass the medium reads that wait with them.
    flows = [
        {"trace": frame([read(page) for page in range(8)])},
        {"trace": frame([write(20)]), "priority": "low"},
        {"trace": frame([write(21)]), "priority": "urgent"},
    ]
    assert latencies(run_flows(flows, nand={"read_priority": False}))[-1] == 400 * US


def test_a_program_in_two_passes_sends_its_data_twice_and_lets_a_read_in_between():
    nand = {"first_pass": 0.25, "channel_bandwidth": "409.6MB/s"}
    alone = replay(write(0), nand=nand)
    assert latencies(alone) == [(10 + 50 + 10 + 150) * US]
    assert (alone["nand.programs"], alone["nand.channel_bytes"]) == (1, 2 * 4096)
    assert latencies(replay(write(0), read(1, US), nand=nand)) == [(220 + 35) * US, (59 + 35) * US]


@pytest.mark.parametrize(("at", "interrupted"), [("70us", 1), ("300us", 0)])
def test_a_power_cut_between_the_passes_destroys_the_program(at, interrupted):
    flow = {"trace": frame([write(0), read(1, US)])}
    result = kilnsim.run(
        "ideal", {"power_cut": at, "flow": [flow]}, overrides={"nand.first_pass": 0.25}, verify=True
    )
    assert result["power_loss.interrupted_programs"] == interrupted
