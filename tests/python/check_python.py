"""Each Python against its own headers and its own profiler, and under many attaches."""

import json
import os
from collections import Counter
from pathlib import Path

from harness import ROOT, run
from pythons import SERVER, with_each_python, write
from services import Service, attached, changed_files, footprint, wait_until

pytestmark = with_each_python


def test_the_layouts_are_those_of_the_headers(tr, python):
    headers = run(python, "-c", "import sysconfig; print(sysconfig.get_path('include'))", cwd="/").stdout.strip()
    run("gcc", f"-I{headers}", f"-I{headers}/internal/mimalloc", f"-I{ROOT}/libmcount", f"-I{ROOT}/utils",
        Path(__file__).with_name("layout.c"), "-o", "layout", cwd=tr.cwd)
    run("./layout", cwd=tr.cwd)


# From 3.12 on one profiler sees all threads, and mixes their stacks. So each thread keeps the GIL while it is profiled.
THREADED = """
    import cProfile, difflib, inspect, json, pprint, sys, textwrap, threading

    def work(number):
        lines = source[:150 + number]
        difflib.HtmlDiff().make_table(lines, [line.replace("the", "a") for line in lines])
        pprint.pformat([textwrap.wrap(line, 20) for line in lines])

    def job(number):
        with cProfile.Profile() as profile:
            work(number)
        rows.extend((row.code.co_filename, row.code.co_firstlineno, row.code.co_name, row.callcount)
                    for row in profile.getstats()
                    if not isinstance(row.code, str) and
                    (not row.code.co_flags & inspect.CO_GENERATOR or row.code.co_name == "<genexpr>"))

    rows, source = [], inspect.getsource(textwrap).splitlines()
    work(0)  # for its imports, which would release the GIL
    sys.setswitchinterval(1000)
    threads = [threading.Thread(target=job, args=(number,)) for number in range(4)]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
    json.dump(rows, sys.stdout)
"""


def test_the_counts_are_cprofiles(tr, python):
    """Of the functions that are no generators: cProfile counts each of their steps."""
    modules = "difflib", "textwrap", "pprint"
    expected = Counter()
    for path, _, name, count in json.loads(tr.record("-l", python, write(tr, THREADED)).stdout):
        if Path(path).stem in modules:
            expected[Path(path).stem, name] += count
    counts = Counter()
    for name, count in tr.counts("-F", "|".join(f"^{module}[.]" for module in modules), "--tid", workers(tr)).items():
        counts[name.partition(".")[0], name.rpartition(".")[2]] += count
    assert len(expected) > 30 and {key: counts[key] for key in expected} == expected


def workers(tr):
    return ",".join(str(call.tid) for call in tr.calls("-F", "job", "-D", "1") if call.name == "job")


def test_twenty_attaches_leave_a_busy_server_unharmed(tr, python):
    with Service(python, tr.cwd / write(tr, SERVER), "busy") as server:
        descriptors = footprint(server.pid)[1]
        steps = 0
        for _ in range(20):
            with attached(tr, server.pid):
                # A thread of the runtime puts the hooks in, and ends.
                wait_until(lambda: len(os.listdir(f"/proc/{server.pid}/task")) == 2, "the hooks")
                server.ask(times=10)
            counts = tr.counts()
            assert counts["handle"] == 10 and counts["spin"] >= (counts["step"] > 0)
            steps += counts["step"]
            assert server.say("hooks") == "(None, None)" and not changed_files(server.pid)
        assert steps and footprint(server.pid)[1] == descriptors
