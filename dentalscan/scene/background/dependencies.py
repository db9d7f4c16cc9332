"""Installing, with the user's consent, the packages that Slicer lacks. Slicer's own packages keep their versions."""

import importlib
import os
import platform
import re
import sys
from functools import partial
from importlib import metadata

import slicer

from dentalscan.errors import DentalScanError
from dentalscan.scene.application import _, has_application
from dentalscan.scene.background.installing import Install, install, release
from dentalscan.scene.background.task import Result, Steps
from dentalscan.scene.background.worker import PRIVATE_PACKAGES

MINIMUM_VERSIONS = {
    "torch": "2.2",
    "safetensors": "0.4",
    "manifold3d": "3.2.1",
    "psutil": "5.9",
    "threadpoolctl": "3.5",
}
_SLICERS_OWN = ("numpy", "scipy", "vtk", "pillow")


class InstallError(RuntimeError):
    """A package could not be installed. `log` is the end of what pip printed."""

    def __init__(self, message: str, log: str) -> None:
        super().__init__(message)
        self.log = log


def missing_packages() -> list[str]:
    """Names of the packages that are absent or too old. Nothing is imported to find out."""
    missing = [name for name, minimum in MINIMUM_VERSIONS.items() if release(_version(name)) < release(minimum)]
    if _is_intel_mac() and release(_version("numpy")) >= (2,) and not (PRIVATE_PACKAGES / "numpy").is_dir():
        missing.append("numpy")
    return missing


def with_packages(steps: Steps[Result]) -> Steps[Result]:
    """The same steps, after asking for and installing whatever they lack."""
    if missing := missing_packages():
        names = ", ".join(missing)
        _ask(names)
        for step in _installs(missing):
            if log := (yield partial(install, step)):
                message = _("{names} could not be installed. {cause}").format(names=names, cause=_cause(log))
                raise InstallError(message, log)
        importlib.invalidate_caches()
        if unseen := ", ".join(missing_packages()):
            message = _("pip reported success, but Slicer cannot see {names}. Check where pip is set to install.")
            raise DentalScanError(message.format(names=unseen))
    return (yield from steps)


def _ask(names: str) -> None:
    if not has_application():
        raise DentalScanError(f"DentalScan needs these packages; install them with pip: {names}")
    question = _(
        "DentalScan needs to download and install these Python packages, once: {names}.\n\n"
        "This can take several minutes and, with an NVIDIA graphics card, a few gigabytes. No scan is sent anywhere."
    )
    if not slicer.util.confirmOkCancelDisplay(question.format(names=names)):
        message = _("DentalScan cannot run without {names}. Try again and choose OK to install.")
        raise DentalScanError(message.format(names=names))


def _installs(missing: list[str]) -> list[Install]:
    pins = tuple(f"{name}=={_version(name)}" for name in _SLICERS_OWN if _version(name))
    wanted = {name: f"{name}>={MINIMUM_VERSIONS[name]}" for name in missing if name in MINIMUM_VERSIONS}
    steps = []
    # light-the-torch, which Slicer's PyTorch extension also uses, picks the build that suits the graphics driver.
    # There is nothing to pick on macOS, nor from a folder of wheels.
    if "torch" in wanted and sys.platform != "darwin" and not os.environ.get("PIP_NO_INDEX"):
        steps += [Install("pip", ("light-the-torch>=0.8",), pins)]
        steps += [Install("light_the_torch", (wanted.pop("torch"),), pins)]
    if wanted:
        steps.append(Install("pip", tuple(wanted.values()), pins))
    # Slicer for macOS is an Intel program, and the only torch for it needs numpy 1. So the worker gets its own numpy.
    if "numpy" in missing:
        steps.append(Install("pip", ("--target", str(PRIVATE_PACKAGES), "numpy>=1.26.4,<2"), ()))
    return steps


def _cause(log: str) -> str:
    """The first cause that fits. Without a connection, pip also ends by saying that no version was found."""
    causes = {
        r"Errno 28|No space left|WinError 112": _("The disk is full. Free some space and try again."),
        r"Errno (13|30)\b|WinError 5\b": _(
            "Slicer's folder cannot be written to. Install Slicer in a folder of your own, or ask an administrator."
        ),
        r"WinError 206|Long Path": _("A path is too long for Windows. Install Slicer in a folder with a shorter name."),
        r"CERTIFICATE_VERIFY_FAILED|SSLError": _(
            "The server's certificate was refused, as happens behind a firewall that inspects traffic."
        ),
        r"ProxyError": _("The proxy server refused the connection."),
        r"NewConnectionError|NameResolutionError|Connect(ion)?(Timeout|Reset)?Error|timed out": _(
            "The package server cannot be reached. Connect to the internet, or install without it as the manual says."
        ),
        r"ResolutionImpossible": _("No release works with the versions of numpy, scipy, VTK and pillow in Slicer."),
        r"No matching distribution": _("No release for this system and Python was found where pip looked."),
    }
    for pattern, cause in causes.items():
        if re.search(pattern, log):
            return cause
    lines = [line for line in log.splitlines() if line.strip()]
    return next((line for line in lines if line.startswith("ERROR")), " ".join(lines[-2:]))


def _is_intel_mac() -> bool:
    return sys.platform == "darwin" and platform.machine() == "x86_64"


def _version(name: str) -> str:
    try:
        return metadata.version(name) or ""
    except metadata.PackageNotFoundError:
        return ""
