"""Reads that arrive together on the ideal device take 25, 50, 75 µs and so on."""

import math
import shutil
from fractions import Fraction
from pathlib import Path

import polars as pl
import pytest
from replaying import PAGE

import kilnsim
from kilnsim.cli.show import show
from kilnsim.explore.columns import figures_of

ONE_IN = {"p50_us": 2, "p95_us": 20, "p99_us": 100, "p999_us": 1000, "p9999_us": 10_000}


def together(count, apps=("mail",), **options):
    names = [apps[number % len(apps)] for number in range(count)]
    trace = pl.DataFrame({"time_ns": 0, "op": "read", "offset": 0, "size": PAGE, "app": names})
    return kilnsim.run("ideal", trace, **options).to_dict()


@pytest.mark.parametrize(("key", "needed"), ONE_IN.items())
def test_a_percentile_needs_one_request_beyond_it(key, needed):
    enough, too_few = together(needed), together(needed - 1)
    for part in (enough, enough["flows"][0], enough["apps"][0]):
        assert part["latency"]["read"][key] == pytest.approx(25 * (needed - 1), rel=0.008)
        assert key not in part.get("why_null", {}).get("latency", {}).get("read", {})
    for part in (too_few, too_few["flows"][0], too_few["apps"][0]):
        assert part["latency"]["read"][key] is part["latency"]["all"][key] is None
        assert f"needs {needed}, and has {needed - 1}" in part["why_null"]["latency"]["read"][key]


def test_no_reason_is_given_where_nothing_was_measured():
    assert together(5)["why_null"]["latency"].keys() == {"read", "all"}
    assert "latency" not in together(5, untimed=True).get("why_null", {})


