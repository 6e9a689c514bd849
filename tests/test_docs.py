"""The code in the manual and the examples runs."""

import re
import runpy

import pytest

from tests.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}


@pytest.mark.parametrize("page", [name for name, blocks in CODE.items() if blocks])
def test_page(page, capsys):
    exec("\n".join(CODE[page]), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example(script, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [script.name])
    runpy.run_path(str(script))
    accuracies = re.findall(r"(?:accuracy|NDCG@5) (\d\.\d+)", capsys.readouterr().out)
    assert max(map(float, accuracies)) > 0.9
