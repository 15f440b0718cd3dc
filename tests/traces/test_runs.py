"""Each way of replaying, through the simulator. The ideal device programs a page in 200 µs."""

import json
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
from traces.trace_samples import GIB, SAMPLES

import kilnsim

# Four writes of one page, 1 ms apart.
WRITES = {
    "time_ns": [n * 1_000_000 for n in range(4)],
    "op": ["write"] * 4,
    "offset": [n * 4096 for n in range(4)],
    "size": [4096] * 4,
    "device": ["a", "b", "a", "b"],
    "app": ["camera", "mail", "camera", "camera"],
}


@pytest.mark.parametrize(
    ("options", "writes", "end_us", "mean_us"),
    [
        ({}, 4, 3200, 200),
        ({"time_scale": 2}, 4, 6200, 200),
        # Arrivals 100 µs apart queue up: 200, 300, 400 and 500 µs.
        ({"time_scale": 0.1}, 4, 800, 350),
        ({"queue_depth": 1}, 4, 800, 200),
        ({"repeat": 3}, 12, 11_200, 200),
        ({"start": "1ms", "end": "3ms"}, 2, 1200, 200),
        ({"limit": 3}, 3, 2200, 200),
        ({"device": "b"}, 2, 2200, 200),
        ({"device": "shared"}, 4, 3200, 200),
    ],
)
def test_replay_modes(saved, options, writes, end_us, mean_us):
    path = saved(pl.DataFrame(WRITES).write_csv())
    flow_keys = {f"flow.{key}": value for key, value in ({"device": "all"} | options).items()}
    result = kilnsim.run("ideal", path, precondition="empty", verify=True, overrides=flow_keys)
    assert result["host.writes"] == writes
    assert result["simulated_s"] == pytest.approx(end_us / 1e6)
    assert result["latency.write.mean_us"] == pytest.approx(mean_us)


@pytest.mark.parametrize("make", [pl.DataFrame, pd.DataFrame])
def test_a_data_frame_is_a_workload(make):
    result = kilnsim.run(
        "ideal", make({key: WRITES[key] for key in WRITES if key != "device"}), precondition="empty"
    )
    assert (result["host.bytes_written"], result["simulated_s"]) == (16384, pytest.approx(0.0032))


def test_a_trace_without_times_runs_closed_loop(saved):
    path = saved("fio version 2 iolog\nf write 0 4096\nf write 4096 4096\nf write 8192 4096\n")
    assert kilnsim.run("ideal", path, precondition="empty")["simulated_s"] == pytest.approx(0.0006)


@pytest.mark.parametrize("fit", ["fold", "compact"])
def test_what_is_written_far_away_is_read_back_from_flash(fit):
    frame = pl.DataFrame({"op": ["write", "read"], "offset": [900 * GIB] * 2, "size": [8192] * 2})
    result = kilnsim.run("ideal", frame, precondition="empty", verify=True, fit=fit)
    assert (result["nand.programs"], result["nand.reads"], result["verify.reads_checked"]) == (2, 2, 1)


def test_the_command_passes_flags_on_and_reports_repairs(saved):
    command = ["run", "ideal", saved(SAMPLES["ascii-ns"] + "oops\n"), "--format", "ascii-ns", "--json"]
    flags = ["--skip-damaged", "--repeat", "2", "--fit", "compact"]
    output = subprocess.check_output([sys.executable, "-m", "kilnsim", *command, *flags])
    result = json.loads(output)
    assert (result["host"]["reads"], result["host"]["writes"]) == (2, 4)
    assert result["flows"][0]["trace"]["damaged_skipped"] == 1
