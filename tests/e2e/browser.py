"""Runs the scripts of tests/browser/, which drive Chromium."""

import os
import shutil
import subprocess

from programs import SOURCE

# The first is the same engine without a browser's window, which saves a third of the work.
PROGRAMS = "chromium-headless-shell", "chromium", "chromium-browser"
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, PROGRAMS)), None)
NEEDS = "node, chromium and the packages that `npm ci` installs"
AVAILABLE = CHROMIUM and shutil.which("node") and (SOURCE / "node_modules/playwright-core").exists()


def run_script(name, *args, **env):
    """What the script printed."""
    done = subprocess.run(["node", "--test-reporter=spec", SOURCE / "tests/browser" / name, *args],
                          capture_output=True, text=True, timeout=900,
                          env={**os.environ, "CHROMIUM": CHROMIUM, **env})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
