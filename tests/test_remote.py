"""record --host and recv, on 127.0.0.1."""

import contextlib
import os
import re
import signal
import socket
import struct

import pytest

from harness import ROOT, TRACERY
from stepping import MB, STEPS, go_on, size_of, started, stepper, steps_in, wait_until

HELLO, META, CALLS, DONE, OK, FAILED = range(1, 7)


@pytest.fixture
def program(build):
    return stepper(build)


@contextlib.contextmanager
def receiver(tr, *options):
    """Yields it, with `port` and with the options that `record` needs as `address`."""
    with started(tr, "recv", "--port", 0, "-d", "inbox", *options) as server:
        server.port = int(re.fullmatch(r"tracery: listening on 127\.0\.0\.1:(\d+)\n", server.stderr.readline())[1])
        server.address = ["--host", "127.0.0.1", "--port", server.port]
        yield server


def message(kind, payload=b""):
    return struct.pack("<II", kind, len(payload)) + payload


def hello(name):
    return message(HELLO, b"tracery remote 1\0\0" + name + b"\0")


def first_block():
    meta = (ROOT / "tests/traces/v1/meta").read_bytes()
    return meta[:72 + struct.unpack_from("<I", meta, 8)[0]]


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def answer_to(server, data):
    """The text of the refusal."""
    with connect(server) as connection, connection.makefile("rb") as answers:
        connection.sendall(data)
        while True:
            kind, size = struct.unpack("<II", answers.read(8))
            text = answers.read(size).decode()
            if kind == FAILED:
                return text


def test_a_trace_arrives_whole_and_the_command_runs(tr, program):
    with receiver(tr, "--run-cmd", f"'{TRACERY}' report -d $TRACERY_DATA -f call | grep -w step; pwd") as server:
        done = tr.record(*server.address, "-d", "/not/here/run.data/", *STEPS, program, 5000)
        assert (done.stdout, done.stderr) == ("done\n", "")
        assert server.stdout.readline().split() == ["5000", "step"]
        assert server.stdout.readline() == f"{tr.cwd / 'inbox'}\n"
        assert re.search(r"sent 5,\d+ calls, .* in run.data", server.stderr.readline())
        server.terminate()
        assert server.wait(timeout=60) == 0
    assert os.listdir(tr.cwd) == ["inbox"]
    assert steps_in(tr, "-d", "inbox/run.data") == list(range(1, 5001))
    assert tr("report", "-f", "call", "-d", "inbox/run.data").stderr == ""


def test_the_command_can_copy_the_trace_and_learn_its_name(tr, program):
    command = ("cp -r $TRACERY_DATA/. ../copy; tar cf - $TRACERY_DATA/. | tar tf - | grep -c /meta; "
               "du -a $TRACERY_DATA/. | grep -c /meta; readlink $TRACERY_DATA")
    with receiver(tr, "--run-cmd", command) as server:
        tr.record(*server.address, *STEPS, program, 3)
        assert [server.stdout.readline() for _ in range(3)] == ["1\n", "1\n", f"{tr.cwd}/inbox/tr.data\n"]
    assert steps_in(tr, "-d", "copy") == [1, 2, 3]


def test_senders_work_at_once_even_under_one_name(tr, program):
    with receiver(tr) as server, contextlib.ExitStack() as stack:
        senders = [stack.enter_context(started(tr, "record", *server.address, *STEPS, program, count, "wait"))
                   for count in (10, 20, 30)]
        wait_until(lambda: len(os.listdir(tr.cwd / "inbox")) == 3)
        for sender in senders:
            assert sender.communicate("\n", timeout=60) == ("waiting\ndone\n", "")
    assert sorted(len(steps_in(tr, "-d", f"inbox/tr.data{end}")) for end in ("", ".2", ".3")) == [10, 20, 30]


@pytest.mark.parametrize("at_sender, at_receiver", [(["--max-size=1M"], []), ([], ["--max-size=1M"]),
                                                    (["--flight=1M", "-b", "16M"], [])])  # in flight, a full buffer drops calls
def test_either_side_can_bound_the_trace(tr, program, at_sender, at_receiver):
    with receiver(tr, *at_receiver) as server:
        tr.record(*server.address, *at_sender, *STEPS, program, 30000)
    assert size_of(tr.cwd / "inbox/tr.data") < 1.2 * MB
    assert steps_in(tr, "-d", "inbox/tr.data")[-1] == 30000


def test_without_a_receiver_the_program_does_not_run(tr, program):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        done = tr.record("--host", "127.0.0.1", "--port", silent.getsockname()[1], program, status=1)
    assert done.stdout == "" and "tracery recv" in done.stderr


