"""The ways in which tools print block events."""

import re

import pytest
from traces.trace_samples import SAMPLES, THREE_REQUESTS, basics, read_all

from kilnsim.errors import InputError, KilnsimWarning
from kilnsim.traces.source import MAX_LINE_BYTES
from kilnsim.traces.trace import Trace

PLAIN = (
    "  my app-71  [002] d..1. 30.000010: block_rq_issue: 259,3 WS 4096 () 64 + 8 be,0,4 [my app]\n"
    "  <idle>-0   [000] d.h1. 30.000110: block_rq_complete: 259,3 WS () 64 + 8 be,0,4 [0]\n"
)


def keyed(number):
    return (
        f" my app-71 ( 71) [002] .... 30.000010: block_rq_issue: dev={number} sector=64 nr_sector=8 bytes=4096 "
        "rwbs=WS comm=my app cmd=\n"
        f" <idle>-0 (-----) [000] .... 30.000110: block_rq_complete: dev={number} sector=64 nr_sector=8 errors=0 "
        "rwbs=WS cmd=\n"
    )


def perf(context):
    return (
        f" my app {context} 30.000010: block:block_rq_issue: 259,3 WS 4096 () 64 + 8 0x2,0,4 [my app]\n"
        f" swapper {context} 30.000110: block:block_rq_complete: 259,3 WS () 64 + 8 0x2,0,4 [0]\n"
    )


VIEWER = "<!DOCTYPE html>\n<title>Android System Trace</title>\n<script>\nx = {block_rq_issue: 1};\n{}\n</script>\n"
SPELLINGS = {
    "plain": PLAIN,
    "perf": perf("71 [002]"),
    "perf with processes": perf("70/72 [002]"),
    "perf without CPUs": perf("71"),
    "perf with periods": perf("71 [002]").replace(" block:", "     1 block:"),
    "perf with stacks": perf("71 [002]").replace("]\n", "]\n\tffffffff8100 blk_mq_start+0x9 ([kernel])\n\n"),
    "keys, with the kernel's device number": keyed(259 << 20 | 3),
    "keys, with user space's": keyed(259 << 8 | 3),
    "keys, in another order": re.sub(r"(dev=\d+) (sector=64)", r"\2 \1", keyed(259 << 8 | 3)),
    "keys, in hexadecimal": keyed(hex(259 << 20 | 3)),
    "a page with a string": '<html>\n<script>\nvar linuxPerfData = "\\\n'
    + PLAIN.replace("\n", "\\n\\\n")[:-2]
    + '";\n</script>\n',
    "a page with a viewer": VIEWER.replace("{}", "// 1.0: block_rq_issue: as in this example")
    + f'<script class="trace-data" type="application/text">\n{PLAIN}</script>\nblock_rq_issue: no\n',
}


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_same_request(saved, tiny_chunks, spelling, ending):
    requests = read_all(saved(SPELLINGS[spelling].replace("\n", ending)))
    assert requests.select("op", "offset", "size", "device", "app", "complete_ns").rows() == [
        ("write", 32768, 4096, "259,3", "my app", 100_000)
    ]


def test_a_viewer_s_lines_may_be_of_any_length_and_are_counted_in_line_numbers(saved):
    page = VIEWER.replace("{}", "v" * (5 * MAX_LINE_BYTES)) + "# tracer: nop\n"
    assert read_all(saved(page + PLAIN)).height == 1
    with pytest.raises(InputError, match="line 9: sector is '6x'"):
        read_all(saved(page + PLAIN.replace("WS () 64", "WS () 6x")))
    with pytest.raises(InputError, match="line 8: longer than"):
        read_all(saved(page + "v" * (5 * MAX_LINE_BYTES) + "\n" + PLAIN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (keyed(2048).replace(" nr_sector=8 errors", " errors"), "line 2: sectors is missing"),
        (PLAIN[50:], "line 1: expected"),
        (keyed(2048)[60:], "line 1: expected"),
        (PLAIN.replace("block_rq_issue", "\x1b[31m\x1b[Kblock_rq_issue\x1b[m"), "line 1: expected"),
        (keyed("sda"), "line 1: dev is 'sda'"),
        (PLAIN.replace("30.000010", "30000010"), "line 1: the time is not in seconds"),
        (PLAIN.replace("30.000010", "9999999999.5"), "line 1: time is '9999999999.5'"),
        (PLAIN.replace(" 64 ", f" {2**51 + 1} "), "line 1: sector is"),
        (PLAIN.replace("WS", "a" + "é" * 40), "line 1: RWBS is 'aé{29}'"),
    ],
)
def test_damage_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_all(saved(text), "ftrace")


