"""The text that tells the network which tooth and which implant."""

from dentalscan.abutment.parts.catalogue import standard_names
from dentalscan.teeth.numbers import jaw_of

CLIP_WIDTH = 512


def implant_text(system: str, series: str) -> str:
    """One spelling for a system and series, such as "OSSTEM R"."""
    return " ".join(standard_names(system, series))


def prompt_texts(tooth: int, implant: str) -> tuple[str, str, str]:
    """The paper's prompt, such as "Bottom-45 OSSTEM R", and its two halves. CLIP makes one token of each."""
    location = f"{'Top' if jaw_of(tooth) == 'upper' else 'Bottom'}-{tooth}"
    return f"{location} {implant}", location, implant
