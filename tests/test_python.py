"""Python functions, in one tree with the native calls. tests/python runs these on other versions too."""

import json
import os
import re

import pytest

from harness import shape
from pythons import SERVER, minor_version, qualified, record_unchanged, with_each_python, write
from services import Service, attached, wait_until

pytestmark = with_each_python

LIBRARY_USER = """
    import os.path

    def key(word):
        return len(word)

    class Box:
        def put(self, item):
            [].append(item)

    def main():
        sorted(["a", "bb"], key=key)
        Box().put(int("1"))
        os.path.basename("a/b")

    main()
"""


def calls_named(tr, name, *options):
    return [call for root in tr.calls(*options) for call in root.walk() if call.name == name]


def test_names_and_sources(tr, python):
    record_unchanged(tr, python, LIBRARY_USER)
    assert tr.shape("-F", "__main__.<module>", "--match=simple") == (
        "__main__.<module>(builtins.__build_class__(Box) "
        f"main(builtins.sorted(key key) {qualified(python, 'Box.put')}(list.append) posixpath.basename))")
    assert tr.calls()[0].name == "__main__.<module>"
    assert re.search(r"main\(\) \{ /\* app\.py:10 \*/", tr("replay", "--srcline").stdout)
    assert tr.shape("-F", "main", "--no-libcall") == f"main(key key {qualified(python, 'Box.put')})"


@pytest.mark.parametrize("options, expected", [
    (["-F", "main", "--no-libcall"], "main(key key PUT)"),
    (["-F", "key", "-l"], "key(builtins.len) key(builtins.len)"),
    (["-F", "main", "-N", "builtins.sorted", "-D", "2"], "main(PUT posixpath.basename)"),
    (["-F", "posixpath._get_sep"], "posixpath._get_sep"),
    (["-C", "list.append"], "__main__.<module>(main(PUT(list.append)))"),
    (["--trace=off", "-T", "put$@trace_on", "-T", "posixpath.basename@trace_off"], "PUT(list.append)"),
])
def test_filters_and_triggers(tr, python, options, expected):
    record_unchanged(tr, python, LIBRARY_USER, *options)
    assert tr.shape() == expected.replace("PUT", qualified(python, "Box.put"))


def test_each_way_to_start_a_program(tr, python):
    write(tr, "def twice(n):\n    return 2 * n\n", "pkg/helper.py")
    text = "from pkg.helper import twice\ntwice(1)\n"
    write(tr, text, "pkg/__main__.py")
    (tr.cwd / write(tr, f"#!{python}\n{text}")).chmod(0o755)
    for command in [python, "-m", "pkg"], ["./app.py"], [python, "-c", text], ["sh", "-c", "./app.py; true"]:
        tr.record("--no-libcall", *command)
        assert tr.shape("-F", "^__main__") == "__main__.<module>(pkg.helper.<module> pkg.helper.twice)", command


def test_a_virtual_environment_is_library_code(tr, python):
    write(tr, "def outer():\n    inner()\ndef inner():\n    pass\n", "env/site-packages/other.py")
    record_unchanged(tr, python, "import sys\nsys.path.insert(0, sys.path[0] + '/env/site-packages')\n"
                                 "import other\nother.outer()\n")
    assert tr.shape("-F", "other.outer") == "other.outer"


def test_a_console_script_starts_own_code(tr, python):
    write(tr, "def handler(): pass\n", "project/web.py")
    write(tr, "def serve():\n    import web\n    web.handler()\n", "env/site-packages/server.py")
    tr.record(python, write(tr, """
        import sys
        sys.path += ["project", "env/site-packages"]
        import server
        server.serve()
    """, "env/bin/serve"))
    assert "__main__.<module>/server.serve/web.handler" in tr.paths()


def test_values_leave_signals_to_the_program(tr, python):
    record_unchanged(tr, python, """
        import _thread, collections, functools, operator

        def step(first, second): pass

        try:
            # No bytecode runs between the signal and the start of step().
            collections.deque(map(operator.methodcaller("__call__"),
                                  [_thread.interrupt_main, functools.partial(step, None, 2 ** 99)]))
            for _ in range(1000): pass
        except KeyboardInterrupt:
            print("interrupted")
    """, "-A", "step")


def test_threads_children_and_a_violent_end(tr, python):
    tr.record(python, write(tr, """
        import os, signal, sys, threading

        def work(): os.getppid()
        def forked(): pass
        def replaced(): os.kill(os.getpid(), signal.SIGKILL)

        if sys.argv[1:]:
            replaced()
        threads = [threading.Thread(target=work) for _ in range(3)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        if not os.fork():
            forked()
            os._exit(0)
        os.wait()
        os.execv(sys.executable, [sys.executable, __file__, "again"])
    """), status=None)
    assert shape(calls_named(tr, "work")) == " ".join(["work(posix.getppid)"] * 3)
    assert (tr.counts()["forked"], tr.counts()["replaced"], tr.counts()["posix.kill"]) == (1, 1, 1)


