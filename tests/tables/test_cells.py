import pytest
from hypothesis import given
from hypothesis import strategies as st

from sinterwatch.tables.cells import as_number, as_text


@given(st.floats(-1e9, 1e9), st.integers(0, 4), st.sampled_from([",.", ".,", " ,", "'."]))
def test_numbers_in_any_countrys_form_keep_their_value(number, decimals, marks):
    text = f"{number:,.{decimals}f}".translate(str.maketrans(",.", marks))
    assert as_number(text, marks[1]) == float(f"{number:.{decimals}f}")


@pytest.mark.parametrize(
    "value", ["12 kg", "1,2,3", "1_000", "0x10", "inf", "1e999", "10²", "<0.01", 10**400, [1], "."]
)
def test_what_is_not_a_finite_number_is_refused(value):
    with pytest.raises(ValueError, match="number"):
        as_number(value)


def test_an_id_is_the_same_as_a_number_or_as_text():
    assert [as_text(value) for value in (12, 12.0, " 12", "12.0", "012")] == [*["12"] * 4, "012"]
