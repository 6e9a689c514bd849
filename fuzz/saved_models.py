"""A damaged saved model is refused by name. If it loads, using it may raise but never crashes.

Half of the cases get fresh checksums, as a forger would give them.
"""

import hashlib
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

import csim
from fuzz.mutation import mutated, pick
from tests.saved.cases import CASES, FOLDER, LATER_CASES, outputs_of

_VALUES = [None, True, 0, -1, 1, 3, 2**31, 2**63, 10**30, 0.5, -1e308, 1e308, "", "auto", [], [[]]]
_VALUES += [{"float": "nan"}, {"float": "inf"}, {"tuple": []}, {"array": 0}, {"function": None}]
_FILES = sorted(FOLDER.parent.glob("format*/*.csim"))
# What only the later formats can hold is the most varied, so it is drawn more often.
_FILES += 8 * [each for each in _FILES if each.stem in LATER_CASES]
_FAULTS = ("truncated", "altered", "oversized", "newer")


def members_of(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forge(path: Path, members: dict[str, bytes], **manifest: Any) -> None:
    others = {name: content for name, content in members.items() if name != "manifest.json"}
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in others.items()}
    manifest = json.loads(members["manifest.json"]) | {"sha256": digests} | manifest
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (others | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def places_in(node: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(min(len(node), 3)):
            yield node, key
            yield from places_in(node[key])


def mutated_document(content: bytes, random: np.random.Generator) -> bytes:
    document = json.loads(content)
    places = list(places_in(document))
    (node, key), (other, other_key) = pick(random, places), pick(random, places)
    if random.random() < 0.15:
        del node[key]
    else:
        copied = json.loads(json.dumps(other[other_key]))
        node[key] = copied if random.random() < 0.2 else pick(random, _VALUES)
    return json.dumps(document).encode()


def mutated_array(content: bytes, random: np.random.Generator) -> bytes:
    array, file = np.load(io.BytesIO(content)), io.BytesIO()
    if random.random() < 0.2 or array.size == 0:
        return mutated(content, random, [b"99999999999", b"-", b"|O", b"("])
    if array.dtype.kind in "if" and random.random() < 0.6:
        extremes = [np.nan, np.inf, 3e38, 1e-40] if array.dtype.kind == "f" else [2**31 - 1]
        value = np.array(pick(random, [-1, 0, 1000, *extremes])).astype(array.dtype)
        array.flat[random.integers(array.size)] = value
    else:
        wider = np.atleast_1d(array).repeat(2, axis=-1)
        flags = np.asarray(array != np.zeros_like(array))
        array = pick(random, [array.T, array[None], array.ravel()[1:], wider, flags])
    np.save(file, array)
    return file.getvalue()


def try_case(random: np.random.Generator, folder: Path) -> str:
    original, path = pick(random, _FILES), folder / "model"
    case = (CASES | LATER_CASES)[original.stem]
    X = case.samples
    is_forged = random.random() < 0.5
    if is_forged:
        members = members_of(original)
        if random.random() < 0.5:
            members["model.json"] = mutated_document(members["model.json"], random)
        else:
            array = pick(random, [each for each in members if each.endswith(".npy")])
            members[array] = mutated_array(members[array], random)
        forge(path, members)
    else:
        path.write_bytes(
            mutated(original.read_bytes(), random, [b"\xff" * 4, b"PK\x05\x06", b"\0"])
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            model = csim.load(path, **case.code)
        except ValueError as error:
            faults = [fault for fault in _FAULTS if f"model is {fault}" in str(error)]
            if not faults and not (
                is_forged and ("This model" in str(error) or "he model" in str(error))
            ):
                raise
            return faults[0] if faults else "asks for other code"
        if not is_forged:
            intact = csim.load(original, **case.code)
            np.testing.assert_array_equal(outputs_of(model, X), outputs_of(intact, X))
        with suppress(ValueError, TypeError):
            outputs_of(model, X)
    return "loaded"
