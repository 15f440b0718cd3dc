"""A backlog of writes, the slow path of long reads, and interrupt coalescing. On `ideal`: read 25 us, program 200 us."""

import pytest
from replaying import US, latencies, read, replay, write

import kilnsim


@pytest.mark.parametrize(
    ("backlog", "waits"), [("0B", 0), ("20KiB", 0), ("16KiB", 200), ("8KiB", 600), ("1B", 800)]
)
def test_a_read_waits_behind_the_writes_beyond_the_backlog(backlog, waits):
    result = replay(*map(write, range(4)), read(9), firmware={"write_backlog": backlog})
    assert latencies(result)[-1] == (waits + 25) * US
    assert result["breakdown.read.queue_us"] == waits


def mean_read_beside(writers, device, schemes=(), seconds=0.2):
    flows = [flow | {"duration": f"{seconds}s"} for flow in (*writers, {"read_fraction": 1})]
    result = kilnsim.run("ideal", {"flow": flows}, schemes, device)
    return result["latency.read.mean_us"], result["window.run_in_requests"]


def test_a_short_run_finds_the_backlog_built_up():
    """A read waits for the 100 writes of the queue, less the 19 that may be pending as it begins."""
    writer = {"queue_depth": 100, "iops_limit": 5500}
    mean, _ = mean_read_beside([writer], {"firmware.write_backlog": "80KiB"})
    assert mean == pytest.approx(81 * 200, rel=0.05)


@pytest.mark.parametrize("device", [{}, {"firmware.write_backlog": "1MiB"}])
def test_a_new_drive_has_no_run_in_where_no_backlog_can_hold_reads_up(device):
    assert mean_read_beside([{"queue_depth": 100, "iops_limit": 5500}], device)[1] == 0


SLOW_PATH = {"firmware": {"long_read": "8KiB", "long_read_delay": "40us"}, "nand": {"channels": 4}}


def test_long_reads_take_the_slow_path_unless_they_follow_the_last():
    requests = (
        read(9),
        read(0, 1000 * US, pages=2),
        read(2, 2000 * US, pages=2),
        write(20, 3000 * US, pages=2),
    )
    assert latencies(replay(*requests, **SLOW_PATH)) == [25 * US, 65 * US, 25 * US, 200 * US]


def test_the_slow_path_holds_up_no_other_request():
    assert latencies(replay(read(0, pages=2), read(6, pages=2), read(12), **SLOW_PATH)) == [
        65 * US,
        65 * US,
        25 * US,
    ]


@pytest.mark.parametrize(
    ("depth", "ends"), [(1, [25, 85, 85, 100]), (2, [25, 75, 75, 100]), (4, [25, 50, 75, 100])]
)
def test_a_busy_device_reports_completions_in_batches(depth, ends):
    result = replay(*map(read, range(4)), host={"interrupt_interval": "60us", "coalescing_depth": depth})
    assert latencies(result) == [end * US for end in ends]
