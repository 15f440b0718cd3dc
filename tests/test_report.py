"""Reports of runs, comparisons and sweeps."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from replaying import US, frame, read, write

import kilnsim

HOSTILE = '<script>alert(1)</script> $x^ & "_'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data.strip())

    def figure_texts(self):
        images = [address.partition(",")[2] for address in self.addresses if address.startswith("data:")]
        return [
            text for image in images for text in ElementTree.fromstring(base64.b64decode(image)).itertext()
        ]


@pytest.fixture(scope="module")
def two_apps():
    """Three writes of 200 us, and two reads of 25 us, none of which waits."""
    requests = [write(page, time=page * 1000 * US, app=HOSTILE) for page in range(3)]
    requests += [(*read(page, time=page * 1000 * US), {"app": "reader"}) for page in (4, 5)]
    return kilnsim.run("ideal", frame(requests))


def test_a_run_s_page_needs_no_network_and_keeps_names_as_text(command, tmp_path, two_apps):
    two_apps.save(tmp_path / "out")
    assert command("report", "out").stdout == "out/report.html\n"
    page = Parsed(tmp_path / "out/report.html")
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    assert "script" not in page.tags
    assert HOSTILE in page.texts and HOSTILE in page.figure_texts()
    assert f"Bottleneck: {two_apps['bottleneck.why']}" in page.texts
    row = page.texts.index("reader", page.texts.index("Each app"))
    assert page.texts[row : row + 3] == ["reader", "2", "0"]


def test_the_figures_show_the_run_s_numbers(two_apps):
    data, latency = kilnsim.figures(two_apps)["apps"].axes
    # Reads and then writes, each for the busier app first.
    assert [bar.get_width() * 256 for bar in data.patches] == [0, 2, 3, 0]
    assert [bar.get_width() for bar in latency.patches] == [25, 200]  # the mean of no requests has no bar


def test_figures_for_a_paper_have_real_fonts(tmp_path):
    result = kilnsim.run("ideal", {"precondition": "steady", "flow": [{"requests": 300}]}, untimed=True)
    kilnsim.write_report(result, tmp_path / "page.html", figures=["PDF", "svg"])
    pdf = (tmp_path / "figures/wear-map.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert "<text" in (tmp_path / "figures/wear-map.svg").read_text()
    assert not (tmp_path / "figures/latency.svg").exists()


def test_a_sweep_s_page_has_its_front_and_its_refusals(tmp_path):
    plan = {
        "description": HOSTILE,
        "devices": "ideal",
        "workloads": "random-write",
        "set": {"flow.requests": 200},
        "grid": {"ftl.spare": [0.1, 0.3, 2]},
        "objectives": {"write_amplification": "min", "capacity_bytes": "max"},
    }
    kilnsim.sweep(plan, tmp_path, jobs=1)
    page = Parsed(kilnsim.write_report(tmp_path))
    assert HOSTILE in page.texts and "script" not in page.tags
    assert "1 of 3 points have no results: see Points." in page.texts
    # More over-provisioning means less GC and less room, so neither beats the other.
    assert {"1: ftl.spare 0.3", "2: ftl.spare 0.1"} <= set(page.figure_texts())


def test_a_comparison_s_page_gives_the_change(tmp_path):
    workload = {"flow": [{"requests": 20, "read_fraction": 1, "queue_depth": 1}]}
    compared = kilnsim.compare("ideal", workload, ["nand.read_latency=50us"], out=tmp_path, jobs=1)
    texts = Parsed(kilnsim.write_report(tmp_path)).texts
    assert "+100.0%" in texts and compared.results["plain"][0]["bottleneck.why"] in texts


@pytest.mark.parametrize(
    ("source", "more", "words"),
    [
        (".", {}, "holds no results"),
        ("out/result.json", {}, "give the folder"),
        ("out", {"path": "out/result.json"}, "end the name"),
        ("out", {"figures": ["eps"]}, "choose svg, pdf, png"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, two_apps, source, more, words):
    monkeypatch.chdir(tmp_path)
    two_apps.save("out")
    with pytest.raises(kilnsim.InputError, match=re.escape(words)):
        kilnsim.write_report(source, **more)
