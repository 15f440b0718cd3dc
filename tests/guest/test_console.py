import pytest

from kilnsim.errors import RunError
from kilnsim.guest.console import AppTime, Console, DirectIo, GuestReport

LOG = (
    b"a boot loader's banner\r\n"
    b"@kilnsim stage running\r\n"
    b"[    1.500000] a kernel message\r\n"
    b"@kilnsim io read 100 114500 12000000\r\n"
    b"no newline@kilnsim app chat 10001 2500000000 500000000\r\n"
    b"@kilnsim total 3000000000 250000000\r\n"
    b"@kilnsim done\r\n"
)


def test_a_report_is_read_however_the_bytes_arrive():
    console = Console()
    for byte in LOG:
        assert not console.ended
        console.feed(bytes([byte]))
    assert console.report() == GuestReport(
        apps=[AppTime("chat", 10001, elapsed_s=2.5, busy_s=2.0)],
        elapsed_s=3.0,
        final_sync_s=0.25,
        direct_io=[DirectIo("read", 100, mean_us=114.5, elapsed_s=0.012)],
        output=["no newline"],
    )


def test_a_panic_ends_the_run():
    console = Console()
    console.feed(b"[    0.200000] Kernel panic - not syncing: System is deadlocked on memory\r\n")
    assert console.ended
    with pytest.raises(RunError, match=r"give it more memory \(stage: booting\)"):
        console.report()


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG.replace(b"@kilnsim done", b""), "stopped before the guest had finished"),
        (LOG.replace(b"a kernel message", b"@kilnsim error the capture lost requests"), "lost requests"),
        (LOG.replace(b"10001 25", b"10001 25[    2.000000] interrupted\r\n"), "garbled"),
        (LOG.replace(b"a kernel message", b"nvme nvme0: I/O 5 QID 1 timeout, completion polled"), "QID 1"),
        (LOG.replace(b"a kernel message", b"I/O error, dev nvme0n1, sector 8 op 0x1:(WRITE)"), "sector 8"),
        (b"insmod: no such file\n@kilnsim failed\n", "(?s)job failed.*insmod: no such file"),
    ],
)
def test_no_figures_come_from_a_run_that_went_wrong(log, message):
    console = Console()
    with pytest.raises(RunError, match=message):
        console.feed(log)
        console.report()
