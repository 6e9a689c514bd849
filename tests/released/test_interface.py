"""A program written against a release keeps working: the interface may only grow."""

import json
from pathlib import Path

from tests.released.interface import fitted_attributes, signatures

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())


def test_released_calls_still_bind():
    present = signatures()
    for name, before in RELEASED["signatures"].items():
        # An argument may gain a default.
        required = {each[0] for each in before if each[2] is None}
        now = [[*each[:2], None] if each[0] in required else each for each in present[name]]
        assert [each for each in before if each not in now] == [], name
        positional = [each for each in before if each[1] == "POSITIONAL_OR_KEYWORD"]
        assert now[: len(positional)] == positional, name
        assert all(each[2] is not None for each in now if each not in before), name


def test_released_attributes_are_still_fitted():
    present = fitted_attributes()
    for name, before in RELEASED["attributes"].items():
        assert {key: present[name].get(key, "absent") for key in before} == before, name
