"""Each mistake gets one message that names it and its mend."""

import pytest

import kilnsim

FLOW = {"requests": 10}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--set", "nand.chanels=2"], ["nand.chanels", "nand.channels"]),
        (["--set", "nand.read_latency=25MiB"], ["nand.read_latency", "us"]),
        (["--set", "ftl.mapping_unit=8KiB"], ["ftl.mapping_unit", "nand.page_size"]),
        (["--set", "ftl.spare=0.001"], ["reserve", "Raise ftl.spare to 0.00"]),
        (["--set", "sim.memory_limit=100KiB"], ["too large for memory", "nand.blocks_per_plane"]),
        (["--with", "dflt"], ["dflt", "dftl"]),
        (["--precondition", "old"], ["old", "steady"]),
        (["--set", "cache.size"], ["KEY=VALUE"]),
        (["--log-requests"], ["--out"]),
    ],
)
def test_the_command_exits_with_2_and_one_line(command, arguments, named):
    finished = command("run", "ideal", "random-read", "--json", *arguments)
    assert (finished.returncode, finished.stdout) == (2, "")
    [message] = finished.stderr.splitlines()
    assert all(text in message for text in named), message


def test_a_trace_beyond_the_device_is_offered_folding(command, tmp_path):
    (tmp_path / "far.csv").write_text(f"time_ns,op,offset,size\n0,read,{2**40},4096\n")
    refused = command("run", "ideal", "far.csv")
    assert refused.returncode == 2
    assert "--fit fold" in refused.stderr
    assert command("run", "ideal", "far.csv", "--fit", "fold").returncode == 0


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"nand.read_latency": 25}, "unit"),
        ({"nand.read_latency": "-1us"}, "nand.read_latency"),
        ({"nand.channels": 0}, "nand.channels"),
        ({"nand.channels": 1.5}, "whole"),
        ({"ftl.spare": "nan"}, "ftl.spare"),
        ({"ftl.spare": 7}, "ftl.spare"),
        ({"ftl.cleaning": "greddy"}, "greedy"),
        ({"nand.pages_per_program": 3}, "nand.pages_per_block"),
        ({"nand.read_latency": ["1us", "2us"]}, "page types"),
        ({"nand.channel_bandwidth": "800Mb/s"}, "MB/s"),
        ({"ftl.choices": 4}, "d-choices"),
        ({"cache.size": "1KiB"}, "mapping unit"),
        ({"nand.blocks_per_plane": 10**9, "nand.pages_per_block": 4096}, "memory"),
    ],
)
def test_device_mistakes(overrides, message):
    with pytest.raises(kilnsim.InputError, match=message):
        kilnsim.run("ideal", {"flow": [FLOW]}, overrides=overrides)


@pytest.mark.parametrize(
    ("workload", "message"),
    [
        ({}, r"\[\[flow\]\]"),
        ({"flow": [{}]}, "never end"),
        ({"flow": [FLOW | {"read_fracton": 1}]}, "read_fraction"),
        ({"flow": [FLOW | {"read_fraction": 70}]}, "read_fraction"),
        ({"flow": [FLOW | {"rate": 5, "queue_depth": 2}]}, "keep one"),
        ({"flow": [FLOW | {"size": "1GiB"}]}, "larger than"),
        ({"flow": [FLOW | {"offset": "1GiB"}]}, "offset and span"),
        ({"flow": [FLOW | {"hot_space": 0.1}]}, "hot-cold"),
        ({"flow": [FLOW | {"precondition": "full"}]}, "move it above"),
        ({"flow": [FLOW], "requests": 5}, "go under"),
        ({"flow": [FLOW], "warmup_requests": -1}, "whole number"),
        ({"flow": [FLOW], "format_version": 99}, "upgrade"),
    ],
)
def test_workload_mistakes(workload, message):
    with pytest.raises(kilnsim.InputError, match=message):
        kilnsim.run("ideal", workload)


def test_swapped_arguments_are_named():
    with pytest.raises(kilnsim.InputError, match="phone-mix"):
        kilnsim.run("phone-mix", "ideal")


def test_no_command_writes_to_its_inputs(command, tmp_path):
    (tmp_path / "series.csv").write_text(trace := "time_ns,op,offset,size\n0,read,0,4096\n")
    assert command("run", "ideal", "series.csv", "--out", ".").returncode == 2
    assert (tmp_path / "series.csv").read_text() == trace
