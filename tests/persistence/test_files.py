import io
import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from Bio.Align import substitution_matrices
from Bio.Seq import Seq
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import RepeatedKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline

import csim
from csim.measures.registry import MEASURES
from csim.persistence.format2 import ESTIMATORS, RECORDS, fields_of
from fuzz.saved_models import forge, members_of
from tests.processes import ROOT, run_python
from tests.saved.cases import CASES, CURRENT, FOLDER, LATER_CASES, outputs_of

SAVED = FOLDER / "LandmarkRegressor.csim"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def round_trip(model, path, **code):
    csim.save(model, path)
    return csim.load(path, **code)


@pytest.mark.parametrize(
    ("folder", "name"),
    [(FOLDER, name) for name in CASES] + [(CURRENT, name) for name in CASES | LATER_CASES],
    ids=lambda each: getattr(each, "name", each),
)
def test_every_format_still_loads(name, folder):
    case = (CASES | LATER_CASES)[name]
    model = csim.load(folder / f"{name}.csim", **case.code)
    expected = json.loads((folder / f"{name}.json").read_text())
    found = outputs_of(model, case.samples)
    if (name, folder) == ("LandmarkOrdinalRegressor", FOLDER):  # No probabilities are on record.
        found = found[:, [0, -1]]
    assert_allclose(found, expected, rtol=1e-4, atol=1e-5)
    assert repr(model) == repr(case.model)


def test_every_estimator_has_a_file():
    public = {
        name for name, each in vars(csim).items() if isinstance(each, type) and hasattr(each, "fit")
    }
    assert public == {each.__name__ for each in ESTIMATORS} <= CASES.keys()


def test_a_new_process_predicts_the_same_without_pickle(path, blobs):
    X = pd.DataFrame(blobs[0], columns=list("abcd"))
    model = csim.LandmarkClassifier(random_state=0).fit(X, np.array(["x", "y", "é"])[blobs[1]])
    csim.save(model, path)
    done = run_python(
        f"""
        import json, sys, pandas, csim
        sys.addaudithook(lambda event, _: event == "pickle.find_class" and sys.exit("pickle"))
        model, X = csim.load({str(path)!r}), pandas.DataFrame({X.to_dict("list")})
        print(json.dumps([model.predict_proba(X).tolist(), list(model.classes_)]))
        """
    )
    assert json.loads(done.stdout) == [model.predict_proba(X).tolist(), ["x", "y", "é"]]
    with pytest.raises(ValueError, match="feature names"):
        csim.load(path).predict(X[list("bac")])


def test_parameters_and_attributes_come_back(path, blobs):
    model = csim.LandmarkClassifier(
        csim.Manhattan(np.arange(4)),
        landmarks=pd.DataFrame(blobs[0][:9]),
        transfer=("log", csim.Exponential(np.float32(2))),
        alpha=np.array([1, 0.1]),
        cv=StratifiedKFold(3, shuffle=True, random_state=1),
        class_weight={0: 1, 1: 2.5, 2: 1},
        dtype=np.float32,
        random_state=np.random.RandomState(3),
    ).fit(*blobs)
    loaded = round_trip(model, path)
    assert vars(loaded).keys() == vars(model).keys()
    assert repr(loaded.cv_results_) == repr(model.cv_results_)
    assert_array_equal(loaded.embedding_.transform(blobs[0]), model.embedding_.transform(blobs[0]))
    assert_array_equal(clone(loaded).fit(*blobs).coef_, clone(model).fit(*blobs).coef_)


def test_training_goes_on_after_loading(path, blobs):
    model = csim.PegasosClassifier(random_state=np.random.default_rng(0)).partial_fit(
        *blobs, [0, 1, 2]
    )
    assert_array_equal(
        round_trip(model, path).partial_fit(*blobs).coef_, model.partial_fit(*blobs).coef_
    )


def test_biopythons_objects(path):
    measure = csim.Alignment(substitution_matrices.load("PAM30"))
    model = csim.LandmarkEmbedding(measure, landmarks=[Seq("MKW"), Seq("HC")]).fit(["MK"])
    assert_array_equal(round_trip(model, path).transform(["MHW"]), model.transform(["MHW"]))


