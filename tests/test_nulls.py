"""A figure that a run cannot support is shown with its reason, and is never 0, averaged or ranked."""

import math

import polars as pl
import pytest
from invented import comparison, page, result, sweep, withheld, words

import kilnsim
from kilnsim.explore.columns import figures_of
from kilnsim.results.nulls import null_notes

LIFE, P99 = "lifetime.host_bytes_left", "latency.read.p99_us"
NO_LIFE = withheld(LIFE, "<GC> is not in balance") | withheld("lifetime.days_left", "<GC> is not in balance")


def test_reasons_that_differ_only_in_numbers_share_a_note():
    reasons = [("a", "it needs 100"), ("b", None), ("c", "no erase."), ("d", "it needs 1,000")]
    assert null_notes(reasons) == ["No a: it needs 100. Likewise d.", "No c: no erase."]
    assert null_notes((name * 20, "few") for name in "abcde") == [f"No {'a' * 20}: few. Likewise 4 more."]


def test_a_run_gives_its_reasons(tmp_path):
    run = result(NO_LIFE | withheld(P99, "slight"), app=withheld("latency.all.p99_us", "a quiet app"))
    assert (run[LIFE], run.why_null(LIFE), run.why_null("host.reads")) == (
        None,
        "<GC> is not in balance",
        None,
    )
    html = page(run, tmp_path)
    assert "<GC>" not in html
    for text in (words(run), html.replace("&lt;GC&gt;", "<GC>")):
        assert "No projected lifetime: <GC> is not in balance." in text
        assert "No read p99: slight." in text
        assert "for mail: a quiet app." in text


def test_further_figures_keep_the_reasons():
    run = result(NO_LIFE).extended(withheld("power_loss.at_s", "no cut"))
    assert (run.why_null(LIFE), run.why_null("power_loss.at_s")) == ("<GC> is not in balance", "no cut")


def test_an_app_s_null_is_a_number_s_with_its_reason_in_frames_and_rows():
    run = result({}, app=withheld("latency.all.p99_us", "a quiet app"))
    assert run.apps["latency.all.p99_us"].dtype == pl.Float64
    assert run.apps["latency.all.p99_us", "why_null.latency.all.p99_us"].rows() == [(None, "a quiet app")]
    row = figures_of(run.to_dict(), ["apps.*.all.p99_us"])
    assert {name: value for name, value in row.items() if "mail" in name} == {
        "apps.mail.latency.all.p99_us": None,
        "why_null.apps.mail.latency.all.p99_us": "a quiet app",
    }


def test_a_comparison_takes_no_mean_of_the_other_seeds(tmp_path):
    compared = comparison([{LIFE: 1e12}, {LIFE: 2e12}, {LIFE: 3e12}], [{LIFE: 8e12}, NO_LIFE, {LIFE: 9e12}])
    row = compared.table.filter(variant="variant", figure=LIFE).row(0, named=True)
    assert (row["mean"], row["change"], row["significant"]) == (None, None, None)
    assert row["note"] == "in 1 of 3 seeds, <GC> is not in balance"
    assert "No lifetime left for variant: in 1 of 3 seeds, <GC> is not in balance." in words(compared)
    assert "for variant: in 1 of 3 seeds, &lt;GC&gt;" in page(compared, tmp_path)
    axes = kilnsim.figures(compared)["overview"].axes[-1]
    assert [bar.get_width() for bar in axes.patches] == [2e12]
    assert [text.get_text() for text in axes.texts] == ["no value"]


def test_nothing_changes_from_a_null():
    found = comparison([NO_LIFE], [{LIFE: 1e12}]).statistics["variant"][LIFE]
    assert (found["mean"], found["difference"], found["change"]) == (1e12, None, None)


def test_charts_take_no_mean_of_the_other_seeds():
    no_reads = result(
        {"breakdown.read.array_us": None, "write_amplification_by_cause.host": None},
        app={"latency.read.mean_us": None},
    )
    charts = kilnsim.figures(comparison([{}, {}], [{}, no_reads]))
    for name, whole in (("breakdown", 25), ("amplification-by-cause", 1)):
        axes = charts[name].axes[0]
        assert sum(bar.get_width() for bar in axes.patches) == pytest.approx(
            whole
        )  # the plain device's alone
        assert [text.get_text() for text in axes.texts] == ["no value"]
    plain, variant = (line.get_xdata()[0] for line in charts["apps"].axes[0].lines)
    assert plain == 25 and math.isnan(variant)


@pytest.mark.parametrize(
    ("objectives", "constraints"),
    [
        ({LIFE: "max"}, []),
        ({LIFE: "min"}, []),
        ({"host.reads": "max", "host.writes": "max"}, [f"{LIFE} >= 0"]),
    ],
)
def test_a_design_with_a_null_is_not_ranked(tmp_path, objectives, constraints):
    designs = [[{LIFE: 9e12}, NO_LIFE], [{LIFE: 1e12}, {LIFE: 3e12}], [NO_LIFE, NO_LIFE]]
    swept = sweep(tmp_path, designs, objectives, constraints)
    assert swept.pareto["size", LIFE].rows() == [(1, 2e12)]
    rows = pl.read_csv(tmp_path / "results.csv")
    assert rows[LIFE].to_list() == [9e12, None, 1e12, 3e12, None, None]
    assert rows[f"why_null.{LIFE}"][1] == "<GC> is not in balance"
    assert rows["why_unranked"][0] == f"{LIFE}: in 1 of 2 seeds, <GC> is not in balance"
    assert "Not ranked: 2 of 3 designs." in words(swept) and "is not in balance" in words(swept)
    assert "Not ranked: 2 of 3 designs." in page(swept, tmp_path)


def test_a_sweep_with_nothing_to_rank_says_why(tmp_path):
    swept = sweep(tmp_path, [[NO_LIFE], [NO_LIFE]], {LIFE: "max", "host.iops": "max"})
    assert swept.pareto.height == 0
    assert all("is not in balance" in text for text in (words(swept), page(swept, tmp_path)))


def test_an_unknown_field_names_the_nearest():
    run = result({})
    with pytest.raises(
        KeyError, match=r"no field latency\.read\.p42; the nearest are latency\.read\.p\d+_us"
    ):
        run["latency.read.p42"]
    with pytest.raises(KeyError, match=r"result\.apps"):
        run["apps.host.reads"]
    with pytest.raises(KeyError, match="the nearest are seed"):
        run["seed.x"]
    assert run["config.ftl.cleaning"] == "greedy"
