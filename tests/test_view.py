"""`view` serves one trace, to Perfetto's UI and to its own user only."""

import os
import socket
import sys
from http.client import HTTPConnection

import pytest

from exported import export, record_scene, viewing
from harness import run

ORIGIN = "https://ui.perfetto.dev"
PATH = "/trace.pftrace"


def ask(method="GET", path=PATH, **headers):
    connection = HTTPConnection("127.0.0.1", 9001, timeout=20)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    answer = response.status, response.getheader("Access-Control-Allow-Origin"), response.read()
    connection.close()
    return answer


@pytest.fixture(autouse=True)
def trace(build, tr):
    record_scene(build, tr, "threads")


def test_the_browser_gets_the_export(tr):
    expected = export(tr, "t.pftrace", "-F", "work", "--max-calls=50")[0].read_bytes()
    os.mkfifo(tr.cwd / "opened")
    (tr.cwd / "browser").write_text('echo "$@" >opened\n')
    with viewing(tr, "-F", "work", "--max-calls=50", BROWSER="sh browser") as server:
        assert server.address == f"{ORIGIN}/#!/?url=http://127.0.0.1:9001{PATH}" == (tr.cwd / "opened").read_text().strip()
        assert "longest of" in server.stderr.readline()
        with socket.create_connection(("127.0.0.1", 9001)):  # an idle one holds nobody up
            assert ask("POST", "/status", Origin=ORIGIN)[0] == 404
            assert ask("OPTIONS", Origin=ORIGIN) == ask("HEAD") == (200, ORIGIN, b"")
            assert ask(Origin=ORIGIN) == ask() == (200, ORIGIN, expected)


@pytest.mark.parametrize("environment", [{}, {"BROWSER": "./missing"}])
def test_without_a_browser_it_goes_on_serving(tr, environment):
    with viewing(tr, **environment) as server:
        assert "until Ctrl-C" in server.stderr.readline() and "open that address" in server.stderr.readline()
        assert ask()[0] == 200


def test_it_serves_nothing_else_and_to_no_other_site(tr):
    with viewing(tr):
        for path in ("/", "/tr.data/meta", PATH + "x"):
            assert ask(path=path)[::2] == (404, b"")
        for headers in ({"Origin": "https://site.example"}, {"Origin": ORIGIN + ".example"}, {"Host": "site.example:9001"}):
            assert ask(**headers)[::2] == (403, b"")
        with open("/proc/net/tcp") as table:
            assert [row[1] for row in map(str.split, table) if row[1].endswith(":2329") and row[3] == "0A"] == ["0100007F:2329"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_refused(tr):
    client = ("import http.client, os; c = http.client.HTTPConnection('127.0.0.1', 9001); import encodings.idna;"
              f"os.setuid(65534); c.request('GET', '{PATH}'); print(c.getresponse().status)")
    with viewing(tr):
        assert run(sys.executable, "-c", client, cwd=tr.cwd).stdout == "403\n"


def test_a_busy_port_is_told_with_the_cure(tr):
    with viewing(tr):
        assert "dump -o" in tr("view", status=1, env=os.environ | {"BROWSER": "true"}).stderr
