"""Install the packaged archive into a throwaway profile, run the desktop tests, and fail on any traceback."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from Testing.data import DATA
from Testing.desktop.display import xvfb
from Utilities import package

HERE = Path(__file__).resolve().parent
LONGEST_SECONDS = 7200  # The first run in a new Slicer downloads torch.
# Slicer then neither reads nor writes the user's settings, and has no server to ask for updates.
THROWAWAY = ("--disable-settings", "--ignore-slicerrc", "--no-splash")


def run(slicer, script, environment, *options):
    """Run a script in Slicer, and return all that it printed."""
    command = [slicer, *THROWAWAY, *map(str, options), "--python-script", str(HERE / script)]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8", "errors": "replace"}
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        environment = environment | {"DISPLAY": xvfb()}
    done = subprocess.run(command, env=environment, timeout=LONGEST_SECONDS, **output)
    return done.stdout + (f"\nSlicer ended with code {done.returncode}\n" if done.returncode else "")


def walk(options, profile):
    """The outcome of each test by name, which is empty if it passed and None if it was skipped, and Slicer's log."""
    request = {"profile": str(profile), "root": str(package.ROOT), "pattern": options.k, "pictures": options.pictures}
    request |= {"data": str(DATA), "walks": ["timing"] if options.timing else ["teeth", "abutment"]}
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"DENTALSCAN_DESKTOP_TEST": json.dumps(request), "XDG_CONFIG_HOME": str(profile / "settings")}
    log = run(options.slicer, "install.py", environment, "--no-main-window")
    modules = next(profile.glob("extensions/**/qt-scripted-modules"), None)
    outcomes = {"the archive installs": "" if modules else "Slicer did not install it"}
    if modules:
        log += run(options.slicer, "inside.py", environment, "--additional-module-paths", modules)
        results = profile / "outcomes.json"
        outcomes |= json.loads(results.read_text()) if results.exists() else {"the tests finish": "Slicer stopped"}
    faults = re.findall(r"Traceback \(most recent call last\)|Slicer ended with code \S+", log)
    return outcomes | {"the log holds no traceback": "; ".join(faults)}, log


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("slicer", help="Slicer's executable")
    parser.add_argument("-k", default="", metavar="PATTERN", help="only the tests whose names match")
    parser.add_argument("--pictures", type=os.path.abspath, metavar="FOLDER", help="save screenshots there")
    parser.add_argument("--timing", action="store_true", help="measure stalls and the drag rate instead")
    options = parser.parse_args()
    if not os.access(options.slicer, os.X_OK) or not os.path.isfile(options.slicer):
        parser.error(f"{options.slicer!r} is not a program; use make test-slicer SLICER=/path/to/Slicer")
    with tempfile.TemporaryDirectory() as profile:
        outcomes, log = walk(options, Path(profile))
    failed = sum(map(bool, outcomes.values()))
    print(log if failed else "\n".join(re.findall(r"(?m)^Measured: .*", log)))
    for name, failure in outcomes.items():
        print(f"FAILED {name}\n{failure}" if failure else f"{'skipped' if failure is None else 'passed'} {name}")
    print(f"{[*outcomes.values()].count('')} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
