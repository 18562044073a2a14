"""Sites of two releases with one protocol number must send the same."""

import json

import pytest

from tests.stored import golden

RAISE_IT = "sites now send something else: see tests/stored/README.md"


@pytest.mark.parametrize("name", golden.SPECS)
def test_the_vectors_are_those_of_this_protocol(name):
    expected = json.loads(golden.FILE.read_text())[name]
    assert golden.vectors(golden.SPECS[name]) == expected, RAISE_IT


def test_the_messages_are_those_of_this_protocol():
    assert golden.messages() == json.loads(golden.FILE.read_text())["messages"], RAISE_IT
