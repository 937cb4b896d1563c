"""Building small programs, running tracery on them, and reading what it prints."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ROOT / "tests/programs"
TRACERY = Path(os.environ.get("TRACERY", ROOT / "tr")).absolute()
IS_SANITIZED = TRACERY.exists() and bool(re.search(b"__asan_report_load|__tsan_read", TRACERY.read_bytes()))
GLIBC = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]))
NO_PROFILER = ["-include", ROOT / "tests/transparency/no_profiler.h", "-Wl,--wrap=__monstartup,--wrap=_mcleanup"]
CXX = {"gcc": "g++", "clang": "clang++"}
needs_uftrace = pytest.mark.skipif(not shutil.which("uftrace"), reason="uftrace is not installed")
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="it takes root")
needs_rustc = pytest.mark.skipif(not shutil.which("rustc"), reason="rustc is not installed")

# How a program is built for each kind of hook, and what `record` then needs.
MODES = {
    "pg": (["-pg"], []),
    "fentry": (["-pg", "-mfentry"], []),
    "cyg": (["-finstrument-functions"], []),
    "patchable": (["-fpatchable-function-entry=5"], ["-P", "."]),
    "dynamic": ([], ["-P", "."]),
}


def run(*argv, cwd, status=0, timeout=60, **keywords):
    """Run a command, and check its exit status unless that is None."""
    if "input" not in keywords:
        keywords.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in argv], cwd=cwd, capture_output=True, text=True,
                          errors="surrogateescape", timeout=timeout, **keywords)
    assert "Sanitizer" not in done.stderr or TRACERY not in argv, done.stderr
    assert status is None or done.returncode == status, f"{argv}: {done.returncode}\n{done.stderr}"
    return done


def preloading(library):
    """An environment that puts a library before all others, even in a sanitized tracery."""
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return os.environ | {"LD_PRELOAD": str(library), "ASAN_OPTIONS": options}


def with_small_mount(tr, folder, size, script, *arguments):
    """Runs a script where `folder` is a small tmpfs that no other process sees."""
    mount = ["unshare", "--mount", "--map-root-user", "sh", "-ec"]
    if run(*mount, f"mount -t tmpfs none {folder}", cwd=tr.cwd, status=None).returncode:
        pytest.skip("needs the right to mount in a namespace of its own")
    return run(*mount, f"mount -t tmpfs -o size={size} none {folder}; {script}", TRACERY, *arguments,
               cwd=tr.cwd)


def parts_of_libc(flags):
    """What glibc has had in libc itself since 2.34."""
    if GLIBC >= (2, 34) or {"-c", "-S", "-nostdlib"} & set(flags):
        return []
    return ["-Wl,--push-state,--as-needed", "-ldl", "-lpthread", "-Wl,--pop-state"]


@functools.lru_cache(maxsize=None)
def version_of(tool):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)\.\d", run(tool, "--version", cwd="/").stdout).groups()))


def with_coroutines(cc):
    """The flags for them. Skips the test if the compiler has none that libstdc++ accepts."""
    if version_of(cc) < {"gcc": (10, 0), "clang": (14, 0)}[cc]:
        pytest.skip(f"this {cc} has no coroutines")
    return ["-std=c++20"] + ["-fcoroutines"] * (cc == "gcc")


class Compiler:
    """Builds each program once. `source` is a file of tests/programs, a path, or the text itself."""

    def __init__(self, cache):
        self.cache = cache

    def __call__(self, source, *flags, cc="gcc", name="prog", suffix=".c"):
        is_text = "\n" in str(source)
        path = None if is_text else PROGRAMS / source
        key = repr((source if is_text else path.read_bytes(), flags, cc, name, suffix))
        folder = self.cache / hashlib.sha1(key.encode()).hexdigest()[:16]
        if not (folder / name).exists():
            folder.mkdir(exist_ok=True)
            if is_text:
                path = folder / f"{Path(name).stem}{suffix}"
                path.write_text(source)
            compiler = CXX[cc] if path.suffix == ".cpp" else cc
            run(compiler, "-g", f"-I{PROGRAMS}", f"-I{ROOT}/include", path, *flags, *parts_of_libc(flags), "-o", name,
                cwd=folder, timeout=300)
        return folder / name


@dataclass
class Call:
    name: str
    tid: int = 0
    stack: int = 0
    arguments: str = ""
    result: str = None
    duration: int = None  # nanoseconds; None if it never returned
    unwound: bool = False
    callees: list = field(default_factory=list)

    def shape(self):
        """As "main(a b!(c))", where ! marks a call that was unwound."""
        inner = f"({shape(self.callees)})" if self.callees else ""
        return self.name + "!" * self.unwound + inner

    def walk(self):
        yield self
        for callee in self.callees:
            yield from callee.walk()


def shape(calls):
    return " ".join(call.shape() for call in calls)


def nanoseconds(text):
    """A duration column, or None if it is blank."""
    if not text.strip():
        return None
    number, unit = text.split()
    return round(float(number) * {"us": 1e3, "ms": 1e6, "s": 1e9}[unit])


REPLAY_ROW = re.compile(r" (?P<duration>.{10}) \[ *(?P<tid>\d+)\] \| (?P<indent> *)(?P<text>.*)")
ENTRY = re.compile(r"(?P<name>.+?)\((?P<arguments>(?!\)\().*)\)(?: = (?P<result>.*))?(?P<end> \{|;)"
                   r"(?: /\* .* \*/)?")
EXIT = re.compile(r"\}(?: = (?P<result>.*);)?(?: /\* (?P<name>.*?) \*/)?(?: /\* unwound \*/)?")
COUNTED_MARK = re.compile(r" \(only counted after [^)]*\)$")
KERNELS_ROW = re.compile(r"(\} /\* )?linux:")


def parse_replay(text):
    """The outermost calls of a replay with the usual fields, of all threads and stacks in order."""
    roots, open_calls, stacks = [], {}, {}
    for row in filter(None, map(REPLAY_ROW.fullmatch, text.splitlines())):
        tid, depth, line = int(row["tid"]), len(row["indent"]) // 2, row["text"]
        if line.startswith("/*"):
            if switch := re.fullmatch(r"/\* on (?:stack (\d+)|the thread's own stack) \*/", line):
                stacks[tid] = int(switch[1] or 0)
            continue
        if KERNELS_ROW.match(line):
            continue
        stack = stacks.get(tid, 0)
        path = open_calls.setdefault((0 if stack else tid, stack), {})
        if exit_row := EXIT.fullmatch(line):
            call, result = path.pop(depth, None), exit_row["result"]
            assert not call or exit_row["name"] in (None, call.name), row[0]
        else:
            entry = ENTRY.fullmatch(line)
            assert entry, row[0]
            call, result = Call(entry["name"], tid, stack, entry["arguments"]), entry["result"]
            (path[depth - 1].callees if depth - 1 in path else roots).append(call)
            if entry["end"] != ";":
                path[depth] = call
                continue
        if call:
            call.result, call.duration = result, nanoseconds(row["duration"]) or 0
            call.unwound = line.endswith("/* unwound */")
    return roots


def rows_of(replay):
    """The function column of a replay with the usual fields, without its indentation."""
    return [row["text"] for row in filter(None, map(REPLAY_ROW.fullmatch, replay.splitlines()))]


def parse_paths(replay):
    """As "main/nap/linux:schedule", for each call and event that a replay shows beginning."""
    paths, open_names = [], {}
    for row in filter(None, map(REPLAY_ROW.fullmatch, replay.splitlines())):
        line, depth = row["text"].replace("sched-out", "schedule"), len(row["indent"]) // 2
        event = re.fullmatch(r"/\* (\S+:\S+(?: \(pre-empted\))?).* \*/", line)
        if "sched-in" in line or (line.startswith(("}", "/*")) and not event):
            continue
        names = open_names.setdefault(row["tid"], {})
        names[depth] = event[1] if event else ENTRY.fullmatch(line)["name"]
        inherited = next(iter(open_names.values()))
        paths.append("/".join(names.get(level) or inherited[level] for level in range(depth + 1)))
    return paths


ADVICE = re.compile(r"^tracery: (?:the hooks took about|\d+% of those calls are of|"
                    r".*% of the calls were counted|all calls in .* are timed,|.* inside Python's libraries,) .*\n",
                    re.MULTILINE)


class Tracer:
    """tracery, in a directory of its own. `prefix` is a command that runs it."""

    def __init__(self, cwd, prefix=()):
        self.cwd, self.prefix = cwd, list(prefix)

    def __call__(self, *words, **keywords):
        """The notes on hooks and estimates depend on the machine, so they go to `advice` and not to `stderr`."""
        done = run(*self.prefix, TRACERY, *words, cwd=self.cwd, **keywords)
        done.advice, done.stderr = "".join(ADVICE.findall(done.stderr)), ADVICE.sub("", done.stderr)
        return done

    def record(self, *words, **keywords):
        return self("record", *words, **keywords)

    def fact(self, name):
        """What `info` says under this name, or an empty string."""
        return "".join(re.findall(rf"^# {name} +: (.*)$", self("info").stdout, re.MULTILINE))

    def calls(self, *options):
        return parse_replay(self("replay", *options).stdout)

    def shape(self, *options):
        return shape(self.calls(*options))

    def paths(self, *options):
        return parse_paths(self("replay", *options).stdout)

    def counts(self, *options):
        rows = self("report", "-f", "call", *options).stdout.splitlines()[2:]
        return Counter({COUNTED_MARK.sub("", row[14:]): int(row[:12]) for row in rows
                        if not row[14:].startswith("linux:")})
