"""The engine's messages name no option, since Python and Slicer show them too. The command adds its own."""

import re

# A pattern in a message, and what the command says in its place.
HINTS = {
    r"give its unit as (\w+) or (\w+)": r"give --units \1 or --units \2",
    r"give its unit as (\w+)": r"give --units \1",
    r"give its unit": r"\g<0> with --units",
    r"give the jaw": r"\g<0> with --jaw",
    r"use fewer workers": r"use fewer --workers",
    r"segment it anew without them": r"\g<0> (dentalscan segment --ignore-labels)",
}


def with_hint(text: str) -> str:
    """A message, with the options that it speaks of named."""
    for pattern, replacement in HINTS.items():
        text = re.sub(pattern, replacement, text)
    return text
