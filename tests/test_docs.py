"""The code in the manual and the examples runs."""

import doctest
import re
import runpy

import pytest

import csim
from csim import Measure
from tests.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CODE = {
    page.name: re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S) for page in PAGES
}
# For each score that an example prints, in order.
FLOORS = {
    "digits.py": [0.97, 0.97, 0.97],
    "earth_movers_distance.py": [0.97],
    "molecules.py": [0.95],
    "protein_hits.py": [0.98],
    "proteins.py": [0.98],
    "ranking.py": [0.92],
    "spam.py": [0.97],
    "tangent_distance.py": [0.86, 0.88, 0.95, 0.96],
    "time_series.py": [0.97],
}


@pytest.mark.parametrize("page", [name for name, blocks in CODE.items() if blocks])
def test_page(page, capsys):
    exec("\n".join(CODE[page]), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example(script, capsys, monkeypatch):
    if script.name == "molecules.py":
        pytest.importorskip("rdkit")
    monkeypatch.setattr("sys.argv", [script.name])
    runpy.run_path(str(script))
    printed = capsys.readouterr().out
    scores = re.findall(r"(?:accuracy|NDCG@5|R²) (\S+)", printed)
    for score, floor in zip(scores, FLOORS[script.name], strict=True):
        assert float(score) > floor, printed


def test_each_measure_has_a_worked_value():
    page = (ROOT / "docs" / "measures.md").read_text("utf-8")
    rows = re.findall(r"^\| `(.+)` \| `(.+)` \| `(.+)` \| .* = ([\d.]+) \|$", page, re.M)
    measures = [eval(row[0], vars(csim)) for row in rows]
    for measure, (_, sample, landmarks, value) in zip(measures, rows, strict=True):
        found = csim.pairwise(eval(f"[{sample}]"), eval(f"[{landmarks}]"), measure)[0, 0]
        assert round(found, 4) == float(value), measure
    classes = {each for each in vars(csim).values() if isinstance(each, type)}
    others = {each for each in classes if issubclass(each, Measure)} - {*map(type, measures)}
    cut_at_random = {csim.Shapelets, csim.TimeSeries}
    assert others == {csim.Precomputed, csim.Function, csim.Compiled, Measure} | cut_at_random


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


PUBLIC = [
    getattr(module, name)
    for module in (csim, csim.plot, csim.dask)
    for name in module.__all__
    if callable(getattr(module, name))
]


@pytest.mark.usefixtures("ax")
@pytest.mark.parametrize("subject", PUBLIC, ids=lambda each: each.__name__)
def test_each_public_name_has_an_example(subject):
    example = doctest.DocTestParser().get_doctest(subject.__doc__, {}, subject.__name__, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried > 1
    assert not failed
