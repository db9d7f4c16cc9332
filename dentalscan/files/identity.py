"""Which scan a result comes from, and which scans are one patient's.

No mesh format names its patient, so the evidence is the path: two scans are one patient's only if their paths are the
same but for the words that name the jaw and the time point.
"""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from dentalscan.files.digests import text_digest

_WORD = r"(?P<upper>upper(?:[ _-]?jaw)?(?:[ _-]?scan)?|maxilla(?:ry)?)|(?P<lower>lower(?:[ _-]?jaw)?(?:[ _-]?scan)?|mandib(?:le|ule|ular))"  # noqa: E501
_LETTER = r"(?P<upper>u|mx)|(?P<lower>l|md)"
_TIME = r"(?:[ _-]?(?P<time>T\d)(?![^\W_]))?"
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"
# From the surest sign to the least sure: "Flower_U" is an upper jaw, and "L_Smith_upper" too.
_JAW_SIGNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (f"{_START}(?:{_WORD}){_TIME}", f"{_START}(?:{_LETTER}){_TIME}{_END}", f"(?:{_WORD}){_TIME}")
]


@dataclass(frozen=True)
class Identity:
    """A digest of a scan's `surface`, and the file that it was read from. Either may be unknown."""

    surface: str | None = None
    source: Path | None = None

    @property
    def location(self) -> str:
        """A digest of the path, which tells it again without giving it away."""
        return text_digest(str(self.source)) if self.source else ""


@dataclass(frozen=True)
class NameParts:
    """What a name says: "P1_UpperT2" is the `rest` "P1", the `jaw` "upper" and the `time` point "T2"."""

    rest: str
    jaw: str | None = None
    time: str = ""


def split_name(name: str) -> NameParts:
    """Take a file's stem or a folder's name apart. In the rest, hyphens stand for all separators."""
    for sign in _JAW_SIGNS:
        if matches := list(sign.finditer(name)):
            last = matches[-1]
            rest = _hyphenated(f"{name[: last.start()]}-{name[last.end() :]}")
            return NameParts(rest, "upper" if last["upper"] else "lower", (last["time"] or "").upper())
    return NameParts(_hyphenated(name))


def folded(name: str) -> str:
    """Equal for names that Windows or macOS would take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def patient_key(stem: str, source: Path | None) -> str | None:
    """Equal for one patient's scans, and None where nothing says whose a scan is.

    `stem` is the name asked for the scan's results, and `source` an absolute path. A name that someone chose, unlike
    one that came with the file, says by itself whose the scan is.
    """
    asked = split_name(stem)
    if asked.rest and asked.jaw and not (source and stem.startswith(source.stem)):
        return text_digest(folded(asked.rest))
    if source is None or (own := split_name(source.stem)).jaw is None:
        return None
    folders = (_without_role(folder, own) for folder in source.parent.parts)
    return text_digest("/".join([*filter(None, folders), folded(own.rest)]))


def case_name(name: str) -> str:
    """A name without its jaw, in which ALI_IOS, ASO and AREG find one whole patient's name and nothing else.

    They end a patient's name at the first dot or underscore, take "T1" and "T2" out of it, and look for the jaw
    anywhere: in "upper", and in fragments as short as "_U", "L_" and "Md".
    """
    case = re.sub(r"(?i)(upp|low)(?=er)|(maxi)(?=lla)|(mandi)(?=b)", r"\g<0>-", split_name(name).rest)
    return re.sub(r"M(?=[dx])|[UL]$|(?<=[^\W_])T(?=[12])|T(?=[12][^\W_])", lambda letter: letter[0].lower(), case)


def _without_role(folder: str, scan: NameParts) -> str:
    """A folder's name without the scan's own jaw or time point, since data sets are often sorted by those."""
    if folder.upper() == scan.time:
        return ""
    parts = split_name(folder)
    return parts.rest if parts.jaw == scan.jaw else folder


def _hyphenated(name: str) -> str:
    return re.sub(r"[\s_.-]+", "-", name).strip("-")
