"""The engine's messages name no option, since Python and Slicer show them too. The command adds its own."""

import re

# A pattern in a message, and what the command says in its place.
HINTS = {
    r"give its unit as (\w+) or (\w+)": r"give --units \1 or --units \2",
    r"give its unit as (\w+)": r"give --units \1",
    r"give its unit": r"\g<0> with --units",
    r"give the jaw": r"\g<0> with --jaw",
    r"name the tooth": r"\g<0> with --tooth",
    r"[Gg]ive a probe depth": r"\g<0> (such as --probe lingual:3)",
    r"give your own catalogue": r"\g<0> with --catalogue",
    r"the system and the series go together": r"--system and --series go together",
    r"give that as the scan body's axis": r"\g<0> with --scan-body-axis=",
    r"along ([+-]\w); (.*--scan-body-axis=)": r"along \1; \2\1",
    r"healing abutment's size, or the library file": r"\g<0> (--healing-abutment DxH or --scan-body FILE)",
    r"enter the platform and axis": r"\g<0> with --platform and --axis",
    r"No antagonist was given": r"\g<0> with --antagonist",
    r"use fewer workers": r"use fewer --workers",
    r"segment it anew without them": r"\g<0> (dentalscan segment --ignore-labels)",
}


def with_hint(text: str) -> str:
    """A message, with the options that it speaks of named."""
    for pattern, replacement in HINTS.items():
        text = re.sub(pattern, replacement, text)
    return text
