import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.options.quantities import bytes_text, minutes, number_text, seconds, size, threshold


@given(st.integers(0, 99), st.integers(0, 99), st.integers(0, 99), st.sampled_from(["", " "]))
def test_the_parts_of_a_length_of_time_add_up(h, m, s, gap):
    assert seconds(f"{h}H{gap}{m}{gap}min{gap}{s}s") == 3600 * h + 60 * m + s


@given(st.integers(1, 99))
def test_a_percentage_and_its_share_are_the_same(percent):
    assert threshold(f"{percent}%") == threshold(percent / 100) == percent / 100


@given(st.integers(1, 10**10))
def test_a_length_of_time_is_read_as_it_was_written(milliseconds):
    assert seconds(number_text(milliseconds / 1000)) == milliseconds / 1000


@given(st.integers(1, 9999), st.integers(0, 11))
def test_a_size_is_read_as_it_was_written(digits, zeros):
    assert size(bytes_text(digits * 10**zeros)) == digits * 10**zeros


@pytest.mark.parametrize(
    ("read", "typed", "value"),
    [
        (seconds, 90, 90),
        (size, "1.5 GB", 1.5e9),
        (size, "2k", 2000),
        (minutes, "90", 90),
        (minutes, "61s", 2),
        (minutes, "0", 1),
        (threshold, "150%", 1.5),
    ],
)
def test_quantities(read, typed, value):
    assert read(typed) == value


@pytest.mark.parametrize(
    ("read", "typed"),
    [(seconds, ""), (seconds, "-5"), (seconds, "1h3x"), (size, "1,5GB"), (threshold, "5"), (threshold, "nan%")],
)
def test_nothing_is_half_understood(read, typed):
    with pytest.raises(InputError, match="such as"):
        read(typed)
