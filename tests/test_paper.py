"""Figures and tables for a paper, and what a notebook shows."""

import io
import re
from html import escape

import pytest
from invented import case, result, sweep
from replaying import US, frame, read

import kilnsim
from kilnsim.report.paper import latex, markdown

MEAN = "latency.read.mean_us"
NAME = r"[a_b] 5% $x^2$ <i>|"


def runs(*values):
    return [{MEAN: value} for value in values]


@pytest.fixture(scope="module")
def comparison():
    cases = [
        case(NAME, {"plain": runs(10, 10), "_new": runs(20, 20), "other": runs(4, 9)}),
        case("b", {"plain": runs(10, 10), "_new": runs(5, 5), "other": []}),
    ]
    swept = [
        case(name, dict.fromkeys(["plain", "_new", "other"], runs(value, value)), "cache.size", size)
        for name in (NAME, "b")
        for size, value in (("1MiB", 30), ("512KiB", 40))
    ]
    return kilnsim.Comparison("ideal", [1, 2], cases + swept, [MEAN])


def test_bars_have_the_ratios_and_a_word_where_there_is_none(comparison):
    figure = kilnsim.plot_bars(comparison, MEAN)
    (axes,) = figure.axes
    assert [bar.get_height() for bar in axes.patches] == pytest.approx([1, 2, 0.6, 1, 0.5, 1, 2, 0.6])
    assert [text.get_text() for text in axes.texts] == ["failed", "2.00", "0.60"]
    assert axes.get_xticklabels()[-1].get_text() == "geomean\n(1 of 2)"
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["baseline", "_new", "other"]


def test_a_figure_that_the_user_saves_fits_a_column_and_has_no_type_3_font(comparison):
    figure = kilnsim.plot_sensitivity(comparison, "cache.size", MEAN)
    line = figure.axes[0].lines[0]
    assert (list(line.get_xdata()), list(line.get_ydata())) == ([1 << 19, 1 << 20], pytest.approx([4, 3]))
    figure.savefig(stream := io.BytesIO(), format="pdf")
    pdf = stream.getvalue()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/MediaBox [ 0 0 239.76 " in pdf
    assert figure._repr_png_()[0].startswith(b"\x89PNG")


def test_a_tail_ends_at_one_request_of_one_run():
    # Ten reads come at once, and take 25 us each.
    burst = kilnsim.run("ideal", frame([read(page, time=0 * US) for page in range(10)]))
    figures, tables = burst.parts()
    calm = kilnsim.Result(figures | {"host": figures["host"] | {"overloaded": False}}, tables)
    thrice = kilnsim.Comparison("ideal", [1, 2, 3], [case("a", {"plain": [calm] * 3, "new": []})], [MEAN])
    (axes,) = kilnsim.plot_tail(thrice).axes
    (line,) = axes.lines
    assert line.get_xydata()[[0, -1]].flatten() == pytest.approx([0.125, 0.5, 0.225, 0.1])
    assert axes.get_title("left") == "(failed: new)"


def test_every_file_keeps_a_name_as_text(comparison, tmp_path):
    kilnsim.write_paper(comparison[NAME, "b"], tmp_path, figures=[])
    in_latex = r"{[}a\_b{]} 5\% {\upshape\char36}x\textasciicircum{}2{\upshape\char36} \textless{}i\textgreater{}\textbar{}"
    assert f"\n{in_latex} & 10 & 2.000 & " in (tmp_path / "results.tex").read_text()
    in_markdown = r"\[a\_b\] 5% &#36;x&#94;2&#36; &lt;i&gt;\|"
    assert f"\n| {in_markdown} | 10 | 2.000 | " in (tmp_path / "results.md").read_text(encoding="utf-8")
    assert latex.escaped("*a--b {#&} ~\\ é微") == (
        r"{*}a-{}-b \{\#\&\} \textasciitilde{}\textbackslash{} \'{e}\textless{}U+5FAE\textgreater{}"
    )
    assert markdown.escaped("*a* `b` &amp;\n\\") == r"\*a\* \`b\` &amp;amp;\\n\\"


def test_a_notebook_s_cell_is_escaped_and_styles_only_itself(comparison, tmp_path):
    swept = sweep(tmp_path, [[{"host.iops": 7.0}]], {"host.iops": "max"})
    shown = {
        comparison: f'<td class="text">{escape(NAME)}</td><td>10</td><td>2.000</td>',
        result({"workload.name": NAME}): escape(NAME),
        swept: "The Pareto front has 1 of 1 designs",
    }
    for thing, expected in shown.items():
        html = thing._repr_html_()
        assert expected in html and "<i>" not in html
        selectors = ",".join(re.findall(r"([^{}>]+)\{[^}]*\}", html.partition("</style>")[0])).split(",")
        assert selectors and all(each.startswith(".kilnsim ") for each in selectors)
