"""`precondition = "used"`: partly full, with cold extents in order and a scattered hot part."""

import pytest

import kilnsim

SMALL = {
    "nand.channels": 2,
    "nand.planes_per_die": 2,
    "nand.blocks_per_plane": 256,
    "nand.pages_per_block": 96,
}
MIB = 1 << 20


def read_in_order(offset, span, keys=None, **start):
    flow = {
        "pattern": "sequential",
        "read_fraction": 1,
        "size": "64KiB",
        "offset": f"{offset}B",
        "span": f"{span}B",
    }
    workload = {"precondition": "used", **start, "flow": [flow | {"requests": span // 65536}]}
    return kilnsim.run("phone-ufs", workload, (), SMALL | (keys or {}), verify=True)


def pages_for_each_unit(result):
    return result["nand.reads_by_cause.host"] / (result["host.bytes_read"] / 4096)


def test_a_hot_mebibyte_is_scattered_and_the_next_four_are_in_order():
    assert pages_for_each_unit(read_in_order(5 * MIB, MIB)) == pytest.approx(1, abs=0.01)
    assert pages_for_each_unit(read_in_order(6 * MIB, 4 * MIB)) == pytest.approx(1 / 4, abs=0.07)


@pytest.mark.parametrize("allocation", ["dynamic", "static", "superblock"])
@pytest.mark.parametrize("hot_share", [0.05, 0.2, 0.6, 1])
def test_the_hot_share_sets_how_many_pages_a_long_read_needs(hot_share, allocation):
    result = read_in_order(0, 320 * MIB, {"ftl.allocation": allocation}, hot_share=hot_share)
    assert pages_for_each_unit(result) == pytest.approx(hot_share + (1 - hot_share) / 4, abs=0.06)


def test_only_the_filled_part_is_written_and_the_rest_is_still_read_from_flash():
    capacity = read_in_order(0, MIB)["capacity_bytes"]
    last_written = int(0.32 * capacity) // MIB * MIB - MIB
    as_zeros = {"ftl.unwritten_reads": "zeros"}
    assert read_in_order(last_written, MIB, as_zeros)["nand.reads"] >= 64
    assert read_in_order(last_written + 2 * MIB, MIB, as_zeros)["nand.reads"] == 0
    assert read_in_order(last_written + 2 * MIB, MIB)["nand.reads"] == 64


@pytest.mark.parametrize("fill", [0.32, 0.9])
def test_it_is_in_steady_state_under_writes_to_its_hot_part(fill):
    def run(requests, warmup):
        # One long hot run, which is the first fifth of the data.
        extent = int(0.8 * fill * 8 * 256 * 96 * 16384 * 0.93)
        flow = {"span": f"{extent // 4 // 4096 * 4096}B", "requests": requests}
        workload = {"precondition": "used", "fill": fill, "cold_extent": f"{extent}B", "flow": [flow]}
        return kilnsim.run("phone-ufs", workload, (), SMALL, warmup_requests=warmup, untimed=True)

    short, long = run(10_000, 0), run(300_000, 1_000_000)
    assert short["write_amplification"] == pytest.approx(long["write_amplification"], rel=0.1)
    assert short["nand.erases"] * 384 == pytest.approx(10_000 * short["write_amplification"], rel=0.25)
    assert short["lifetime.host_bytes_left"] is not None


def test_it_can_be_saved(tmp_path):
    kilnsim.age("phone-ufs", tmp_path / "used.zip", (), SMALL, precondition="used", hot_share=0.1)
    flows = {"flow": [{"read_fraction": 0.5, "requests": 2000}]}
    loaded = kilnsim.run("phone-ufs", flows, (), SMALL, load_state=tmp_path / "used.zip")
    aged = kilnsim.run("phone-ufs", {"precondition": "used", "hot_share": 0.1, **flows}, (), SMALL)
    assert loaded.to_dict() | (start := {"workload": None, "record": None}) == aged.to_dict() | start


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (
            {"precondition": "steady", "hot_share": 0.1},
            'hot_share does nothing while precondition = "steady"',
        ),
        ({"precondition": "used", "hot_share": 0}, "give a share above 0"),
        ({"precondition": "used", "cold_extent": "4KiB"}, "shorter than a mapping unit"),
        ({"precondition": "used", "cold_extent": "long"}, "cold_extent"),
    ],
)
def test_bad_values_are_refused(start, message):
    with pytest.raises(kilnsim.InputError, match=message):
        kilnsim.run("phone-ufs", {**start, "flow": [{"requests": 1}]}, (), SMALL)
