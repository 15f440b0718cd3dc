"""NFTL and BAST against sums by hand. On `ideal` a copy takes 225 us, an erase 1,500 and a program 200."""

import pytest
from replaying import PAGE, US, latencies, read, replay, simulate, write

import kilnsim

MS = 1000 * US
BLOCK = 64
FULL_MERGE = (64 * 225 + 2 * 1500) * US
PROGRAM = 200 * US


def on_bast(*requests, logs=1, **groups):
    return replay(*requests, schemes=["bast"], bast={"log_blocks": logs}, **groups)


def merges(result):
    return [result[f"schemes.bast.{kind}_merges"] for kind in ("switch", "partial", "full")]


@pytest.mark.parametrize(
    ("first", "copies", "erases", "kinds"),
    [
        (write(0, pages=BLOCK), 0, 1, [1, 0, 0]),
        (write(0, pages=10), 54, 1, [0, 1, 0]),
        (write(5), 64, 2, [0, 0, 1]),
    ],
)
def test_each_kind_of_merge_costs_its_copies_and_erases(first, copies, erases, kinds):
    result = on_bast(first, write(BLOCK + 5, 100 * MS))
    extra_phase = (copies * 225 + erases * 1500) * US
    assert latencies(result)[1] == extra_phase + PROGRAM
    assert result.requests.sort("number")["cleaning_ns"][1] == extra_phase
    assert merges(result) == kinds
    assert (result["cleaning.units_moved"], result["nand.erases"]) == (copies, erases)


def test_a_switch_merge_takes_the_erase_latency():
    result = on_bast(write(0, pages=BLOCK), write(BLOCK + 5, 100 * MS), nand={"erase_latency": "7ms"})
    assert latencies(result)[1] == 7 * MS + PROGRAM


@pytest.mark.parametrize("scheme", ["bast", "nftl"])
def test_a_full_log_block_is_merged_by_the_next_update(scheme):
    result = replay(
        *(write(5, step * MS) for step in range(BLOCK + 1)), read(0, 200 * MS, BLOCK), schemes=[scheme]
    )
    assert latencies(result)[:-1] == [PROGRAM] * BLOCK + [FULL_MERGE + PROGRAM]


def test_the_least_recently_written_log_block_is_merged():
    updates = [write(0, 0, 10), write(BLOCK + 5, 10 * MS), write(10, 20 * MS), write(2 * BLOCK + 5, 30 * MS)]
    assert merges(on_bast(*updates, logs=2)) == [0, 0, 1]


def test_a_read_waits_for_a_merge_that_has_begun():
    result = on_bast(write(5), write(BLOCK + 5, 100 * MS), read(500, 101 * MS))
    assert latencies(result)[2] == FULL_MERGE - MS + 25 * US


def test_merges_on_several_dies_overlap():
    updates = write(20, pages=4), write(4 * BLOCK + 20, 100 * MS, pages=4)
    result = on_bast(*updates, nand={"channels": 2, "dies_per_channel": 2})
    assert latencies(result) == [PROGRAM, FULL_MERGE + PROGRAM]
    assert merges(result) == [0, 0, 4]


def test_a_chain_at_the_same_offset_takes_a_block_for_each_update_of_a_page():
    updates = [write(5, step * MS) for step in range(3)] + [write(6, 10 * MS), write(5, 20 * MS)]
    result = replay(*updates, schemes=["nftl"], nftl={"replacement": "same-offset", "max_replacements": 3})
    assert latencies(result) == [PROGRAM] * 4 + [(64 * 225 + 4 * 1500) * US + PROGRAM]


@pytest.mark.parametrize(("scheme", "logs"), [("nftl", 0), ("bast", 1)])
def test_a_first_write_goes_to_the_data_block_where_the_program_order_allows(scheme, logs):
    result = replay(write(0), write(9, MS), read(0, 2 * MS, 10), schemes=[scheme], precondition="empty")
    assert result[f"schemes.{scheme}.log_blocks_in_use"] == logs


@pytest.mark.parametrize(("order", "padded"), [("any", 0), ("consecutive", 40)])
def test_discarded_pages_are_not_copied(order, padded):
    discards = (1 * MS, "discard", 10 * PAGE, 40 * PAGE), (2 * MS, "discard", 60 * PAGE, 4 * PAGE)
    result = on_bast(
        write(5), *discards, write(BLOCK + 5, 9 * MS), read(0, 99 * MS, BLOCK), nand={"program_order": order}
    )
    assert result["cleaning.units_moved"] == 20
    assert result["nand.bytes_programmed_by_cause.padding"] == padded * PAGE


def test_a_wholly_discarded_block_costs_only_its_erases():
    result = on_bast(write(5), (MS, "discard", 0, BLOCK * PAGE), write(BLOCK + 5, 9 * MS))
    assert latencies(result)[2] == 2 * 1500 * US + PROGRAM


def test_a_unit_smaller_than_the_page_takes_its_neighbours_along():
    result = on_bast((0, "write", 1024, 1024), read(0, MS), ftl={"mapping_unit": "1KiB"})
    assert latencies(result)[0] == 25 * US + PROGRAM
    assert result["write_amplification_by_cause.read_modify_write"] == 3


@pytest.mark.parametrize("scheme", ["bast", "nftl"])
def test_random_writes_in_the_steady_state_merge_whenever_they_miss_a_log_block(scheme):
    result = simulate("steady", untimed=True, schemes=[scheme], requests=5000)
    data_blocks, log_blocks = 922, 1024 - 922 - 1
    assert result["write_amplification"] == pytest.approx(1 + 64 * (1 - log_blocks / data_blocks), rel=0.02)


@pytest.mark.parametrize("writes_a_block", [8, 16, 64])
def test_logs_that_every_block_has_are_merged_evenly_from_the_start(writes_a_block):
    """One write in 64 fills its log, and costs a merge of 64 copies."""
    flow = {"read_fraction": 0, "size": "4KiB", "span": "512MiB", "requests": writes_a_block * 2048}
    keys = {"nand.blocks_per_plane": 8192, "ftl.spare": 0.5}
    result = kilnsim.run(
        "ideal", {"flow": [flow]}, ["bast"], keys, precondition="steady", fill=0.5, untimed=True
    )
    assert result["write_amplification"] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize(("scheme", "by_hand"), [("bast", 1), ("nftl", 2)])
def test_sequential_writes_switch_under_bast_and_copy_under_nftl(scheme, by_hand):
    result = simulate(
        warmup=20_000, untimed=True, schemes=[scheme], pattern="sequential", span="16MiB", requests=6400
    )
    assert result["write_amplification"] == by_hand


@pytest.mark.parametrize(
    ("scheme", "keys", "message"),
    [
        ("bast", {"bast.log_blocks": 102}, "Raise ftl.spare to 0.102"),
        ("nftl", {"ftl.spare": 0.001}, "Raise ftl.spare to 0.003"),
        (
            "nftl",
            {"ftl.cleaning": "fifo"},
            'ftl.cleaning does nothing unless ftl.mapping = "dftl or page or zoned"',
        ),
        ("nftl", {"nftl.replacement": "same-offset", "nand.program_order": "consecutive"}, "any order"),
    ],
)
def test_what_cannot_work_is_refused(scheme, keys, message):
    with pytest.raises(kilnsim.InputError, match=message):
        simulate(device=keys, schemes=[scheme], requests=1)