@pytest.mark.parametrize("victim", ["sender", "receiver"])
def test_a_dropped_connection_leaves_a_trace_and_the_program(tr, program, victim):
    with receiver(tr) as server, started(tr, "record", *server.address, *STEPS, program, 100, "wait", 50000) as sender:
        wait_until(lambda: "step(100," in tr("replay", "-d", "inbox/tr.data", status=None).stdout)
        if victim == "sender":
            sender.kill()
            assert "incomplete" in server.stderr.readline()
        else:
            server.kill()
            assert "the program runs on" in sender.stderr.readline()
        assert sender.communicate("\n", timeout=60) == ("waiting\ndone\n", "")
        assert victim == "sender" or sender.returncode == 0
    assert steps_in(tr, "-d", "inbox/tr.data") == list(range(1, 101))
    assert "incomplete" in tr("report", "-f", "call", "-d", "inbox/tr.data").stderr


def test_a_stalled_receiver_costs_calls_and_does_not_hold_the_program_up(tr, program):
    with receiver(tr) as server, started(tr, "record", *server.address, *STEPS, program, "wait", 280000, "wait") as sender:
        assert sender.stdout.readline() == "waiting\n"
        os.killpg(server.pid, signal.SIGSTOP)
        assert go_on(sender) == "waiting\n"
        os.killpg(server.pid, signal.SIGCONT)
        assert "calls were dropped" in sender.communicate("\n", timeout=60)[1]
    [warning] = tr("report", "-f", "call", "-d", "inbox/tr.data").stderr.splitlines()
    assert "slow network" in warning


def test_the_recorder_gives_up_on_a_receiver_that_never_answers(tr, program):
    with receiver(tr) as server, started(tr, "record", *server.address, program, "wait") as sender:
        assert sender.stdout.readline() == "waiting\n"
        os.killpg(server.pid, signal.SIGSTOP)
        assert "timed out" in sender.communicate("\n", timeout=60)[1] and sender.returncode == 0


def test_bad_messages_are_refused_and_touch_nothing(tr, program):
    names = [b"", b".", b"..", b"../out", bytes(tr.cwd / "out"), b"a/b", b"-rf", b"$(touch x)", b"a\nb", b"n" * 201]
    with receiver(tr) as server:
        for name in names:
            assert "needs a name" in answer_to(server, hello(name) + message(META, first_block()))
        assert "protocol" in answer_to(server, b"GET / HTTP/1.0\r\n\r\n")
        assert "same release" in answer_to(server, message(HELLO, b"tracery remote 2\0"))
        assert "limit" in answer_to(server, hello(b"a") + struct.pack("<II", CALLS, 64 * MB + 1))
        assert "damaged" in answer_to(server, hello(b"a") + message(META, first_block()[:-1] + b"\xff"))
        assert "out of turn" in answer_to(server, hello(b"a") + message(DONE))
        assert list(tr.cwd.rglob("*")) == [tr.cwd / "inbox"]
        tr.record(*server.address, program, 1)
    assert tr.counts("-d", "inbox/tr.data")["step"] == 1


def test_what_is_not_a_trace_is_left_alone(tr, program):
    with receiver(tr) as server:
        (tr.cwd / "outside").mkdir()
        (tr.cwd / "inbox/tr.data").symlink_to("../outside")
        (tr.cwd / "inbox/tr.data.2").write_text("mine")
        tr.record(*server.address, program, 1)
    assert not os.listdir(tr.cwd / "outside") and (tr.cwd / "inbox/tr.data.2").read_text() == "mine"
    assert tr.counts("-d", "inbox/tr.data.3")["step"] == 1


def test_connections_are_limited(tr, program):
    with receiver(tr) as server, contextlib.ExitStack() as stack:
        for _ in range(64):
            connection = stack.enter_context(connect(server))
            connection.sendall(hello(b"idle"))
            assert connection.recv(9) == message(OK, b"0")
        assert "the limit is 64" in tr.record(*server.address, program, status=1).stderr
        stack.close()
        wait_until(lambda: tr.record(*server.address, program, status=None).returncode == 0)


@pytest.mark.parametrize("option, value, advice", [
    ("--port", 34009, "without --host"), ("--bind", "127.0.0.1", "'tracery recv'"), ("--run-cmd", "true", "'tracery recv'")])
def test_an_option_that_sends_nothing_is_pointed_out(tr, program, option, value, advice):
    assert advice in tr.record(option, value, *STEPS, program, 2).stderr
    assert steps_in(tr) == [1, 2]


def test_recv_points_from_host_to_bind(tr):
    with receiver(tr, "--host", "127.0.0.1") as server:
        assert "--bind says where" in server.stderr.readline()


@pytest.mark.parametrize("typed, host", [("127.0.0.1:34009", "127.0.0.1"), ("[::ffff:127.0.0.1]:34009", "::ffff:127.0.0.1")])
def test_a_port_after_the_host_is_pointed_to_its_option(tr, program, typed, host):
    done = tr.record("--host", typed, program, status=1)
    assert done.stdout == "" and f"write --host {host} --port 34009\n" in done.stderr
    assert f"write --bind {host} --port 34009\n" in tr("recv", "--bind", typed, status=1).stderr
