"""An MkDocs hook, which lets the manual link to any file of the repository with an ordinary relative link.

MkDocs knows only docs/. This adds each file outside it that a page links to, under `repository/`, and points the link
there. Markdown and images are added as they are. Source code gets a page, and so does a folder.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
IMAGES = (".png", ".svg")
# A fenced block matches as a whole, so that a C++ lambda in it is not taken for a link.
BLOCK_OR_LINK = re.compile(r"```.*?```|\]\((?P<path>[^()#:\s]+)(?P<anchor>#[^()\s]*)?\)", re.DOTALL)
CODE_IN_A_LINE = re.compile(r"`[^`\n]+`")


def place_of(path: Path) -> str:
    """Where a file or folder of the repository lies in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    place = f"repository/{path.relative_to(ROOT).as_posix()}"
    return place if path.suffix in (".md", *IMAGES) else f"{place}.md"


def with_site_links(page: Path) -> tuple[str, list[Path]]:
    """A page's text for the site, and the files that it links to."""
    targets = []

    def relink(match: re.Match[str]) -> str:
        if match["path"] is None:
            return match[0]
        target = (page.parent / match["path"]).resolve()
        if not (target.exists() and target.is_relative_to(ROOT)):
            return match[0]  # MkDocs reports it
        targets.append(target)
        return f"]({os.path.relpath(place_of(target), Path(place_of(page)).parent)}{match['anchor'] or ''})"

    return BLOCK_OR_LINK.sub(relink, page.read_text(encoding="utf-8")), targets


def with_plain_bars(text: str) -> str:
    """A repository browser needs a `|` escaped even in a table's code, where MkDocs would show the backslash."""
    return CODE_IN_A_LINE.sub(lambda code: code[0].replace("\\|", "|"), text)


def listing(path: Path) -> str:
    """A page that shows a source file, or the names in a folder."""
    if path.is_dir():
        files = (file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        language, text = "text", "\n".join(sorted(file.relative_to(path).as_posix() for file in files))
    else:
        language = "cpp" if path.suffix == ".h" else path.suffix.removeprefix(".")
        text = path.read_text(encoding="utf-8")
    name = path.relative_to(ROOT).as_posix()
    return f"---\nsearch:\n  exclude: true\n---\n# `{name}`\n\n````{language}\n{text}\n````\n"


def site_files(config: MkDocsConfig) -> Iterator[File]:
    """Every page of the manual and of the studies, and whatever their links lead to."""
    waiting = [*DOCS.rglob("*.md"), *ROOT.glob("results/*.md"), *ROOT.glob("*.md")]
    seen = set()
    while waiting:
        path = waiting.pop()
        if path in seen:
            continue
        seen.add(path)
        if path.suffix == ".md":
            text, targets = with_site_links(path)
            waiting += targets
            yield File.generated(config, place_of(path), content=with_plain_bars(text))
        elif path.suffix in IMAGES:
            yield File.generated(config, place_of(path), abs_src_path=str(path))
        else:
            yield File.generated(
                config, place_of(path), content=listing(path), inclusion=InclusionLevel.NOT_IN_NAV
            )


def on_files(files: Files, config: MkDocsConfig) -> Files:
    added = {file.src_uri: file for file in site_files(config)}
    return Files([*(file for file in files if file.src_uri not in added), *added.values()])