def test_native_calls_and_their_callbacks(tr, python):
    record_unchanged(tr, python, """
        import sqlite3

        def double(n):
            return 2 * n

        def rows(database):
            yield database.execute("select double(21)").fetchall()

        database = sqlite3.connect(":memory:")
        database.create_function("double", 1, double)
        print(list(rows(database)))
    """)
    path, = [path for path in tr.paths("-C", "double") if path.endswith("/double")]
    assert re.fullmatch(r"rows/Connection\.execute/.*sqlite3_step/.*double", path)
    assert not {"_PyEval_EvalFrameDefault", "PyLong_FromLongLong", "PyObject_Malloc"} & set(tr.counts())


def test_an_extension_that_is_hot_or_ends_in_the_interpreter(build, tr, python):
    """Its hot function becomes ordered, and its other one returns where no hook is."""
    library = build("""
        __attribute__((noipa)) int tiny(int n) { return n + 1; }
        int many(int n) { int sum = 0; while (n--) sum = tiny(sum); return sum; }
        void *PyLong_FromLong(long);
        void *(*volatile make)(long) = PyLong_FromLong;
        void *inner(void) { return make(1); }
        void *PyObject_CallNoArgs(void *);
        void *jumps(void *callable) { PyObject_CallNoArgs(callable); return make(1); }
    """, "-O2", "-shared", "-fPIC", name="libext.so")
    write(tr, "def hidden(): pass\ndef outer(function, callback):\n    function()\n    hidden()\n    callback()\n",
          "site-packages/other.py")
    record_unchanged(tr, python, f"""
        import ctypes, functools, sys
        sys.path.append(sys.path[0] + "/site-packages")
        import other

        library = ctypes.PyDLL("{library}")
        def steps():
            for _ in range(3):
                yield library.many(200000)
        def callback(): pass

        print(list(steps()))
        other.outer(functools.partial(library.jumps, ctypes.py_object(library.inner)), callback)
    """, "-P", ".@libext")
    assert tr.counts("-F", "steps")["tiny"] == 600000
    assert "unwound" not in tr("replay", "-F", "steps", "-D", "2").stdout
    assert tr.shape("-F", "other.outer") == "other.outer(jumps(inner) callback)"
    assert "estimated" not in tr("dump", "-F", "other.outer").stdout


def test_the_interpreters_own_functions(tr, python):
    record_unchanged(tr, python, LIBRARY_USER, "-P", "^_PyEval_EvalFrameDefault$")
    assert tr.shape("-F", "builtins.sorted", "-H", ".@libc.so") == \
        "builtins.sorted(_PyEval_EvalFrameDefault(key) _PyEval_EvalFrameDefault(key))"
    record_unchanged(tr, python, LIBRARY_USER, "-P", "^_PyEval_EvalFrameDefault$", "-U", ".@[python]")
    assert set(tr.counts()) >= {"_PyEval_EvalFrameDefault"} and "key" not in tr.counts()


def test_exceptions_and_generators(tr, python):
    record_unchanged(tr, python, """
        def leaf(): pass
        def fail(): raise ValueError
        def relay(): fail()

        def numbers():
            for n in range(3):
                leaf()
                yield n

        def main():
            for _ in numbers():
                try:
                    relay()
                except ValueError:
                    pass
            sum(leaf() or 0 for _ in range(2))

        main()
        relay()
    """, status=1)
    step = qualified(python, "main.<locals>.<genexpr>")
    assert tr.shape("-N", "^threading|^traceback|^importlib|^codecs|^linecache", "--no-libcall") == (
        f"__main__.<module>!(main({'relay!(fail!) ' * 3}{step}(leaf) {step}(leaf) {step}) relay!(fail!)) "
        "numbers(leaf leaf leaf)")


def test_a_generator_moves_between_threads(tr, python):
    record_unchanged(tr, python, """
        import threading

        def leaf(): pass
        def numbers():
            for n in range(20):
                yield leaf()

        source = numbers()
        for _ in range(21):
            thread = threading.Thread(target=next, args=(source, None))
            thread.start()
            thread.join()
        for _ in range(50):
            next(numbers())
    """)
    assert sorted(len(call.callees) for call in calls_named(tr, "numbers")) == [1] * 50 + [20]


def test_a_coroutine_spans_its_awaits(tr, python):
    record_unchanged(tr, python, """
        import asyncio

        def reply(): pass
        async def fetch(delay): await asyncio.sleep(delay)
        async def request(delay):
            await fetch(delay)
            reply()

        async def main():
            stuck = asyncio.ensure_future(request(1000))
            await asyncio.gather(request(0.3), request(0))
            stuck.cancel()
            await asyncio.wait([stuck])

        asyncio.run(main())
    """, "-A", "request@arg1", "-P", "nothing")
    assert {call.arguments: call.shape() for call in calls_named(tr, "request")} == {
        "1000": "request!(fetch!(asyncio.tasks.sleep!))",
        "0.300000": "request(fetch(asyncio.tasks.sleep) reply)",
        "0": "request(fetch(asyncio.tasks.sleep) reply)"}
    slowest = json.loads(tr("report", "--slowest", "3", "request", "--format=json").stdout)
    call, = [call for call in slowest["calls"] if call["arguments"] == "0.300000"]
    assert call["total_ns"] >= 300e6 and (call["cpu_ns"] or 0) < 150e6