def test_a_table_of_landmarks_for_a_function(path):
    X = pd.DataFrame(
        {
            "count": pd.array([1, None], "Int64"),
            "town": ["Ayr", None],
            "band": pd.cut([1, 9], 2),
            "seen": pd.to_datetime(["2020-01-01", None], utc=True),
            "tags": [{"a": [b"1"]}, (float("inf"),)],
        },
        index=["p", "q"],
    )
    measure = csim.Function(lambda a, b: 0, "distance")
    loaded = round_trip(csim.LandmarkEmbedding(measure).fit(X), path, similarity=measure)
    pd.testing.assert_frame_equal(loaded.landmarks_, X)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"transfer": np.sqrt}, r"similarity=csim.Function\(f, kind='similarity'\)"),
        ({"similarity": max}, "transfer=f"),
        ({"similarity": csim.Function(max, "distance"), "transfer": abs}, "of kind 'similarity'"),
    ],
)
def test_own_functions_must_be_handed_in(code, message):
    with pytest.raises(ValueError, match=message):
        csim.load(FOLDER / "own_functions.csim", **code)


@pytest.mark.parametrize("code", [{"scoring": lambda *_: 0}, {"cv": RepeatedKFold(n_repeats=1)}])
def test_code_that_prediction_does_not_need_is_dropped_aloud(path, blobs, code):
    model = csim.LandmarkRegressor("linear", n_landmarks=4, **code).fit(*blobs)
    with pytest.warns(UserWarning, match="is code"):
        loaded = round_trip(model, path)
    assert (loaded.cv, loaded.scoring) == ("auto", None)
    assert code.items() <= model.get_params().items()


def test_what_cannot_be_saved(path):
    measure = csim.Function(lambda a, b: 0, "distance")
    with pytest.raises(TypeError, match="holds a function, which is not data"):
        csim.save(csim.LandmarkEmbedding(measure).fit([lambda: 0]), path)
    with pytest.raises(NotFittedError):
        csim.save(csim.LandmarkClassifier(), path)
    with pytest.raises(TypeError, match="not a Pipeline"):
        csim.save(make_pipeline(csim.LandmarkEmbedding()), path)
    assert not os.listdir(path.parent)


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file(path, monkeypatch, failure):
    def fail(_file):
        raise failure

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(failure):
        csim.save(csim.load(SAVED), path)
    assert (os.listdir(path.parent), path.read_text()) == (["model"], "old")


@pytest.mark.parametrize("length", [0, 3, 100, 3000, -30, -1])
def test_truncated(path, length):
    path.write_bytes(SAVED.read_bytes()[:length])
    with pytest.raises(ValueError, match="is truncated"):
        csim.load(path)


def test_altered(path):
    path.write_bytes(SAVED.read_bytes().replace(b'"gaussian"', b'"gaussiam"'))
    with pytest.raises(ValueError, match="is altered"):
        csim.load(path)
    members = members_of(SAVED)
    digests = json.loads(members["manifest.json"])["sha256"]
    forge(path, members | {"model.json": b"1"}, sha256=digests)
    with pytest.raises(ValueError, match=r"is altered: model\.json doesn't match its checksum"):
        csim.load(path)
    path.write_text("X,y")
    with pytest.raises(ValueError, match="no saved model"):
        csim.load(path)


@pytest.mark.parametrize(
    "array",
    [np.array([print], object), np.full((2, 3), np.nan), np.zeros((2, 4)), np.zeros((2, 3), int)],
)
@pytest.mark.parametrize("version", [1, 2])
def test_forged_weights(path, array, version):
    if version == 2:
        csim.save(csim.load(SAVED), path)
    members, file = members_of(path if version == 2 else SAVED), io.BytesIO()
    document = json.loads(members["model.json"])
    coef = (
        document["model"]["LinearModel"]["coef"]
        if version == 2
        else document["LandmarkRegressor"]["coef_"]
    )
    number = coef["array"]
    np.save(file, array)
    forge(path, members | {f"arrays/{number}.npy": file.getvalue()})
    with pytest.raises(ValueError, match="is altered"):
        csim.load(path)


def test_an_empty_point_set_is_blamed_on_the_file(path):
    members, file = members_of(CURRENT / "KernelRegressor.csim"), io.BytesIO()
    landmarks = json.loads(members["model.json"])["model"].popitem()[1]["landmarks"]["Landmarks"]
    name = f"arrays/{landmarks['samples']['PointSets']['offsets']['array']}.npy"
    np.save(file, np.load(io.BytesIO(members[name])).clip(2))
    forge(path, members | {name: file.getvalue()})
    with pytest.raises(ValueError, match=r"is altered.*empty"):
        csim.load(path)


