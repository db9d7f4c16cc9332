"""What the property tests share: the same examples on every run, and ways to damage a file."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples=60):
    """Each example writes its file anew, so the examples of a test can share its `tmp_path`."""
    unchecked = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(max_examples=examples, derandomize=True, deadline=None, suppress_health_check=unchecked)


@st.composite
def damaged(draw, data, words, within=None):
    """`data` with a few short stretches replaced by any bytes or by some of the format's own `words`."""
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, min(len(data), within or len(data))))
        patch = draw(st.sampled_from(words) | st.binary(max_size=3))
        data = data[:start] + patch + data[start + draw(st.integers(0, 6)) :]
    return data


def in_any_case(word):
    return st.sampled_from([word.lower(), word.upper(), word.title()])


def with_either_decimal_mark(number):
    return st.sampled_from([f"{number:g}", f"{number:.2f}", f"{number:g}".replace(".", ",")])


SPACES = st.sampled_from(["", " ", "  ", "\N{NO-BREAK SPACE}"])
