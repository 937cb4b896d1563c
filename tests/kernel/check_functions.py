"""-K and FUNC@kernel, on Debian's kernel in an emulated machine that has no disk and no network."""

import os
import re
import select
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from harness import TRACERY, parse_paths, run
from services import wait_until

DEBIAN = Path(os.environ["TRACERY_GUEST"])
TRACING = "/sys/kernel/tracing"
SETTINGS = ("current_tracer set_ftrace_pid set_graph_function set_graph_notrace set_ftrace_filter set_ftrace_notrace "
            "max_graph_depth options/function-fork trace_clock buffer_size_kb tracing_on set_event")
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs none /dev; mount -t proc none /proc; mount -t sysfs none /sys; mount -t tracefs none {TRACING}
echo 1408 >{TRACING}/buffer_size_kb
stty -echo -onlcr; cd /tmp; echo "ended with 0"
while read -r line; do sh -c "$line" </dev/null 2>&1; echo "ended with $?"; done
"""
FILES = """
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

void files(void) { close(open("/init", O_RDONLY)); }
void nap(void) { usleep(200000); }
void *work(void *unused) { files(); return unused; }

int main(int argc, char **argv)
{
    pthread_t thread;

    files();
    nap();
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    if (argc > 1)
        creat(argv[1], 0600), pause();
}
"""


class Guest:
    def __init__(self, folder, program):
        tree = folder / "tree"
        libraries = re.findall(r"(/\S+) \(0x", run("ldd", TRACERY, program, cwd="/").stdout)
        for name in ["bin", "dev", "proc", "sys", "tmp", *(Path(library[1:]).parent for library in libraries)]:
            (tree / name).mkdir(parents=True, exist_ok=True)
        for library in libraries:
            shutil.copy(library, tree / library[1:])
        for path in TRACERY, TRACERY.with_name("libmcount.so"), DEBIAN / "bin/busybox", program:
            shutil.copy(path, tree / "bin")
        (tree / "init").write_text(INIT)
        (tree / "init").chmod(0o755)
        run("sh", "-c", "find . | cpio --quiet -o -H newc >../tree.cpio", cwd=tree)
        self.qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-smp", "2", "-m", "1024", "-nodefaults", "-display", "none", "-serial", "stdio",
             "-no-reboot", "-kernel", next((DEBIAN / "boot").glob("vmlinuz-*")), "-initrd", folder / "tree.cpio",
             "-append", "console=ttyS0 loglevel=1 panic=-1 cryptomgr.notests"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def answer(self):
        console, deadline = b"", time.monotonic() + 90
        while not (ending := re.search(rb"ended with (\d+)\n", console[-100:])):
            assert select.select([self.qemu.stdout], [], [], max(deadline - time.monotonic(), 0))[0], console
            console += (more := self.qemu.stdout.read(1 << 16))
            assert more, console
        assert ending[1] == b"0", console.decode()
        return console[:console.rindex(b"ended with")].decode()

    def __call__(self, line):
        self.qemu.stdin.write(f"{line}\n".encode())
        return self.answer()

    def settings(self):
        return self(f"cd {TRACING}; grep . {SETTINGS}; true")

    def paths(self, options=""):
        return parse_paths(self(f"tracery replay {options} | cat"))


@pytest.fixture(scope="module")
def machine(build, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"), build(FILES, "-pg", "-pthread"))
    try:
        guest.answer()
        yield guest
    finally:
        guest.qemu.kill()
        guest.qemu.communicate()


@pytest.fixture
def guest(machine):
    """Each test leaves the kernel as it found it."""
    before = machine.settings()
    yield machine
    assert machine.settings() == before


def test_levels_of_functions_nest_in_their_system_calls(guest):
    assert "missing" not in guest("tracery record -K 3 prog")
    paths = guest.paths("-F files")
    assert not [path for path in paths if "sys_clock_gettime" in path]
    opening = "files/open/sys_openat/__x64_sys_openat/do_sys_openat2"
    assert paths.count(opening) == 2 and not [path for path in paths if path.startswith(opening + "/")]
    assert re.search(r'sys_openat\(AT_FDCWD, "/init", .*\} = 3; /\* sys_openat', guest("tracery replay -F files | cat"), re.S)
    assert [path for path in guest.paths("-F nap") if re.fullmatch(r"nap/usleep/sys_clock_nanosleep/.+/linux:schedule", path)]
    assert "[kernel]" in guest("tracery replay -F do_sys_openat2@kernel -f module | cat")
    assert set(guest.paths("-F do_sys_openat2@kernel --no-event")) >= {"do_sys_openat2"}
    assert not [path for path in guest.paths("-N __x64_sys_openat@k") if "do_sys_openat2" in path]
    assert re.search(r" do_sys_openat2\n", guest("tracery report | cat"))


def test_a_filter_counts_levels_from_its_function(guest):
    guest("tracery record -K 2 -F do_sys_openat2@kernel prog")
    paths = guest.paths("--no-event")
    assert {"main/files/open/sys_openat/do_sys_openat2/do_filp_open", "main/nap/usleep/sys_clock_nanosleep"} <= set(paths)
    assert not [path for path in paths if "__x64_sys" in path or "do_filp_open/" in path]


def test_single_functions_are_hooked_and_left_out(guest):
    guest("tracery record -P vfs_open@kernel prog")
    assert [path for path in guest.paths("-F files --no-event") if path.count("/") > 2] == ["files/open/sys_openat/vfs_open"] * 2
    guest("tracery record -K 4 -N do_sys_openat2@kernel prog")
    paths = guest.paths("-F files")
    assert "files/open/sys_openat/__x64_sys_openat" in paths and not [path for path in paths if "do_filp_open" in path]
    assert "matches no function that the kernel can hook" in guest("tracery record -F nowhere@kernel prog")


def test_a_wait_says_where_it_slept(guest):
    guest("tracery record -k prog")
    assert re.search(r"asleep in the kernel's .*nanosleep", guest("tracery report --why nap | cat"))


def test_somebody_elses_tracing_is_left_alone(guest):
    guest(f"echo 1 >{TRACING}/events/sched/sched_process_exec/enable")
    theirs = guest.settings()
    assert "somebody else is tracing the kernel" in guest("tracery record -K 3 prog")
    assert guest.settings() == theirs and "main/files/open/sys_openat" in guest.paths()
    guest(f"echo 0 >{TRACING}/events/sched/sched_process_exec/enable")
    assert "somebody else" in guest("tracery record -K 3 prog") and "filename=/bin/prog" in guest(f"cat {TRACING}/trace")
    guest(f"echo >{TRACING}/trace")


def test_a_killed_recorder_leaves_the_kernel_as_it_was(guest):
    before = guest.settings()
    guest(f"setsid tracery record -K 3 prog ready & until [ -e ready ]; do sleep 1; done; "
          f"grep function_graph {TRACING}/current_tracer && kill -9 -$!")
    wait_until(lambda: guest.settings() == before, "the helper", 90)
