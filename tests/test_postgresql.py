"""One attach to a database server under load, which has a process for each connection."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import run
from services import attached, changed_files, free_port, wait_until
from stories import longest_wait, story_of

SERVER = max(Path("/usr/lib/postgresql").glob("*/bin/postgres"), default=shutil.which("postgres"))
CLIENTS = 6
pytestmark = [pytest.mark.skipif(not os.environ.get("TRACERY_TEST_ALL"), reason="it is slow: make test-runtimes runs it"),
              pytest.mark.skipif(not SERVER, reason="postgres is not installed")]


def tool(name):
    return Path(SERVER).parent / name


@contextmanager
def database():
    """The server's process id, and the options that lead a client to it."""
    owner = {"user": 65534, "group": 65534} if os.geteuid() == 0 else {}
    address = ["-h", "127.0.0.1", "-p", str(free_port())]
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, **owner)
        run(tool("initdb"), "--no-sync", "-U", "postgres", ".", cwd=folder, **owner)
        with subprocess.Popen([SERVER, "-D", ".", "-F", "-k", "", "-c", "autovacuum=off", *address], cwd=folder,
                              stderr=subprocess.DEVNULL, **owner) as server:
            try:
                wait_until(lambda: not run(tool("pg_isready"), *address, cwd="/", status=None).returncode, "postgres")
                yield server.pid, address
            finally:
                server.send_signal(signal.SIGQUIT)


@contextmanager
def load(client, *options):
    """pgbench ends in good order on the alarm of its own -T."""
    with subprocess.Popen([tool("pgbench"), *client, "-n", "-T", "600", *options], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True) as bench:
        try:
            yield
        finally:
            bench.send_signal(signal.SIGALRM)
            output = bench.communicate(timeout=60)[0]
    assert bench.returncode == 0 and not re.search(r"failed transactions: [1-9]|error|abort", output), output


def test_attaching_takes_every_backend_and_fails_no_transaction(tr, monkeypatch):
    monkeypatch.setenv("PGUSER", "postgres")
    with database() as (server, client):
        def query(text):
            return run(tool("psql"), *client, "-Atc", text, cwd="/").stdout.split()

        def history():
            return int(query("select count(*) from pgbench_history")[0])

        run(tool("pgbench"), *client, "-i", cwd="/")
        with load(client, "-c", str(CLIENTS), "-R", "200"):
            clients = "select pid from pg_stat_activity where application_name = 'pgbench'"
            backends = wait_until(lambda: len(found := query(clients)) == CLIENTS and found, "the clients")
            with load(client, "-S", "--connect", "-R", "20"), attached(tr, server, "--children") as recorder:
                wait_until(lambda before=history(): history() > before + 200, "transactions")
                assert query("copy (select 1) to program 'cat > /dev/null'") == ["COPY", "1"]
            assert "not traced" not in recorder.messages
            assert not any(changed_files(pid) for pid in [server, *map(int, backends)])
        totals = [query(f"select sum({column}) from pgbench_{table}") for column, table in
                  [("abalance", "accounts"), ("bbalance", "branches"), ("delta", "history")]]
        assert totals[0] == totals[1] == totals[2]

    tasks = tr.fact("task list")
    assert "(postgres: checkpointer" in tasks and "(cat)" in tasks
    for pid in backends:
        counts = tr.counts("--tid", pid)
        assert counts["PostgresMain"] == 1 and counts["CommitTransactionCommand"] > 0


def test_attaching_explains_a_query_that_waits_for_a_row_lock(tr, monkeypatch):
    monkeypatch.setenv("PGUSER", "postgres")
    with database() as (server, client):
        def query(text):
            return run(tool("psql"), *client, "-Atc", text, cwd="/").stdout.strip()

        def session():
            return subprocess.Popen([tool("psql"), *client, "-qAt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

        def ask(psql, text):
            print(text, "; select pg_backend_pid();", file=psql.stdin, flush=True)

        query("create table accounts as select 1 as balance")
        with session() as holder, session() as waiter:
            ask(holder, "begin; update accounts set balance = 2")
            ask(waiter, "")
            holders_pid, waiters_pid = (int(psql.stdout.readline()) for psql in (holder, waiter))
            with attached(tr, server, "--children"):
                ask(waiter, "update accounts set balance = 3")
                wait_until(lambda: query("select count(*) from pg_locks where not granted") == "1", "the lock")
                ask(holder, "do $$ begin perform pg_sleep(0.5); end $$; commit")
                holder.stdout.readline(), waiter.stdout.readline()

    wait = longest_wait(story_of(tr, "standard_ExecutorRun", "--tid", waiters_pid))
    assert "XactLockTableWait" in wait["stack"] and not wait["waker"]["guess"]
    assert wait["waker"]["pid"] == holders_pid and "CommitTransactionCommand" in wait["waker"]["stack"]
    assert any("pg_sleep" in part.get("stack", []) for part in wait["parts"])
