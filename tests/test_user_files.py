"""Nothing of the user's is lost or leaked: their files, their exports, and what sudo makes for them."""

import os
import re
import resource
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, TRACERY, Tracer, needs_root, run, with_small_mount
from stepping import started

RUNS = ["tax", "weigh", "pack"]
USER, GROUP, STRANGER = 4242, 4243, 4244
SUDO = os.environ | {"SUDO_UID": str(USER), "SUDO_GID": str(GROUP)}
OWN_FILES = ["note.txt", "summary-before.txt", "calls-1", "calls-240131", "calls-20240131", "meta.bak", "plots/a.svg"]


@pytest.fixture
def shop(build):
    return build(ROOT / "doc/examples/shop.c", "-pg")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def record_each(tr, shop, directory, functions=RUNS, **keywords):
    for function in functions:
        tr.record("-d", directory, "-F", function, "-D", "1", shop, **keywords)


def holds(tr, directory):
    done = tr("report", "-f", "call", "-d", directory)
    assert done.stderr == ""
    return " ".join(tr.counts("-d", directory))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def owners(*paths):
    return {(each.stat().st_uid, each.stat().st_gid) for path in paths for each in [path, *path.glob("**/*")]}


def test_own_files_stay_where_they_are(tr, shop):
    record_each(tr, shop, "t")
    own = [tr.cwd / folder / name for folder in ("t", "t.old") for name in OWN_FILES]
    for path in own:
        path.parent.mkdir(exist_ok=True)
        path.write_text(str(path))
    record_each(tr, shop, "t", ["order", "tax", "weigh"])
    assert (holds(tr, "t"), holds(tr, "t.old")) == ("weigh", "tax")
    assert all(path.read_text() == str(path) for path in own)


def test_an_old_trace_is_not_deleted_through_a_link(tr, shop):
    record_each(tr, shop, "precious", ["order"])
    (tr.cwd / "t.old").symlink_to("precious")
    record_each(tr, shop, "t")
    assert [holds(tr, name) for name in ("t", "t.old", "precious")] == ["pack", "weigh", "order"]


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize("name", ["link", "link/"])
def test_recording_through_a_link(tr, shop, name, exists):
    (tr.cwd / ("far/away" if exists else "far")).mkdir(parents=True)
    (tr.cwd / "link").symlink_to("far/away")
    record_each(tr, shop, name)
    assert (tr.cwd / "link").is_symlink()
    assert (holds(tr, "far/away"), holds(tr, "link.old")) == ("pack", "weigh")


@pytest.mark.parametrize("name, old", [("disk", "disk/trace.old"), ("link", "link.old")])
def test_recording_on_another_disk(tr, shop, name, old):
    (tr.cwd / "disk").mkdir()
    (tr.cwd / "link").symlink_to("disk")
    with_small_mount(tr, "disk", "4m", f"""mkdir disk/lost+found
        for function in order {" ".join(RUNS)}; do "$0" record -d {name} -F $function -D 1 "$1"; done
        cp -r {name}/. new; cp -r {old}/. old""", shop)
    assert (holds(tr, "new"), holds(tr, "old")) == ("pack", "weigh")
    assert (tr.cwd / "new/lost+found").exists() and not (tr.cwd / "disk.old").exists()


@pytest.mark.parametrize("name", [".", "./"])
def test_recording_in_the_current_directory(tr, shop, name):
    (tr.cwd / "note.txt").write_text("mine")
    record_each(tr, shop, name)
    assert (holds(tr, "."), holds(tr, "trace.old")) == ("pack", "weigh")
    assert sorted(os.listdir(tr.cwd)) == ["calls-000001", "format", "meta", "note.txt", "trace.old"]


def test_the_current_directory_is_not_moved(tr, shop):
    inside = Tracer(tr.cwd / "t")
    inside.cwd.mkdir()
    before = inside.cwd.stat().st_ino
    record_each(inside, shop, inside.cwd)
    assert (holds(tr, "t"), holds(tr, "t.old"), inside.cwd.stat().st_ino) == ("pack", "weigh", before)


@pytest.mark.parametrize("name, file", [(".", "format"), (".", "extern.dat"), ("mine", "mine/note.txt")])
def test_a_directory_of_the_users_is_refused(tr, shop, name, file):
    (tr.cwd / name).mkdir(exist_ok=True)
    (tr.cwd / file).write_text("mine")
    assert "is not a trace, so it is left alone" in tr.record("-d", name, shop, status=1).stderr
    assert [path.read_text() for path in (tr.cwd / name).iterdir()] == ["mine"]


