"""The examples of each page run, in order, and print what the page shows."""

import doctest
import re
import shutil

import pytest

import fourfold
from support import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(console|sql|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These pages' examples need servers, or files of the reader's own.
RUNNABLE = [
    page for page in PAGES if BLOCK.search(page.read_text("utf-8")) and page.name not in ("warehouses.md", "files.md")
]


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, id=page.name, marks=() if page.parent == ROOT else pytest.mark.slow) for page in RUNNABLE],
)
def test_examples(page, cli, folder):
    shutil.copytree(DATA, folder / "data")
    names = {}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "toml":
            (folder / "fourfold.toml").write_text(text)
        elif language == "python":
            exec(text, names)
        elif language == "sql":
            for query in filter(str.strip, text.split(";")):
                assert len(fourfold.open().sql(query)) > 0, query
        else:
            for example in text.replace("\\\n", "").split("$ fourfold ")[1:]:
                line, _, expected = example.partition("\n")
                printed = cli(line).out
                assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
