"""TOML configs that build on one another."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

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


def _parse(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise DentalScanError(f"{source}: not valid TOML ({error})") from error