def test_each_app_has_its_own_percentiles():
    """They take turns, so the first has the odd places in the queue."""
    first, second = (app["latency"]["all"] for app in together(40, ("mail", "maps"))["apps"])
    assert [first[key] for key in ("min_us", "p50_us", "p95_us", "max_us")] == [25, 25 * 19, 25 * 37, 25 * 39]
    assert [second[key] for key in ("min_us", "p50_us", "p95_us", "max_us")] == [50, 500, 950, 1000]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Under garbage collection, so that the latencies spread widely."""
    flows = [
        {"app": "mail.app", "read_fraction": 0.5, "rate": 200, "requests": 2500},
        {"name": "rest", "read_fraction": 0.7, "rate": 150, "requests": 1500, "size": ["4KiB", "16KiB"]},
    ]
    folder = tmp_path_factory.mktemp("mixed")
    small = {"nand.blocks_per_plane": 64, "ftl.spare": 0.4}
    kilnsim.run("ideal", {"precondition": "steady", "flow": flows}, (), small, log_requests=True, out=folder)
    return folder


def exact(requests, percent, op):
    latencies = requests.filter((pl.col("op") == op) | (op == "all"))["latency_ns"].sort()
    return latencies[math.ceil(len(latencies) * Fraction(str(percent)) / 100) - 1] / 1000


@pytest.mark.parametrize("op", ["read", "write", "all"])
def test_any_percentile_of_a_stored_result_is_that_of_its_request_log(mixed, op):
    result = kilnsim.Result.load(mixed)
    for percent in (0.5, 12.5, 75, 90, 99, 99.5, 100):
        assert result.percentile(percent, op) == pytest.approx(exact(result.requests, percent, op), rel=0.008)


@pytest.mark.parametrize(
    ("key", "microseconds"),
    [("p99.5", 25 * 199), ("p995", 25 * 199), ("p5", 250), ("p2.5", 125), ("p025", 125), ("p100", 5000)],
)
def test_a_percentile_is_a_field(key, microseconds):
    result = kilnsim.run(
        "ideal", pl.DataFrame({"time_ns": [0] * 200, "op": "read", "offset": 0, "size": PAGE})
    )
    assert result[f"latency.read.{key}_us"] == pytest.approx(microseconds, rel=0.008)
    assert result["latency.read.p99.6_us"] is result["latency.all.p0.4_us"] is None
    assert result.why_null("latency.read.p99.6_us") == "too few requests: it needs 250, and has 200"
    assert result["latency.write.p99.5_us"] is result.why_null("latency.write.p99.5_us") is None


@pytest.mark.parametrize("percent", [-1, 100.5, "high", float("nan"), "1e-99"])
def test_a_percentile_is_a_percentage(mixed, percent):
    with pytest.raises(kilnsim.InputError, match="give a percentage from 0 to 100"):
        kilnsim.Result.load(mixed).percentile(percent)


def test_the_first_release_s_result_has_the_run_s_percentiles_and_says_that_it_lacks_a_flow_s():
    result = kilnsim.Result.load(Path(__file__).parent / "stored/1/result")
    assert result.percentile(75) == pytest.approx(exact(result.requests, 75, "all"), rel=0.008)
    field = f"flows.{result['flows'][0]['name']}.latency.all.p75_us"
    assert result[field] is None
    assert "stored without the flow's histogram" in result.why_null(field)
    with pytest.raises(kilnsim.InputError, match="stored without the flow's histogram"):
        result.percentile(75, flow=0)


def test_the_command_line_shows_percentiles(mixed, capsys):
    value = kilnsim.Result.load(mixed).percentile(99.5, "read")
    show(mixed, percentiles=["99.5"])
    lines = capsys.readouterr().out.splitlines()
    heading = next(number for number, line in enumerate(lines) if line.startswith("Latency"))
    assert (
        dict(zip(lines[heading].split()[1:], lines[heading + 1].split(), strict=True))["p99.5"]
        == f"{value:,.1f}"
    )
    with pytest.warns(kilnsim.KilnsimWarning, match="it needs 100000, and has 4000"):
        show(mixed, ["latency.read.p99.5_us", "latency.all.p99.999_us"])
    assert capsys.readouterr().out == f"latency.read.p99.5_us = {value}\nlatency.all.p99.999_us = null\n"
    with pytest.raises(
        kilnsim.InputError, match=r"no field flows\.rest\.host\.iop; the nearest are flows\.rest\.host\.iops"
    ):
        show(mixed, ["flows.rest.host.iop"])


def test_a_sweep_ranks_by_any_percentile(tmp_path):
    """At a depth of 4 on one die, all but the first three reads take four times tR."""
    plan = {
        "devices": "ideal",
        "workloads": "random-read",
        "set": {"flow.requests": 200, "flow.queue_depth": 4},
        "grid": {"nand.read_latency": ["20us", "40us"]},
        "objectives": {"latency.read.p99.5_us": "min"},
        "constraints": {"latency.all.p1_us": "<= 50"},
        "columns": ["latency.*.p99.95_us"],
    }
    table = kilnsim.sweep(plan, tmp_path, jobs=1).table
    assert table.select("latency.read.p99.5_us", "latency.all.p1_us", "feasible").rows() == [
        (80, 40, True),
        (160, 80, False),
    ]
    assert "it needs 2000" in table["why_null.latency.read.p99.95_us"][0]


@pytest.mark.parametrize("op", ["read", "write", "all"])
def test_so_is_any_percentile_of_a_flow_or_an_app(mixed, op):
    result = kilnsim.Result.load(mixed)
    mail, rest = (result.requests.filter(pl.col("flow") == flow) for flow in (0, 1))
    for percent in (12.5, 75, 99.5):
        of_mail = pytest.approx(exact(mail, percent, op), rel=0.008)
        assert result[f"apps.mail.app.latency.{op}.p{percent}_us"] == of_mail
        assert result.percentile(percent, op, flow=0) == of_mail
        assert result.percentile(percent, op, flow="rest") == pytest.approx(
            exact(rest, percent, op), rel=0.008
        )
    assert result.latencies_of(flow="rest")["requests"].sum() == 1500
    row = figures_of(result.to_dict(), [f"flows.*.latency.{op}.p75_us"], result.parts()[1])
    assert row[f"flows.rest.latency.{op}.p75_us"] == pytest.approx(exact(rest, 75, op), rel=0.008)


def test_a_flow_s_percentiles_leave_out_its_ramp():
    """Alone its reads take 25 µs. In its ramp they wait for the other flow's 8."""
    reader = {"read_fraction": 1, "duration": "5ms"}
    result = kilnsim.run("ideal", {"flow": [reader | {"ramp": "6ms"}, reader | {"queue_depth": 8}]})
    assert (result.percentile(98, flow=0), result.percentile(98, flow=1)) == (25, 225)


def test_a_histogram_that_a_spreadsheet_has_changed_is_refused(mixed, tmp_path):
    file = shutil.copytree(mixed, tmp_path / "copy") / "latencies.csv"
    file.write_text(file.read_text().replace(",", ";"))
    with pytest.raises(kilnsim.InputError, match=r"column op of latencies\.csv"):
        kilnsim.Result.load(file.parent).percentile(75)


def test_flows_that_share_a_name_have_their_numbers():
    flows = [{"app": "db", "requests": 20, "read_fraction": 1}, {"app": "db", "requests": 20, "after": [0]}]
    figures, tables = (result := kilnsim.run("ideal", {"flow": flows})).parts()
    for field in ("latency.all.mean_us", "latency.all.p75_us"):
        expected = {f"flows.db#0.{field}": 25, f"flows.db#1.{field}": 200}  # tR and tPROG
        found = figures_of(figures, [f"flows.*.{field}", f"flows.db.{field}"], tables)
        assert {name: value for name, value in found.items() if name.startswith("flows.")} == expected
        assert {name: result[name] for name in expected} == expected


def test_a_name_must_be_that_of_one_flow():
    result = kilnsim.run("ideal", {"flow": [{"app": "mail", "requests": 4}] * 2})
    with pytest.raises(kilnsim.InputError, match="2 flows are called mail"):
        result["flows.mail.latency.all.p75_us"]
    with pytest.raises(kilnsim.InputError, match="there is no app maps; there are mail"):
        result.percentile(75, app="maps")
