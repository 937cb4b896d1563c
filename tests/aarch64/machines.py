"""Two ways to run an AArch64 program on another CPU."""

import os
import re
import select
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CROSS = Path(os.environ.get("TRACERY_AARCH64", HERE.parent.parent / "build/aarch64"))
DEBIAN = CROSS / "debian/root"
KERNEL = CROSS / "debian/kernel"
CROSS_TRACERY = CROSS / "source/build/tracery"
HAS_KERNEL = os.environ.get("TRACERY_EMULATOR") == "system"

# Pointer authentication has a cipher that is quick to emulate. A test may set QEMU_CPU to the second.
CPU = "max,pauth-impdef=on,sve=off"
CPU_WITH_SVE = "max,pauth-impdef=on,sve256=on"
PROTECTED = "-mbranch-protection=standard"

needs_kernel = pytest.mark.skipif(not HAS_KERNEL, reason="qemu-user has no ptrace, rseq or perf_event")


class UserEmulator:
    """qemu-user: system calls go to this machine's kernel, if they are passed on at all."""

    def run(self, argv, env=None, **keywords):
        env = {"QEMU_CPU": CPU, **(os.environ if env is None else env)}
        return subprocess.run([HERE / "under-qemu", DEBIAN, *argv], env=env, **keywords)

    def close(self):
        pass


class SystemEmulator:
    """Debian's kernel on two emulated cores. It has the shared folders at the same paths as we."""

    MODULES = ["virtio_mmio", "9pnet_virtio", "9p"]

    def __init__(self, scratch, shared):
        self.scratch, self.shared, self.qemu, self.cpu = scratch, shared, None, CPU
        self.pack_initramfs()

    def modules_in_order(self, names, found):
        for name in names:
            path = next((KERNEL / "lib/modules").rglob(f"{name}.ko"), None)
            if path and path not in found:
                needs = re.search(rb"\0depends=([^\0]*)", path.read_bytes())[1].decode()
                self.modules_in_order(filter(None, needs.split(",")), found)
                found.append(path)
        return found

    def pack_initramfs(self):
        tree = self.scratch / "initramfs"
        for folder in ["lib/aarch64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib/llvm-14/lib"]:
            shutil.copytree(DEBIAN / folder, tree / folder, symlinks=True,
                            ignore=shutil.ignore_patterns("*.a", "*.o", "gconv", "libcapstone*"))
        for folder in ["bin", "dev", "proc", "sys", "tmp"]:
            (tree / folder).mkdir()
        shutil.copy(DEBIAN / "lib/ld-linux-aarch64.so.1", tree / "lib")
        shutil.copy(DEBIAN / "bin/busybox", tree / "bin")
        shutil.copy(DEBIAN / "bin/dash", tree / "bin/sh")
        lines = ["#!/bin/sh", "/bin/busybox --install -s /bin", "mount -t devtmpfs none /dev",
                 "mount -t proc none /proc", "mount -t sysfs none /sys", "stty -echo"]
        for module in self.modules_in_order(self.MODULES, []):
            lines.append(f"insmod /{Path(shutil.copy(module, tree)).name}")
        for number, folder in enumerate(map(shlex.quote, map(str, self.shared))):
            lines.append(f"mkdir -p {folder}; mount -t 9p -o msize=512000,cache=mmap share{number} {folder}")
        lines += ["echo ended with 0", 'while read -r script; do sh "$script"; echo ended with $?; done']
        (tree / "init").write_text("\n".join(lines) + "\n")
        (tree / "init").chmod(0o755)
        subprocess.run("find . | cpio --quiet -o -H newc >../initramfs.cpio", shell=True, cwd=tree, check=True)

    def boot(self):
        argv = ["qemu-system-aarch64", "-M", "virt", "-cpu", self.cpu, "-smp", "2", "-m", "1536",
                "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
                "-kernel", next((KERNEL / "boot").glob("vmlinuz-*")),
                "-initrd", self.scratch / "initramfs.cpio", "-append", "quiet panic=-1 cryptomgr.notests"]
        for number, folder in enumerate(self.shared):
            path = str(folder).replace(",", ",,")
            argv += ["-fsdev", f"local,id=f{number},path={path},security_model=none,multidevs=remap",
                     "-device", f"virtio-9p-device,fsdev=f{number},mount_tag=share{number}"]
        self.qemu = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.wait_for_status(300)

    def wait_for_status(self, timeout):
        console, deadline = b"", time.monotonic() + timeout
        while not (ending := re.search(rb"ended with (\d+)\s", console)):
            is_ready = select.select([self.qemu.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            if not is_ready or not (more := self.qemu.stdout.read(4096)):
                self.close()
                raise TimeoutError(f"no answer from the machine, whose console says: {console!r}")
            console += more
        return int(ending[1])

    def run(self, argv, cwd, timeout, env=None, **_):
        cpu = (env or {}).get("QEMU_CPU", CPU)
        if not self.qemu or cpu != self.cpu:
            self.close()
            self.cpu = cpu
            self.boot()
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        added = [f"{name}={value}" for name, value in (env or {}).items() if os.environ.get(name) != value]
        out, err = (shlex.quote(str(folder / name)) for name in ["out", "err"])
        (folder / "script").write_text(
            f"cd {shlex.quote(str(cwd))} && exec env {shlex.join([*added, *argv])} </dev/null >>{out} 2>>{err}")
        self.qemu.stdin.write(os.fsencode(folder / "script") + b"\n")
        status = self.wait_for_status(timeout)
        texts = [(folder / name).read_text(errors="surrogateescape") for name in ["out", "err"]]
        return subprocess.CompletedProcess(argv, 128 - status if status > 128 else status, *texts)

    def close(self):
        if self.qemu:
            self.qemu.kill()
            self.qemu.communicate()
        self.qemu = None