def test_a_forged_function_is_not_imported(path, capsys):
    members = members_of(FOLDER / "own_functions.csim")
    document = json.loads(members["model.json"])
    document["LandmarkClassifier"]["similarity_"] = {
        "Compiled": {"f": "this:s", "kind": "distance"}
    }
    forge(path, members | {"model.json": json.dumps(document).encode()})
    with pytest.raises(ValueError, match="your own function"):
        csim.load(path, transfer=abs)
    assert not capsys.readouterr().out


def test_newer(path):
    forge(path, members_of(SAVED) | {"more": b""}, version=3)
    with pytest.raises(ValueError, match=r"is newer.*version 3.*Upgrade"):
        csim.load(path)


def test_oversized(path):
    members, header = members_of(SAVED), io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    for content in (header.getvalue(), bytes(2**27)):
        forge(path, members | {"arrays/0.npy": content})
        with pytest.raises(ValueError, match="is oversized"):
            csim.load(path)
    os.truncate(path, 2**35)
    with pytest.raises(ValueError, match="is oversized"):
        csim.load(path)


def names_in(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield str(key)
        yield from names_in(value) if isinstance(value, dict | list) else ()


@pytest.mark.parametrize("name", CASES | LATER_CASES)
def test_a_new_file_is_plain_json_and_arrays_that_predict_the_same(name, path):
    case = (CASES | LATER_CASES)[name]
    model = csim.load((FOLDER if name in CASES else CURRENT) / f"{name}.csim", **case.code)
    loaded = round_trip(model, path, **case.code)
    assert_array_equal(outputs_of(loaded, case.samples), outputs_of(model, case.samples))
    assert vars(loaded).keys() == vars(model).keys()
    members = members_of(path)
    assert json.loads(members.pop("manifest.json"))["version"] == 2
    assert [key for key in names_in(json.loads(members.pop("model.json"))) if key[0] == "_"] == []
    assert sorted(members) == sorted(f"arrays/{number}.npy" for number in range(len(members)))
    for content in members.values():
        assert not np.load(io.BytesIO(content), allow_pickle=False).dtype.hasobject


def test_every_measure_has_a_file():
    cases = CASES | LATER_CASES
    models = [csim.load(CURRENT / f"{name}.csim", **case.code) for name, case in cases.items()]
    found = {type(each.similarity_) for each in models if hasattr(each, "similarity_")}
    assert found == {*MEASURES.values()}


def test_the_manual_lists_every_field():
    page = (ROOT / "docs" / "saving.md").read_text("utf-8")
    rows = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", page, re.M))
    for name, record in RECORDS.items():
        assert re.findall(r"\*\*(\w+)\*\*", rows[name]) == fields_of(record), name
    for measure in MEASURES.values():
        assert all(f"`{name}`" in page for name in measure.saved_attributes)


@pytest.mark.parametrize(
    ("values", "bits"),
    [([0, 1], 1), ([0, 255], 8), ([-3, 999], 16), ([0.5, -0.0], 32), ([0.1, 1], 64)],
)
def test_a_file_is_no_bigger_than_its_landmarks_need(path, random, values, bits):
    X = random.choice(np.array(values, float), (200, 2048))
    model = csim.LandmarkEmbedding("tanimoto", landmarks=X).fit(X[:2])
    loaded = round_trip(model, path)
    assert path.stat().st_size < X.size * bits / 8 + 3000
    assert loaded.landmarks_.tobytes() == loaded.landmarks.tobytes() == X.tobytes()
    assert not np.shares_memory(loaded.landmarks_, loaded.landmarks)


def test_series_of_unequal_lengths_share_one_member(path, random):
    X = [random.random(5 + number % 7) for number in range(300)]
    loaded = round_trip(csim.LandmarkEmbedding("dtw", n_landmarks="all").fit(X), path)
    assert path.stat().st_size < 8 * sum(map(len, X)) + 4000
    assert [each.tolist() for each in loaded.landmarks_] == [each.tolist() for each in X]


@pytest.mark.parametrize("fault", [KeyError, AttributeError, ValueError, MemoryError])
@pytest.mark.parametrize(
    "place",
    [
        "csim.persistence.set_model",
        "csim.persistence.format1._task",
        "csim.persistence.format2._is_a",
    ],
)
def test_a_fault_of_the_loader_is_not_blamed_on_the_file(monkeypatch, place, fault):
    def fail(*_arguments):
        raise fault("of the loader")

    monkeypatch.setattr(place, fail)
    with pytest.raises(fault, match=r"^'?of the loader"):
        csim.load(SAVED)
