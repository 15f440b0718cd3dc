"""What a run reports and stores."""

import json
import signal
import subprocess
import sys
import time
import zipfile

import pytest
from replaying import run_flows, simulate

import kilnsim
from kilnsim.explore.studies.study import on_all_cores
from kilnsim.results.figures import flattened

SMALL = {"nand.blocks_per_plane": 16, "nand.pages_per_block": 8, "ftl.spare": 0.4}
WRITES = {"flow": [{"read_fraction": 0.3, "requests": 3000}]}


@pytest.mark.parametrize(
    ("read_fraction", "line"), [(0, "Not verified: "), (1, "Verified: 9 reads checked, 0 wrong")]
)
def test_a_run_without_reads_is_not_called_verified(read_fraction, line):
    workload = {"flow": [{"read_fraction": read_fraction, "requests": 9}]}
    assert (
        str(kilnsim.run("ideal", workload, overrides=SMALL, verify=True)).split("\n\n")[-1].startswith(line)
    )


def test_json_has_the_fixed_fields_and_nothing_else_is_printed(command, tmp_path):
    finished = command(
        "run", "ideal", "random-write", "--set", "flow.requests=99", "--verify", "--json", "--out", "o"
    )
    figures = json.loads(finished.stdout)
    assert figures == json.loads((tmp_path / "o/result.json").read_text())
    fixed = {
        f"host.{name}"
        for name in ("reads", "writes", "discards", "flushes", "bytes_read", "bytes_written", "iops")
    }
    fixed |= {
        f"latency.{op}.{name}_us"
        for op in ("read", "write", "all")
        for name in ("mean", "p50", "p99", "p999", "max")
    }
    fixed |= {
        "service.mean_us",
        "nand.reads",
        "nand.programs",
        "nand.erases",
        "write_amplification",
        "energy.total_j",
    }
    fixed |= {"simulated_s", "verify.reads_checked", "verify.mismatches", "seed", "version", "format_version"}
    assert fixed <= flattened(figures).keys()


def test_percentiles_and_series_agree_with_the_request_log():
    result = run_flows([{"read_fraction": 0.6, "rate": 400, "requests": 20_000}], "steady")
    exact = result.requests["latency_ns"].sort() / 1000
    for name, rank in (("p50", 10_000), ("p99", 19_800), ("p999", 19_980), ("max", 20_000)):
        assert result[f"latency.all.{name}_us"] == pytest.approx(exact[rank - 1], rel=0.01)
    assert result["latency.all.mean_us"] == pytest.approx(exact.mean())
    assert (
        result.latencies["requests"].sum()
        == result.series["reads"].sum() + result.series["writes"].sum()
        == 20_000
    )
    assert (
        (result.wear["erases"] * result.wear["blocks"]).sum()
        == result.series["erases"].sum()
        == result["nand.erases"]
    )


def test_the_summary_has_each_topic():
    text = str(simulate("steady", read_fraction=0.5, requests=1000)).lower()
    assert all(
        topic in text
        for topic in ("iops", "p99.9", "garbage collection", "amplification", "wear", "lifetime")
    )


def test_a_stored_result_opens_whole(tmp_path):
    saved = kilnsim.run("ideal", WRITES, log_requests=True, out=tmp_path)
    loaded = kilnsim.Result.load(tmp_path)
    assert loaded.to_dict() == saved.to_dict()
    for table in ("series", "latencies", "wear", "requests"):
        assert getattr(loaded, table).equals(getattr(saved, table))


def test_a_saved_device_is_the_aged_one(command, tmp_path):
    assert command("age", "ideal", "aged.zip").returncode == 0
    loaded = kilnsim.run("ideal", WRITES, load_state=tmp_path / "aged.zip", verify=True)
    fresh = kilnsim.run("ideal", WRITES, precondition="steady")
    assert (loaded["nand"], loaded["latency"]) == (fresh["nand"], fresh["latency"])


def test_wear_adds_up_over_saved_runs(tmp_path):
    first = kilnsim.run("ideal", WRITES, overrides=SMALL, save_state=tmp_path / "used")
    second = kilnsim.run("ideal", WRITES, overrides=SMALL, load_state=tmp_path / "used")
    assert second["wear.mean_erases"] * 16 == first["nand.erases"] + second["nand.erases"]


def test_a_saved_device_takes_other_times_but_not_another_shape(tmp_path):
    kilnsim.age("ideal", saved := tmp_path / "aged", overrides=SMALL)
    slower = kilnsim.run(
        "ideal", WRITES, (), SMALL | {"nand.read_latency": "70us"}, load_state=saved, read_fraction=1
    )
    assert slower["latency.read.mean_us"] == 70
    with pytest.raises(kilnsim.InputError, match=r"saved with ftl\.spare = 0\.4"):
        kilnsim.run("ideal", WRITES, (), SMALL | {"ftl.spare": 0.5}, load_state=saved)


@pytest.mark.parametrize("damage", [lambda data: data[:-40], lambda data: data[:-900] + b"?" + data[-899:]])
def test_a_damaged_device_is_refused(tmp_path, damage):
    kilnsim.age("ideal", saved := tmp_path / "aged", overrides=SMALL)
    assert zipfile.is_zipfile(saved)
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(kilnsim.InputError, match="damaged"):
        kilnsim.run("ideal", WRITES, overrides=SMALL, load_state=saved)


def test_ctrl_c_ends_an_endless_run(tmp_path):
    line = [
        sys.executable,
        "-m",
        "kilnsim",
        "run",
        "ideal",
        "random-read",
        "--set",
        "flow.requests=1e15",
        "--out",
        tmp_path / "o",
    ]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not (tmp_path / "o").exists() and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert not list((tmp_path / "o").iterdir())


def test_runs_in_threads_give_the_same_results_as_runs_in_turn():
    def run(workload, seed):
        result = kilnsim.run("itex-paper", workload, seed=seed, verify=True, log_requests=True, requests=2000)
        return result["latency"], result.requests.to_dicts()

    together = on_all_cores(run, ["random-read", "phone-capture"], [1, 2])
    assert together == {arguments: run(*arguments) for arguments in together}
