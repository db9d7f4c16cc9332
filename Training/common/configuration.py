"""TOML configs that build on one another."""

import math
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

from dentalscan.errors import DentalScanError


def load_config(name: str | Path, folder: Path, overrides: Iterable[str] = ()) -> dict[str, Any]:
    """The tables of a config file, or of the one of that name in `folder`.

    A file's `base` names the config that it changes. Each override is `table.key=value`, the value in TOML.
    """
    path = Path(name) if Path(name).is_file() else folder / f"{name}.toml"
    if not path.is_file():
        names = ", ".join(sorted(file.stem for file in folder.glob("*.toml")))
        raise DentalScanError(f"{name}: no such config; give a TOML file or one of {names}")
    config = _parse(path.read_text(encoding="utf-8-sig"), str(path))
    if "base" in config:
        config = merged(load_config(config.pop("base"), folder), config)
    for override in overrides:
        config = merged(config, _parse(override, f"--set {override}"))
    return config


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, table by table."""
    nested = {key for key, value in changes.items() if isinstance(value, dict) and isinstance(base.get(key), dict)}
    return base | changes | {key: merged(base[key], changes[key]) for key in nested}


def wrong_kinds(config: object) -> Iterator[str]:
    """A sentence for each field of a dataclass whose value is not of its annotated kind."""
    for name, kind in get_type_hints(type(config)).items():
        value = getattr(config, name)
        if get_origin(kind) is Literal and value not in get_args(kind):
            yield f"{name} is one of {', '.join(get_args(kind))}, not {value!r}"
        elif kind == list[int] and not (isinstance(value, list) and value and all(map(_is_count, value))):
            yield f"{name} is a list of whole numbers above zero, not {value!r}"
        elif kind is bool and not isinstance(value, bool):
            yield f"{name} is true or false, not {value!r}"
        elif kind in (int, float) and not (type(value) in (int, kind) and 0 <= value < math.inf):
            yield f"{name} is a {'whole ' if kind is int else ''}number that is not negative, not {value!r}"


def _is_count(value: object) -> bool:
    return type(value) is int and value > 0


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DentalScanError(f"{source}: not valid TOML ({error})") from error
