"""Drives the HTML page in each browser, through page.js."""

import json
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    with subprocess.Popen(["node", Path(__file__).with_name("page.js"), request.param], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as driver:
        yield driver


@pytest.fixture
def browse(tr, browser):
    """Exports the page with these options, follows the steps, and returns what they saw."""
    def follow(*steps, options=()):
        tr("dump", "-o", "profile.html", *options)
        print(json.dumps([str(tr.cwd / "profile.html"), steps]), file=browser.stdin, flush=True)
        seen = json.loads(browser.stdout.readline())
        assert isinstance(seen, list), seen
        return seen

    return follow
