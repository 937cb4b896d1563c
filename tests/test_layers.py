"""Includes and calls run one way, from the commands down to the base."""

import re
from functools import cache
from graphlib import TopologicalSorter

import pytest

from harness import ROOT, TRACERY, run

MAY_USE = {
    "base": "",
    "protocol": "",
    "include": "",
    "code": "base protocol",
    "symbols": "base protocol arch",
    "filter": "base protocol symbols",
    "format": "base protocol symbols",
    "write": "base format",
    "read": "base symbols filter format",
    "arch": "base protocol code",
    "patch": "base protocol code arch",
    "plan": "base protocol code symbols filter format write arch patch",
    "process": "base protocol code symbols arch plan",
    "kernel": "base filter write arch process",
    "consume": "base protocol filter format write arch plan kernel",
    "record": "base protocol code symbols filter format write arch plan process kernel consume",
    "analysis": "base format read",
    "text": "base symbols filter read analysis",
    "export": "base read analysis text",
    "script": "base filter format write read text",
    "libmcount": "include protocol arch",
    "cmds": "base symbols filter format write read plan process record analysis text export script",
}
SOURCES = sorted(path for folder in ("arch", "cmds", "include", "libmcount", "utils")
                 for pattern in ("*.[chS]", "*.inc") for path in (ROOT / folder).rglob(pattern))


def layer_of(path):
    parts = path.relative_to(ROOT).parts
    return parts[1] if parts[0] == "utils" else parts[0]


@cache
def included_by(path):
    headers = []
    for opening, name in re.findall(r'^\s*#\s*include\s*([<"])(.*?)[>"]', path.read_text(), re.MULTILINE):
        folders = [path.parent] * (opening == '"') + [ROOT / "utils", *(ROOT / "arch").iterdir()]
        found = [(folder / name).resolve() for folder in folders if (folder / name).exists()]
        assert found or opening == "<", f"{path} includes {name}, which is nowhere"
        headers += found[:1]
    return headers


def test_the_table_has_every_folder_and_no_cycle():
    assert {layer_of(path) for path in SOURCES} == set(MAY_USE)
    TopologicalSorter({layer: used.split() for layer, used in MAY_USE.items()}).prepare()


@pytest.mark.parametrize("layer", MAY_USE)
def test_no_include_runs_against_the_table(layer):
    assert [f"{path.relative_to(ROOT)} includes {header.relative_to(ROOT)}"
            for path in SOURCES if layer_of(path) == layer
            for header in included_by(path) if layer_of(header) not in [layer, *MAY_USE[layer].split()]] == []


def reached_from(path, reached):
    for header in set(included_by(path)) - reached:
        reached.add(header)
        reached_from(header, reached)
    return reached


def test_a_private_header_stays_in_its_folder():
    """Not even another header may bring one along, so its structs are opaque to the other folders."""
    private = {path for path in SOURCES if path.name.endswith("_private.h")}
    assert {"trace_private.h", "view_private.h"} <= {path.name for path in private}
    assert [f"{path.relative_to(ROOT)} reaches {header.relative_to(ROOT)}" for path in SOURCES
            for header in reached_from(path, set()) & private if layer_of(header) != layer_of(path)] == []


def uses_among(sources):
    """For each source file, those that define the symbols which its object needs."""
    build = TRACERY.resolve().parent
    objects = [f"{source}.o" for source in sources if (build / f"{source}.o").exists()]
    symbols = [line.split()[:3] for line in run("nm", "-APg", *objects, cwd=build).stdout.splitlines()]
    homes = {name: file[:-len(".o:")] for file, name, kind in symbols if kind not in "Uvw"}
    uses = {home: set() for home in homes.values()}
    for file, name, kind in symbols:
        if kind in "Uvw" and name in homes:
            uses.setdefault(file[:-len(".o:")], set()).add(homes[name])
    return uses


def circles_in(uses):
    """The largest sets of files in which each reaches all the others."""
    reached = {}
    for start in uses:
        reached[start], fresh = set(), uses[start]
        while fresh:
            reached[start] |= fresh
            fresh = {used for file in fresh for used in uses[file]} - reached[start]
    return {frozenset(other for other in reached[file] if file in reached[other])
            for file in uses if file in reached[file]}


def test_a_circle_is_found_and_a_chain_is_not():
    assert circles_in({"a": {"b"}, "b": {"c"}, "c": {"d", "e"}, "d": {"b"}, "e": set()}) == {frozenset("bcd")}


def test_no_files_of_the_command_call_each_other_in_a_circle():
    """The views of the TUI open each other, so they are left out."""
    uses = uses_among(path.relative_to(ROOT) for path in SOURCES if path.suffix == ".c"
                      and layer_of(path) != "libmcount" and path.parent != ROOT / "cmds/tui")
    assert "cmds/commands.c" in uses["cmds/main.c"]
    assert [sorted(circle) for circle in circles_in(uses)] == []
