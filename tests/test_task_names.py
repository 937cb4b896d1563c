"""A task shows the name or the title that it had at the time."""

import re

import pytest

from features import require_context_switches
from harness import needs_uftrace, run
from services import Service, attached

RENAMED = r"""
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
void early(void) {}
void late(void) {}
void titled(void) {}
int main(int count, char **words) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    early();
    prctl(PR_SET_NAME, "second");
    late();
    for (char line[64]; fgets(line, sizeof(line), stdin); fflush(stdout)) {
        line[strlen(line) - 1] = 0;
        strcpy(words[0], line);
        titled();
        puts("ok");
    }
}
"""


def names_of_calls(tr, *options):
    rows = re.findall(r"^ *(.*) \| +(early|late|titled)\(", tr("replay", "-f", "task", *options).stdout, re.MULTILINE)
    return {function: name for name, function in rows}


@pytest.fixture
def renamed(build):
    return build(RENAMED, "-pg", name="first")


def test_the_name_of_a_thread(tr, renamed):
    require_context_switches()
    tr.record(renamed)
    assert names_of_calls(tr) == {"early": "first", "late": "second"}
    assert names_of_calls(tr, "--no-event", "-F", "early") == {"early": "first"}
    assert "(second)" in tr.fact("task list") and "first" in tr("report", "--slowest", "1", "--format=csv", "early").stdout


@needs_uftrace
def test_the_name_of_a_thread_in_a_trace_of_uftrace(tr, renamed):
    require_context_switches()
    run("uftrace", "record", renamed, cwd=tr.cwd)
    assert names_of_calls(tr, "-d", "uftrace.data") == {"early": "first", "late": "second"}


@pytest.mark.parametrize("options", [[], ["--no-event"]])
def test_the_title_of_a_process(tr, renamed, options):
    with Service(renamed, cwd=tr.cwd) as service:
        service.ask("server: idle")
        with attached(tr, service.pid, *options):
            assert "(server: idle)" in tr.fact("task list")
            service.ask("server: GET /index.html")
    assert names_of_calls(tr) == {"titled": "server: GET /index.html"}
    assert "(server: GET /index.html)" in tr.fact("task list")


def test_a_path_is_no_title(tr, renamed):
    (tr.cwd / "my programs").mkdir()
    for name in ("my programs/short", "my programs/longer-than-the-kernel-keeps"):
        (tr.cwd / name).symlink_to(renamed)
        tr.record(tr.cwd / name)
        assert names_of_calls(tr)["early"] in (name.split("/")[1][:15], "second")
