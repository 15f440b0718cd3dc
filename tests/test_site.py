"""The manual builds as a site, and keeps to the field's words."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

FIELD_S_WORD_FOR = {
    r"clean(ing|ed|s|er)": "garbage collection",
    r"spare(?! areas?\b)": "over-provisioning",
    r"referees?": "the data checker, or the consistency checks",
    r"stand-ins?": "synthetic workload",
    r"mend(ed|s)?": "fix",
    r"drawn devices?": "random device",
    r"our readings?": "how we read the paper",
    r"(its|study's) bar": "tolerance",
}
NOT_PROSE = re.compile(r"```.*?```|`[^`]*`|\]\([^)]*\)", re.DOTALL)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A strict build fails on a broken link or anchor, and on a page that the navigation lacks."""
    folder = tmp_path_factory.mktemp("site")
    line = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    finished = subprocess.run(line, cwd=ROOT, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stderr
    return folder


def test_the_site_can_be_searched_shows_linked_sources_and_fetches_nothing(site):
    entries = json.loads((site / "search/search_index.json").read_bytes())["docs"]
    assert {"garbage collection", "over-provisioning"} <= {entry["title"].lower() for entry in entries}

    assert 'href="repository/examples/policies.py.html"' in (site / "python-policies.html").read_text()
    assert "Windowed" in (site / "repository/examples/policies.py.html").read_text()

    assert "<code>pattern write|check PATH" in (site / "guest.html").read_text()

    fetch = re.compile(r'<(?:script|link|img|iframe)\b[^>]*\b(?:src|href)="(?:https?:)?//[^"]*')
    assert [found for page in site.rglob("*.html") for found in fetch.findall(page.read_text())] == []


def test_the_prose_uses_the_field_s_words():
    pages = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
    pages.remove(ROOT / "docs/glossary.md")
    private = []
    for page in pages:
        prose = " ".join(NOT_PROSE.sub("", page.read_text()).split())
        for pattern, better in FIELD_S_WORD_FOR.items():
            # A word that is part of a key, such as ftl.spare, is a name.
            for word in re.finditer(rf"(?i)(?<![\w.]){pattern}(?!\w|\.\w)", prose):
                private.append(f"{page.relative_to(ROOT)}: for '{word[0]}', write '{better}'")
    assert not private, "\n".join(private)


def test_the_diagram_names_every_stage_that_takes_a_plug_in():
    stages = {template.stem for template in (ROOT / "examples/templates").glob("*.cpp")}
    diagram = (ROOT / "docs/device.svg").read_text()
    assert set(re.findall(r'<text class="key"[^>]*>([^<]*)', diagram)) == stages