def test_a_wrapped_time_is_found_wherever_the_file_is_cut_into_blocks(saved, monkeypatch):
    monkeypatch.setattr("kilnsim.traces.source.CHUNK_BYTES", 40)
    text = "8,0 0 1 0.0 7 D R 8 + 8 [a]\n8,0 1 1 1266874889.709551000 7 D W 0 + 8 [a]\n"
    with pytest.warns(KilnsimWarning, match="1 stamps"):
        assert basics(read_all(saved(text))) == [(0, "write", 0, 4096), (616, "read", 4096, 4096)]


def test_perf_s_lost_events_are_reported(saved):
    with pytest.warns(KilnsimWarning, match="lost events in 1 place"):
        read_all(saved(perf("71 [002]") + " my app 71 [002] 30.1: PERF_RECORD_LOST lost 9\n"))


def test_blkparse_without_threads(saved):
    text = re.sub(r" \[.*", "", SAMPLES["blkparse"])
    flushes = "8,0 1 4 3.5 700 D FN\n8,0 1 5 3.6 0 C FN 0\n8,0 1 6 3.7 700 D W 24 (15 10 ..)\n"
    requests = read_all(saved(text + flushes))
    assert basics(requests) == [*THREE_REQUESTS, (3 * 10**9, "flush", 0, 0)]
    assert requests["app"].null_count() == 4
    for cut in "W", "W 61", "FWS 61", "W 6144 +":
        with pytest.raises(InputError, match="line 4: "):
            read_all(saved(text + f"8,0 1 4 3.5 700 D {cut}"))


def test_where_blkparse_names_threads_a_line_without_one_is_cut_short(saved):
    with pytest.raises(InputError, match="line 4: expected"):
        read_all(saved(SAMPLES["blkparse"] + "8,0 1 4 3.5 700 D W 6144 + 1"))


def test_a_pass_through_command_without_its_bytes_is_no_flush(saved):
    assert basics(read_all(saved(SAMPLES["blkparse"] + "8,0 1 4 3.5 7 D W 24 [smartd]\n"))) == THREE_REQUESTS


@pytest.mark.parametrize("format", ["ftrace", "blkparse"])
def test_zones_and_write_zeroes(saved, format):
    zone = 4096
    events = [
        ("issue", "ZA", zone, 8),
        ("issue", "ZAS", zone, 8),
        ("complete", "ZA", zone, 8),
        ("complete", "ZAS", zone + 8, 8),  # It says where the append landed.
        ("issue", "ZF", zone, 0),
        ("issue", "ZR", zone, 0),
        ("issue", "ZA", zone, 16),
        ("issue", "ZRA", 0, 0),
        ("issue", "ZO", zone, 0),
        ("issue", "ZC", zone, 0),
        ("issue", "ZA", zone, 8),
        ("issue", "WZS", 64, 2048),
    ]
    shape = {
        "ftrace": " a-1 [000] {0}.0: block_rq_{1}: 8,0 {3} () {4} + {5} [a]\n",
        "blkparse": "8,0 0 1 {0}.0 1 {2} {3} {4} + {5} [a]\n",
    }[format].replace("{0}.0", "1.{0:09}")
    letters = {"issue": "D", "complete": "C"}
    path = saved("".join(shape.format(n, e[0], letters[e[0]], *e[1:]) for n, e in enumerate(events)))
    with pytest.warns(KilnsimWarning) as caught:
        requests = read_all(path)
    assert requests.select("op", "offset", "size", "complete_ns").rows() == [
        ("append", zone * 512, 4096, 2),
        ("append", zone * 512, 4096, 3),
        ("finish", zone * 512, 0, None),
        ("reset", zone * 512, 0, None),
        ("append", zone * 512, 8192, None),
        ("reset_all", 0, 0, None),
        ("open", zone * 512, 0, None),
        ("close", zone * 512, 0, None),
        ("append", zone * 512, 4096, None),
        ("discard", 32768, 1 << 20, None),
    ]
    assert "1 write-zeroes" in str(caught[0].message)
    assert Trace(path).notes()["zone_appends"] == 4
