"""Installing, with the user's consent, the packages that Slicer lacks. Slicer's own packages keep their versions."""

import contextlib
import importlib
import os
import platform
import re
import sys
import tempfile
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import slicer

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, has_application
from dentalscan.scene.worker import PRIVATE_PACKAGES

MINIMUM_VERSIONS = {"torch": "2.2", "safetensors": "0.4"}
_SLICERS_OWN = ("numpy", "scipy", "vtk", "pillow")
_WHEELS_ONLY = "--only-binary=:all:"


def missing_packages() -> list[str]:
    """Names of the packages that are absent or too old. Nothing is imported to find out."""
    missing = [name for name, minimum in MINIMUM_VERSIONS.items() if _numbers(_version(name)) < _numbers(minimum)]
    if _is_intel_mac() and _numbers(_version("numpy")) >= (2,) and not (PRIVATE_PACKAGES / "numpy").is_dir():
        missing.append("numpy")
    return missing


def require_packages() -> None:
    """Return if the worker has all it needs. Otherwise ask and install, or raise with what to do next."""
    missing = missing_packages()
    if not missing:
        return
    names = ", ".join(missing)
    if not has_application():
        raise DentalScanError(f"DentalScan needs these packages; install them with pip: {names}")
    question = _(
        "DentalScan needs to download and install these Python packages, once: {names}.\n\n"
        "This can take several minutes and, with an NVIDIA graphics card, a few gigabytes. No scan is sent anywhere."
    )
    if not slicer.util.confirmOkCancelDisplay(question.format(names=names)):
        message = _("DentalScan cannot run without {names}. Try again and choose OK to install.")
        raise DentalScanError(message.format(names=names))
    try:
        with _slicers_packages_pinned():
            _install(missing)
    except DentalScanError:
        raise
    except Exception as error:
        raise DentalScanError(_failure(names)) from error
    importlib.invalidate_caches()
    if missing_packages():
        raise DentalScanError(_failure(names))


def _install(missing: list[str]) -> None:
    wanted = [name for name in missing if name in MINIMUM_VERSIONS]
    # Slicer for macOS is an Intel program. The only torch for it needs numpy 1, and the PyTorch extension would
    # downgrade Slicer's numpy to suit. So there pip installs torch, and the worker gets a numpy of its own.
    if "torch" in wanted and not _is_intel_mac():
        _install_torch()
        wanted.remove("torch")
    if wanted:
        slicer.util.pip_install([_WHEELS_ONLY, *(f"{name}>={MINIMUM_VERSIONS[name]}" for name in wanted)])
    if "numpy" in missing:
        with _environment("PIP_CONSTRAINT", ""):
            slicer.util.pip_install([_WHEELS_ONLY, "--target", str(PRIVATE_PACKAGES), "numpy>=1.26.4,<2"])


def _install_torch() -> None:
    try:
        import PyTorchUtils
    except ModuleNotFoundError:
        # "Install from file" does not bring the extensions that this one depends on.
        manager = slicer.app.extensionsManagerModel()
        if manager and manager.installExtensionFromServer("PyTorch", False):
            message = _("The PyTorch extension is installed. Save your work, restart Slicer and try again.")
        else:
            message = _(
                "DentalScan needs the PyTorch extension. With an internet connection, install it under "
                "View > Extensions Manager, restart Slicer and try again."
            )
        raise DentalScanError(message) from None
    PyTorchUtils.PyTorchUtilsLogic().installTorch(torchVersionRequirement=f">={MINIMUM_VERSIONS['torch']}")


def _failure(names: str) -> str:
    return _(
        "{names} could not be installed. Check the internet connection, proxy and free disk space, then try again. "
        "View > Error Log has the details, and DentalScan's manual says how to install without internet."
    ).format(names=names)


@contextlib.contextmanager
def _slicers_packages_pinned() -> Iterator[None]:
    """Constrain every pip that starts meanwhile, the PyTorch extension's included."""
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder) / "constraints.txt"
        pins.write_text("".join(f"{name}=={_version(name)}\n" for name in _SLICERS_OWN if _version(name)))
        # pip splits this variable at spaces, which a URI does not have.
        with _environment("PIP_CONSTRAINT", f"{os.environ.get('PIP_CONSTRAINT', '')} {pins.as_uri()}".strip()):
            yield


@contextlib.contextmanager
def _environment(name: str, value: str) -> Iterator[None]:
    before = os.environ.get(name)
    os.environ[name] = value
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


def _is_intel_mac() -> bool:
    return sys.platform == "darwin" and platform.machine() == "x86_64"


def _version(name: str) -> str:
    try:
        return metadata.version(name) or ""
    except metadata.PackageNotFoundError:
        return ""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
