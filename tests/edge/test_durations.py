import pytest
from hypothesis import given
from hypothesis import strategies as st

from imhoff_edge.durations import HOUR, LONGEST, MINUTE, format_duration, parse_duration
from imhoff_edge.errors import InputError


@given(st.integers(0, LONGEST))
def test_a_duration_reads_back(length):
    assert parse_duration(format_duration(length)) == length


@pytest.mark.parametrize("text", ["90min", "1.5 h", "1h 30min", " 1H30MIN ", "5400 s"])
def test_the_usual_spellings_agree(text):
    assert parse_duration(text) == HOUR + 30 * MINUTE


@pytest.mark.parametrize("text", ["", "5", "-1h", "1h30", "h", "1 fortnight", "999999d", 5])
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        parse_duration(text)