def test_values(tr, python):
    record_unchanged(tr, python, """
        class Loud(int):
            def __repr__(self): print("the program's code has run")
            __str__ = __index__ = __int__ = __repr__

        def echo(value): return value
        def closure(first, second, *, third): return lambda: second

        for value in -5, 2 ** 70, 1 - 2 ** 1024, 10 ** 400, 1.5, "é\\n", "x" * 999, b"\\0a", True, None, [], Loud():
            echo(value)
        closure(255, "kept", third=False)
    """, "-A", "echo@arg1", "-R", "echo@retval", "-A", "closure@arg1/x,arg2,arg3,arg4")
    calls = calls_named(tr, "echo")
    assert [call.result for call in calls] == [call.arguments for call in calls]
    assert [re.sub("x+", "x", call.result) for call in calls if not call.result.startswith("b")] == [
        "-5", str(2 ** 70), str(1 - 2 ** 1024), "<int>", "1.500000", '"é\\n"', '"x..."', "True", "None", "<list>", "<Loud>"]
    assert re.fullmatch(r'b"\\x?0+a"', calls[7].result)
    assert calls_named(tr, "closure")[0].arguments == '0xff, "kept", False'


def test_a_condition(tr, python):
    record_unchanged(tr, python, "def f(n): pass\nfor n in range(5): f(n)\n", "-F", "f@if:arg1>2", "-A", "f@arg1")
    assert [call.arguments for call in tr.calls()] == ["3", "4"]


def test_the_programs_own_tools_see_no_change(tr, python):
    record_unchanged(tr, python, """
        import cProfile, sys

        def leaf(): return len("")
        def work(): leaf()
        def log(frame, event, argument):
            events.append((event, frame.f_code.co_name))
            return log

        print(sys.argv, sys.getprofile(), sys.gettrace())
        for install in sys.setprofile, sys.settrace:
            events = []
            install(log)
            work()
            print(sys.getprofile() is log)
            install(None)
            print(events)
            work()
        with cProfile.Profile() as profile:
            work()
        print(sorted((str(getattr(row.code, "co_name", row.code)), row.callcount) for row in profile.getstats()))
        work()
    """, "-P", "nothing")
    assert shape(calls_named(tr, "work")) == " ".join(["work(leaf(builtins.len))"] * 6)


def test_recursion_goes_as_deep(tr, python):
    limit = 100000 if minor_version(python) >= 11 else 5000
    done = record_unchanged(tr, python, f"""
        import sys

        def down(depth):
            try:
                return down(depth + 1)
            except RecursionError:
                return depth

        sys.setrecursionlimit({limit})
        print(down(1))
    """)
    assert tr.counts()["down"] == int(done.stdout)
    assert tr.counts("-D", "4001")["down"] == 4000


def test_why_names_the_holder_of_the_gil(tr, python):
    record_unchanged(tr, python, """
        import sys, threading, time

        def hog():
            global has_run
            while not is_done:
                has_run = True

        def request():
            global has_run
            for _ in range(3):
                has_run = False
                while not has_run:
                    time.sleep(0.001)

        is_done = False
        sys.setswitchinterval(0.05)
        thread = threading.Thread(target=hog)
        thread.start()
        request()
        is_done = True
    """)
    story = tr("report", "--why", "request").stdout
    assert re.search(r"waited .*for the GIL\n(.*\n)*?.*thread \d+ .* released it in .*hog", story), story


def test_attaching(tr, python):
    with Service(python, tr.cwd / write(tr, SERVER)) as server:
        for _ in range(2):
            with attached(tr, server.pid, "-A", "handle@arg1"):
                # A thread of the runtime puts the hooks in, and ends.
                wait_until(lambda: len(os.listdir(f"/proc/{server.pid}/task")) == 1, "the hooks")
                server.ask("traced", times=5)
            assert [call.arguments for call in calls_named(tr, "handle")] == ['"traced"'] * 5
            assert "__main__.<module>/serve/handle" in tr.paths()
            assert server.say("hooks") == "(None, None)"


def test_an_unknown_interpreter_gets_its_native_calls_and_a_message(build, tr, python):
    program = build("void PyEval_EvalCode(void) {}\nint main(void) { PyEval_EvalCode(); }\n", "-rdynamic",
                    name="python2.7")
    assert "the Python functions of python2.7 are not traced" in tr.record(program).stderr
    assert tr.shape("-F", "main") == "main(PyEval_EvalCode)"


def test_the_report_says_when_a_library_hides_most_of_the_time(tr, python):
    source = """
        import fractions, statistics, time
        while time.process_time() < 0.3:
            statistics.variance([fractions.Fraction(1, 3)] * 2000)
    """
    record_unchanged(tr, python, source)
    assert re.search(r"inside Python's libraries, such as statistics.variance; .* -l", tr("report").advice)
    record_unchanged(tr, python, source, "-l")
    assert "Python's libraries" not in tr("report").advice
