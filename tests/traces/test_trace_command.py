import json
import subprocess
import sys

import pytest
from traces.trace_samples import SAMPLES

from kilnsim.traces.summary import summarise
from kilnsim.traces.trace import Trace

TRACE = """time_ns,op,offset,size,device,app
0,write,0,8192,a,camera
1000,write,8192,4096,a,camera
2000,write,8192,4096,b,[bold]mail\x1b[2J
5002000,write,4096,4096,a,camera
5003000,read,8192,2097152,a,
2005003000,discard,0,512,a,camera
2005004000,flush,,,a,camera
2005005000,read,12288,512,b,camera
"""


def kilnsim(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "kilnsim", *arguments], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize("is_streamed", [False, True])
def test_the_summary_agrees_with_sums_by_hand(saved, request, is_streamed):
    if is_streamed:
        request.getfixturevalue("tiny_chunks")
    summary = summarise(Trace(saved(TRACE)))
    expected = {
        "reads": 2,
        "writes": 4,
        "discards": 1,
        "flushes": 1,
        "bytes_read": 2097152 + 512,
        "bytes_written": 20480,
        "duration_s": 2.005005,
        "footprint_bytes": (8192 + 2097152) + (4096 + 512),
        "written_footprint_bytes": 12288 + 4096,
        "highest_byte_address": 8192 + 2097152 - 1,
        "update_fraction": 4096 / 20480,
        "sequential_fraction": 3 / 6,
        "unaligned_fraction": 1 / 6,
    }
    assert {key: summary[key] for key in expected} == expected
    assert [(size["reads"], size["writes"]) for size in summary["sizes"]] == [
        (1, 3),
        (0, 1),
        *[(0, 0)] * 7,
        (1, 0),
    ]
    assert [(gap["count"], gap["total_s"]) for gap in summary["idle"]["gaps"]] == [
        (2, 2.005),
        *[(1, 2)] * 3,
        (0, 0),
        (0, 0),
    ]
    assert summary["apps"]["camera"] == {
        "reads": 1, "writes": 3, "discards": 1, "flushes": 1,
        "bytes_read": 512, "bytes_written": 16384, "bytes_discarded": 512,
    }  # fmt: skip


def test_names_stay_text_in_the_terminal(saved):
    shown = kilnsim("trace", "info", saved(TRACE)).stdout
    assert "[bold]mail\\x1b[2J" in shown
    assert "\x1b" not in shown


def test_a_trace_of_one_flush_can_be_shown(saved):
    assert "no times" in kilnsim("trace", "info", saved("op,offset,size\nflush,,\n")).stdout


def test_json_is_alone_on_standard_output(saved, tmp_path):
    damaged = saved(SAMPLES["ascii-ns"] + "oops\n")
    refused = kilnsim("trace", "convert", damaged, tmp_path / "out.csv", "--format", "ascii-ns")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith(f"error: {damaged}, line 4: ")
    shown = kilnsim("trace", "info", damaged, "--format", "ascii-ns", "--skip-damaged", "--json")
    assert json.loads(shown.stdout)["notes"]["damaged_skipped"] == 1
    assert "left out 1 damaged" in shown.stderr
