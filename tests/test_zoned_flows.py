"""Flows that run straight on a zoned device."""

import polars as pl
import pytest

import kilnsim
from kilnsim.errors import InputError

KIB = 1024
ZONE = 256 * KIB  # one block of `ideal`
SMALL = {"nand.blocks_per_plane": 48, "nand.dies_per_channel": 1}


def run(*flows, keys=None, start="full", **options):
    flows = [{"pattern": "sequential", "size": "64KiB", "queue_depth": 4, **flow} for flow in flows]
    workload = {"precondition": start, "flow": flows}
    result = kilnsim.run("ideal", workload, ["zns"], SMALL | (keys or {}), verify=True, **options)
    assert result["host.failed"] == 0
    assert "host_layer" not in result["zones"]
    return result


@pytest.mark.parametrize("untimed", [False, True])
def test_a_sequential_flow_resets_each_zone_before_it_writes_it_again(untimed):
    result = run({"requests": 400}, untimed=untimed)
    assert result["host.writes"] == 400
    assert result["host.zone_operations"] == result["zones.reset.count"] == 100
    assert result["write_amplification"] == 1
    empty = run({"requests": 400, "zones": 10}, start="empty", untimed=untimed)
    assert empty["zones.reset.count"] == 90


def test_resets_do_not_count_in_the_rate():
    result = run({"requests": 400})
    assert result["host.iops"] == pytest.approx(400 / result["total_time_s"])
    assert result["latency.all.mean_us"] == result["latency.write.mean_us"]


def test_a_start_that_cannot_age_the_zones_is_named():
    with pytest.warns(kilnsim.KilnsimWarning, match="zones do not age"):
        run({"requests": 4}, start="steady")


def test_a_closed_loop_drains_for_a_reset_and_waits_for_it():
    log = run({"requests": 40}, log_requests=True).requests
    resets, writes = log.filter(zone_action="reset"), log.filter(op="write")
    assert resets["op"].to_list() == ["zone"] * 10
    for start, end in resets.select("arrival_ns", "completed_ns").rows():
        assert writes.filter(pl.col("arrival_ns") < end, pl.col("completed_ns") > start).is_empty()


def test_an_open_loop_waits_behind_the_reset():
    flow = {"pattern": "sequential", "size": "64KiB", "rate": 50, "arrivals": "even", "requests": 8}
    result = kilnsim.run("ideal", {"flow": [flow]}, ["zns"], SMALL)
    assert result["latency.write.max_us"] >= result["zones.reset.mean_us"] + 16 * 200


@pytest.mark.parametrize("size", [512, 12 * KIB, 100 * KIB, 600 * KIB, 2 * ZONE, 3 * ZONE])
@pytest.mark.parametrize("append", [False, True])
def test_a_write_across_a_zones_end_is_one_request(size, append):
    count = 7 * ZONE // size
    result = run({"size": f"{size}B", "requests": count, "zones": 3, "append": append})
    assert (result["host.writes"], result["host.bytes_written"]) == (count, count * size)
    assert result["zones.reset.count"] == -(-count * size // ZONE)


def test_a_span_shrinks_to_its_whole_zones():
    log = run({"offset": "100KiB", "span": "1MiB", "passes": 2}, log_requests=True).requests
    assert log.filter(op="write")["offset"].sort().to_list() == sorted([*range(ZONE, 4 * ZONE, 64 * KIB)] * 2)


def test_reads_of_a_mix_find_data():
    result = run({"requests": 600, "read_fraction": 0.5, "zones": 4, "queue_depth": 1})
    assert result["nand.reads_by_cause.host"] == 16 * result["host.reads"]


def test_two_logs_of_unlike_speed_are_not_copied():
    result = run(
        {"span": "50%", "requests": 900, "size": "4KiB", "queue_depth": 1},
        {"offset": "50%", "requests": 9000, "size": "4KiB", "queue_depth": 10},
        warmup_requests=77,
    )
    assert result["write_amplification"] == 1


def test_appenders_share_zones():
    result = run(*[{"append": True, "requests": 100, "zones": 5}] * 3)
    assert result["zones.append.count"] == 300
    assert result["zones.reset.count"] == 75


def test_a_pattern_may_draw_the_zones():
    result = run({"pattern": "random", "open_zones": 3, "size": "20KiB", "requests": 900})
    assert result["zones.most_active"] == 3
    assert result["write_amplification"] == 1


def test_zones_that_others_left_active_are_finished(tmp_path):
    limits = {"zns.max_active": 2, "zns.max_open": 2}
    first = [{"first_zone": zone, "zones": 2, "requests": 1} for zone in (0, 2)]
    run(*first, keys=limits, save_state=tmp_path / "saved.zip")
    later = {"pattern": "sequential", "size": "64KiB", "first_zone": 6, "requests": 9}
    result = kilnsim.run(
        "ideal", {"flow": [later]}, ["zns"], SMALL | limits, load_state=tmp_path / "saved.zip", verify=True
    )
    assert (result["host.failed"], result["zones.finish.count"]) == (0, 1)


def test_a_flow_that_follows_another_may_write_its_zones():
    assert run({"requests": 6}, {"requests": 6, "after": [0]})["zones.reset.count"] == 3


def test_a_lifetime_run_goes_round_the_zones():
    result = run({"requests": 50}, keys={"nand.endurance": 5}, until="retired-block")
    assert result["lifetime.reached"]


@pytest.mark.parametrize(
    ("flows", "message"),
    [
        ([{}, {}], "flows 0 and 1 both write zone 0"),
        ([{"interleave": 15}], "15 zones at a time, and zns.max_active is 14"),
        ([{"pattern": "random"}], "writes out of order"),
        ([{"discard_fraction": 0.1}], "it discards"),
        ([{"span": "128KiB"}], "must hold a whole zone of 256"),
    ],
)
def test_what_cannot_keep_the_rules_is_refused_by_name(flows, message):
    with pytest.raises(InputError, match=message):
        run(*[{"requests": 10, **flow} for flow in flows], keys={"zns.host_layer": "none"})


def fio(tmp_path, options, schemes=("zns",)):
    (path := tmp_path / "job.fio").write_text(
        "[job]\nfilename=/dev/nvme0n2\nzonemode=zbd\ndirect=1\n" + options
    )
    return kilnsim.run("ideal", path, schemes, SMALL, verify=True, log_requests=True)


def test_a_fio_job_in_zoned_mode(tmp_path):
    result = fio(tmp_path, "rw=write\nbs=64k\nnumjobs=2\noffset=1z\noffset_increment=4z\nsize=2z\nio_size=3z")
    resets = result.requests.filter(op="zone")["offset"] // ZONE
    assert sorted(resets) == [1, 1, 2, 5, 5, 6]
    assert result["host.bytes_written"] == 6 * ZONE
    drawn = fio(tmp_path, "rw=randwrite\nbs=16k\nmax_open_zones=3\nnumber_ios=200")
    assert (drawn["zones.most_active"], drawn["write_amplification"]) == (3, 1)


@pytest.mark.parametrize(
    ("options", "schemes", "message"),
    [
        ("rw=write", [], "add --with zns"),
        ("rw=write\nnumjobs=2", ["zns"], "both write zone 0"),
        ("rw=randwrite", ["zns"], "job_max_open_zones"),
    ],
)
def test_a_zoned_fio_job_never_goes_through_the_host_layer(tmp_path, options, schemes, message):
    with pytest.raises(InputError, match=message):
        fio(tmp_path, options, schemes)
