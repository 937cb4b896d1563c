"""The manual pages, as mandoc and man see them."""

import os
import re

import pytest

from harness import ROOT, TRACERY, run

PAGES = sorted(page.stem for page in ROOT.glob("doc/man/*.md"))


def show(name):
    done = run("man", "--warnings=w", "-l", f"man/{name}.1", cwd=TRACERY.resolve().parent,
               env=os.environ | {"MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
    assert done.stderr == ""
    return done.stdout


@pytest.mark.parametrize("name", PAGES)
def test_it_is_clean_and_its_examples_can_be_pasted(name):
    assert run("mandoc", "-T", "lint", f"man/{name}.1", cwd=TRACERY.resolve().parent, status=None).stdout == ""
    examples = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / f"doc/man/{name}.md").read_text(), re.S)).splitlines()
    assert examples and set(examples) <= {line.strip() for line in show(name).splitlines()}


@pytest.mark.parametrize("name", [name for name in PAGES if name != "tracery"])
def test_it_has_the_options_of_the_help(tr, name):
    command = name.removeprefix("tracery-")
    options = tr("help", command).stdout.split("\n", 3)[3]
    listed = re.search(r"^OPTIONS\n(.*)^EXAMPLES", show(name), re.M | re.S)
    assert (listed[1] if listed else "").split() == re.sub(r"^(\S.*):$", r"\1", options, flags=re.M).split()
    assert f"{name}(1)" in show("tracery")
