import json
import re
from dataclasses import replace

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imhoff_edge.errors import InputError
from imhoff_edge.model.manifest import Target
from imhoff_export import FORMATS, export_model
from imhoff_export.names import check_prefix, default_prefix, identifiers, quoted
from tests.export.targets import call, example, on_host
from tests.models import probe, small_model

HOSTILE = [
    "*/ int broken = ; /*",
    "/*/ *//*",
    "a??/\n??=error",
    "ends in a backslash\\",
    "*\\\n/ #error",
    "line\r\n[dense]\nbias 1\u2028\x85\x00",
    '"; %s%n {{ 7 * 7 }} {% raw %}',
    "进水氨氮",
    "Temp. (°C) \u202e",
    "int",
    "DO",
    "do",
    "9 DO",
    "",
    "x" * 5000,
]
TRICKY = st.text(st.sampled_from('*/?\\"\n u0_aA') | st.characters())


@pytest.fixture
def model():
    worst = "".join(HOSTILE)
    model = small_model(
        [probe(name, 0.1, unit=name) for name in HOSTILE], Target(worst, worst, 1.0, 0.0, 9.0)
    )
    return replace(model, zone=worst, provenance=replace(model.provenance, estimator=worst))


def test_names_stay_comments_in_c(model, tmp_path, tool):
    source, header = (tmp_path / f"{default_prefix(model.target.name)}.{end}" for end in "ch")
    export_model(model, "c", tmp_path)
    assert "hold" in on_host([source, "selftest.c"], tmp_path, tool, ["-trigraphs"])
    code = call(tool("gcc"), "-E", "-P", "-trigraphs", header, cwd=tmp_path)
    assert re.fullmatch(r"[\w\s{}()\[\],;=*]+", code, re.ASCII)
    assert len(re.findall(r"_INPUT_\w+ = \d+", code)) == len(HOSTILE)
    assert '"进水氨氮"' in header.read_text(encoding="utf-8")


def test_names_read_back_from_flat_and_onnx(model, tmp_path):
    export_model(model, "flat", tmp_path, "a")
    export_model(model, "onnx", tmp_path, "a")
    manual = {}
    exec(example("def operate("), manual)
    sections = manual["read"](tmp_path / "a.txt")
    assert [entries["name"] for kind, entries in sections if kind == "input"] == HOSTILE
    assert sections[0][1]["target"] == model.target.name
    notes = {note.key: json.loads(note.value) for note in onnx.load(tmp_path / "a.onnx").metadata_props}
    assert [facts["name"] for facts in notes["inputs"]] == HOSTILE


@given(TRICKY)
def test_any_text_is_quoted_safely_and_reversibly(text):
    literal = quoted(text)
    assert json.loads(literal) == text
    assert literal.isprintable()
    assert not re.search(r"\*/|/\*|\?\?", literal)


@given(st.lists(TRICKY))
def test_any_names_give_distinct_identifiers_and_a_sound_prefix(names):
    endings = identifiers(names)
    assert len(set(endings)) == len(names)
    assert all(re.fullmatch("[A-Z0-9_]+", ending) for ending in endings)
    check_prefix(default_prefix("".join(names)))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "prefix", ["", "4n", "a-b", "../up", "nh4\n", "é", "_a", "x" * 41, "SelfTest", "math", "nul"]
)
def test_a_prefix_that_cannot_work_is_refused(prefix, format, tmp_path):
    with pytest.raises(InputError, match="prefix"):
        export_model(small_model(), format, tmp_path / "out", prefix)
    assert not any(tmp_path.iterdir())
