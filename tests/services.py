"""Programs that keep running, and recorders in the background."""

import os
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path

from harness import TRACERY


def wait_until(condition, what, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.005)
    return result


class Service:
    """tests/programs/service.c, or another program that answers each line with "ok"."""

    def __init__(self, *argv, **keywords):
        self.process = subprocess.Popen([str(word) for word in argv], stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, text=True, **keywords)
        self.pid = self.process.pid
        self.ask()

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        self.process.kill()
        self.process.communicate()

    def say(self, line):
        print(line, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def ask(self, line="hello", times=1):
        for _ in range(times):
            assert self.say(line) == "ok", self.process.poll()

    def child(self):
        return int(Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()[0])


def descendants(pid):
    children = [int(word) for task in Path(f"/proc/{pid}/task").iterdir()
                for word in (task / "children").read_text().split()]
    return children + [below for child in children for below in descendants(child)]


def mappings(pid):
    return [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]


def changed_files(pid):
    """The files whose code in the process differs from that on disk, by name: both versions."""
    changed = {}
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for span, access, offset, _, _, *name in mappings(pid):
            if "x" in access and name and os.path.exists(name[0]) and "libm.so" not in name[0]:
                start, end = (int(text, 16) for text in span.split("-"))
                on_disk = Path(name[0]).read_bytes()[int(offset, 16):][:end - start]
                in_memory = os.pread(memory.fileno(), len(on_disk), start)
                if in_memory != on_disk:
                    changed[Path(name[0]).name] = in_memory, on_disk
    return changed


def footprint(pid):
    """The address space that the process takes up, and its descriptors."""
    spans = [span.split("-") for span, *_ in mappings(pid)]
    return sum(int(end, 16) - int(start, 16) for start, end in spans), sorted(os.listdir(f"/proc/{pid}/fd"))


def start_recorder(tr, pid, *options, **keywords):
    recorder = subprocess.Popen([TRACERY, "record", "-p", str(pid), *map(str, options)], cwd=tr.cwd,
                                stderr=subprocess.PIPE, text=True, **keywords)
    line = recorder.stderr.readline()
    assert "attached to process" in line, line + recorder.communicate()[1]
    return recorder


@contextmanager
def attached(tr, pid, *options):
    recorder = start_recorder(tr, pid, *options)
    try:
        yield recorder
    finally:
        recorder.send_signal(signal.SIGINT)
        recorder.messages = recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0, recorder.messages


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


SERVERS = {
    "redis-server": (["--bind", "127.0.0.1", "--save", "", "--port"], b"ECHO tea\r\n", b"$3\r\ntea\r\n"),
    "memcached": (["-u", "nobody", "-l", "127.0.0.1", "-p"], b"set k 0 0 1\r\nx\r\n", b"STORED\r\n"),
}


def connect(port):
    try:
        return socket.create_connection(("127.0.0.1", port), timeout=30)
    except ConnectionRefusedError:
        return None


@contextmanager
def loaded_server(name, folder):
    """The process, with counts of the `requests` that two clients have made and of their `failures`."""
    options, request, answer = SERVERS[name]
    port, is_over = free_port(), threading.Event()

    def load(client):
        with client, client.makefile("rb") as replies:
            while not is_over.wait(0.0002):
                server.requests += 1
                try:
                    client.sendall(request)
                    server.failures += replies.read(len(answer)) != answer
                except OSError:
                    server.failures += 1

    with subprocess.Popen([name, *options, str(port)], cwd=folder, stdout=subprocess.DEVNULL) as server:
        server.requests, server.failures, clients = 0, 0, []
        try:
            for _ in range(2):
                clients.append(threading.Thread(target=load, args=[wait_until(lambda: connect(port), name)]))
                clients[-1].start()
            yield server
        finally:
            is_over.set()
            for client in clients:
                client.join()
            server.kill()
