"""The manual's links lead somewhere, and it names the commands, flags and warnings that there are."""

import ast
import re

import pytest
from markdown_it import MarkdownIt

from bisector.cli import main
from bisector.model.doubts import OnlySaid, kinds_that_bar_a_pass
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for block in MarkdownIt().enable("table").parse(page.read_text()):
        yield block
        yield from block.children or ()


def links(page):
    """Each as the file and the anchor that it leads to."""
    for token in tokens(page):
        if token.type == "link_open" and "://" not in token.attrs["href"]:
            file, _, anchor = token.attrs["href"].partition("#")
            yield (page.parent / file).resolve() if file else page, anchor


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    broken = [(file, name) for file, name in links(page) if not file.exists() or (name and name not in anchors(file))]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {file for file, _ in links(ROOT / "README.md")}
    assert [page for page in PAGES[1:] if page not in listed] == []


@each_page
def test_commands_are_shown_with_flags_that_they_have(page):
    code = [token.content for token in tokens(page) if token.type in ("fence", "code_block", "code_inline")]
    for name, arguments in re.findall(r"(?:^|[ $])bisector (\w+)( .*)", "\n".join(code), re.MULTILINE):
        if command := main.commands.get(name):
            each = [command, *getattr(command, "commands", {}).values()]
            known = {flag for one in each for option in one.params for flag in option.opts}
            ours = re.sub(r"'.*?'|\".*?\"| -- .*", "", arguments)
            assert set(re.findall(r" (--[\w-]+)", ours)) <= known, f"bisector {name}{arguments}"


def test_the_architecture_names_files_that_exist():
    named = re.findall(r"`([a-z_./]+(?:/|\.py))`", (ROOT / "docs/architecture.md").read_text())
    assert [name for name in named if not (ROOT / name).exists() and not (ROOT / "bisector" / name).exists()] == []


def test_every_kind_of_warning_is_explained():
    sources = [ast.parse(path.read_text()) for path in (ROOT / "bisector").rglob("*.py")]
    calls = [node for source in sources for node in ast.walk(source) if isinstance(node, ast.Call)]
    kinds = [call.args[0] for call in calls if getattr(call.func, "id", "") == "Notice"]
    raised = {kind.value for kind in kinds if isinstance(kind, ast.Constant)}
    explained = {token.content for token in tokens(ROOT / "docs/reference/warnings.md") if token.type == "code_inline"}
    assert "slope" in raised
    assert raised - explained == set()


def test_every_kind_of_doubt_is_explained():
    table = (ROOT / "docs/reference/proof.md").read_text().partition("## Doubts")[2]
    assert sorted(re.findall(r"^\| `([\w-]+)` \|", table, re.MULTILINE)) == sorted(kinds_that_bar_a_pass())
    explained = (ROOT / "docs/reference/warnings.md").read_text()
    assert [doubt.kind for doubt in OnlySaid.__subclasses__() if f"`{doubt.kind}`" not in explained] == []
