"""Runs in Slicer: package the extension for this release, and give it to the code behind "Install from file"."""

import json
import os
import runpy
import sys
import traceback
from pathlib import Path

import qt
import slicer


def install(root, profile):
    app, write_archive = slicer.app, runpy.run_path(str(root / "Utilities" / "package.py"))["write_archive"]
    revision = int(app.revision) if sys.platform == "darwin" else None
    archive = write_archive(profile, f"{app.majorVersion}.{app.minorVersion}", revision)
    (profile / "extensions").mkdir()
    settings = qt.QSettings(str(profile / "extensions.ini"), qt.QSettings.IniFormat)
    settings.setValue("Extensions/InstallPath", str(profile / "extensions"))
    settings.sync()
    manager = app.extensionsManagerModel()
    manager.extensionsSettingsFilePath, manager.interactive = settings.fileName(), False
    manager.installExtension(str(archive), False)


try:
    request = json.loads(os.environ["DENTALSCAN_DESKTOP_TEST"])
    install(Path(request["root"]), Path(request["profile"]))
except Exception:
    traceback.print_exc()
slicer.util.exit()