def test_recv_keeps_own_files_and_gives_all_to_the_invoker(tr, shop):
    with started(tr, "recv", "--port", 0, "-d", "inbox", env=SUDO) as server:
        port = re.search(r":(\d+)$", server.stderr.readline())[1]
        for function in RUNS:
            tr.record("--host", "127.0.0.1", "--port", port, "-F", function, "-D", "1", shop)
            assert server.stderr.readline().endswith(" in tr.data\n")
            if function == RUNS[0]:
                assert os.geteuid() != 0 or owners(tr.cwd / "inbox") == {(USER, GROUP)}
                (tr.cwd / "inbox/tr.data/note.txt").write_text("mine")
    assert (holds(tr, "inbox/tr.data"), holds(tr, "inbox/tr.data.old")) == ("pack", "weigh")
    assert (tr.cwd / "inbox/tr.data/note.txt").read_text() == "mine"


@pytest.mark.parametrize("change, expected", [
    ("true", 0o600),
    ("chmod -R go+rX tr.data", 0o644),
    ("chmod -R g+rX tr.data", 0o640),
    ("chmod go+rx tr.data", 0o600),
    ("chmod go+r tr.data/*", 0o600),
    ("touch out.json", 0o600),
    ("chmod -R go+rX tr.data; touch out.json; chmod 600 out.json", 0o600),
])
def test_an_export_is_as_private_as_its_trace(tr, shop, change, expected):
    tr.record(shop)
    run("sh", "-c", change, cwd=tr.cwd)
    tr("dump", "-o", "out.json")
    assert mode(tr.cwd / "out.json") == expected


def test_a_comparison_is_as_private_as_both_traces(tr, shop):
    record_each(tr, shop, "tr.data")
    run("chmod", "-R", "go+rX", "tr.data", cwd=tr.cwd)
    tr("dump", "--diff", "tr.data.old", "-o", "out.html", "--logfile", "log")
    assert mode(tr.cwd / "out.html") == mode(tr.cwd / "log") == 0o600


@pytest.mark.parametrize("name", ["out.json", "link.json", "new.json"])
def test_an_export_that_is_killed_leaves_no_mark(tr, shop, name):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    tr.record(shop)
    (tr.cwd / "out.json").write_text("older")
    (tr.cwd / "link.json").symlink_to("out.json")
    tr("dump", "-o", name, preexec_fn=limit, status=-signal.SIGXFSZ)
    assert (tr.cwd / "out.json").read_text() == "older"
    assert sorted(os.listdir(tr.cwd)) == ["link.json", "out.json", "tr.data"]


def test_an_export_to_a_full_disk_leaves_the_older_file(tr, shop):
    tr.record(shop)
    (tr.cwd / "small").mkdir()
    done = with_small_mount(tr, "small", "4k", 'echo older >small/out; "$0" dump --chrome -o small/out || cat small/*')
    assert done.stdout == "older\n" and "cannot write small/out: No space left" in done.stderr


def test_an_export_does_not_replace_its_trace(tr, shop):
    record_each(tr, shop, "tr.data", ["tax"])
    assert "is part of the trace" in tr("dump", "--chrome", "-o", "tr.data/meta", status=1).stderr
    assert holds(tr, "tr.data") == "tax"


@pytest.mark.parametrize("script", [
    "ln -s got link; dump link; test -L link",
    "echo older >got; ln -s got link; dump link; test -L link",
    "mkfifo pipe; cat pipe >got & dump pipe; wait; test -p pipe",
    "dump /dev/null; test -c /dev/null; dump /dev/stdout | cat >got",
    "touch file; ln file got; dump /dev/stdout >file",
    "head -c 99999 /dev/zero >got; touch file; mount --bind got file; dump file",
    "touch got disk/file; mount --bind got disk/file; mount -o remount,ro,bind disk; dump disk/file",
])
def test_where_else_an_export_can_go(tr, shop, script):
    tr.record(shop)
    (tr.cwd / "disk").mkdir()
    script = 'tr=$0; dump() { "$tr" dump --chrome -o "$1"; }; ' + script
    with_small_mount(tr, "disk", "1m", script)
    assert (tr.cwd / "got").read_text() == tr("dump", "--chrome").stdout
    assert not list(tr.cwd.glob(".tracery*"))


@needs_root
@pytest.mark.parametrize("command", [["record"], ["record", "--flight=1M"], ["live", "--record"]])
def test_after_sudo_all_belongs_to_the_invoker(tr, shop, command):
    for _ in range(2):
        tr(*command, "--logfile", "log", shop, env=SUDO)
        tr("dump", "-o", "out.json", env=SUDO)
    made = list(tr.cwd.iterdir())
    assert len(made) == 4 and owners(*made) == {(USER, GROUP)}


@needs_root
def test_sudo_gives_away_nothing_that_was_there(tr, shop):
    tr.record(shop)
    for name in "tr.data/note.txt", "out.json", "log":
        (tr.cwd / name).write_text("root's")
    tr.record("--logfile", "log", shop, env=SUDO)
    tr("dump", "-o", "out.json", env=SUDO)
    assert owners(tr.cwd / "tr.data/meta") == {(USER, GROUP)}
    assert {(tr.cwd / name).stat().st_uid
            for name in ("tr.data", "tr.data/note.txt", "tr.data.old/meta", "out.json", "log")} == {0}


@needs_root
@pytest.mark.parametrize("owner", [USER, STRANGER])
@pytest.mark.parametrize("words, target", [
    ("record -d link", "system/empty"), ("record -d link", "system/trace"), ("record -d link", "system/new"),
    ("record -d link/new", "system"), ("dump --chrome -o link", "system/file"), ("dump --chrome -o link", "system/new"),
    ("report --logfile link", "system/file"), ("recv --port 0 -d link", "system/empty"),
])
def test_under_sudo_a_users_link_leads_to_nothing_of_roots(tr, shop, words, target, owner):
    def snapshot():
        return {path: path.stat().st_ctime_ns for path in (tr.cwd / "system").glob("**/*")}

    (tr.cwd / "system/empty").mkdir(parents=True)
    (tr.cwd / "system/file").touch()
    for name in "tr.data", "system/trace":
        tr.record("-d", name, shop)
    (tr.cwd / "link").symlink_to(target)
    os.lchown(tr.cwd / "link", owner, GROUP)
    before = snapshot()
    done = tr(*words.split(), *[shop] * words.startswith("record"), env=SUDO, status=1)
    assert "a place that its owner does not own" in done.stderr and snapshot() == before


@needs_root
def test_under_sudo_a_users_link_leads_to_their_own(tr, shop):
    (tr.cwd / "disk").mkdir()
    (tr.cwd / "link").symlink_to("disk")
    for name in "disk", "link":
        os.lchown(tr.cwd / name, USER, GROUP)
    record_each(tr, shop, "link", env=SUDO)
    tr("dump", "-d", "link", "-o", "link/out.json", env=SUDO)
    assert (holds(tr, "disk"), holds(tr, "link.old")) == ("pack", "weigh")
    assert owners(tr.cwd / "disk", tr.cwd / "link.old") == {(USER, GROUP)}


@needs_root
def test_a_strangers_link_in_a_shared_directory_is_not_followed(tr, shop):
    tr.record(shop)
    with tempfile.TemporaryDirectory() as shared:
        os.chmod(shared, 0o1777)
        link = Path(shared, "out.json")
        link.symlink_to(tr.cwd / "victim")
        os.lchown(link, STRANGER, GROUP)
        tr("dump", "-o", link, status=1)
    assert not (tr.cwd / "victim").exists()


@needs_root
def test_a_user_who_may_not_write_to_the_parent(shop):
    with tempfile.TemporaryDirectory() as folder:
        folder = Path(folder)
        folder.chmod(0o755)
        for file in TRACERY.resolve(), TRACERY.resolve().parent / "libmcount.so", shop:
            shutil.copy(file, folder)
        (folder / "t").mkdir()
        (folder / "out.json").write_text("older" * 9999)
        for name in "t", "out.json":
            os.chown(folder / name, USER, GROUP)
        for function in RUNS:
            run("./tracery", "record", "-d", "t", "-F", function, "-D", 1, "./prog", cwd=folder, user=USER)
        run("./tracery", "dump", "-d", "t", "-o", "out.json", cwd=folder, user=USER)
        tr = Tracer(folder)
        assert (holds(tr, "t"), holds(tr, "t/trace.old"), mode(folder / "out.json")) == ("pack", "weigh", 0o600)
        assert (folder / "out.json").read_text() == tr("dump", "-d", "t", "--chrome").stdout
