"""From a fresh clone to a tarball, an installation and a Debian package, as an ordinary user.

Paths have spaces and letters beyond ASCII. The sources are compiled once, and the objects copied.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, parse_replay, run, shape

IS_ROOT = os.geteuid() == 0
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if IS_ROOT else {}
QUICK = "CFLAGS=-O0"

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="there is no repository to clone")


def as_user(*argv, cwd, status=0):
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "LC_ALL": "C.UTF-8"}
    return run(*argv, cwd=cwd, status=status, timeout=1800, env=environment, **NOBODY)


def give_to_user(folder):
    if IS_ROOT:
        run("chown", "-hR", "65534:65534", folder, cwd="/")


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def make(tree, *goals):
    done = as_user("make", "WERROR=-Werror", *goals, cwd=tree)
    assert done.stderr == ""
    return done.stdout


def configure_with_objects(tree, built, *options, without=()):
    """Only the sources in `without` are compiled again."""
    as_user("./configure", QUICK, *options, cwd=tree)
    as_user("cp", "-r", built / "build", tree, cwd=tree)
    as_user("find", "build", "-exec", "touch", "-r", "config.mk", "{}", "+", cwd=tree)
    for source in without:
        (tree / f"build/{source}.o").unlink()


@pytest.fixture(scope="module")
def home():
    """pytest's own directories are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="zoë's home ") as folder:
        give_to_user(folder)
        yield Path(folder)


@pytest.fixture
def work(home):
    folder = Path(tempfile.mkdtemp(prefix="größe ", dir=home))
    give_to_user(folder)
    return folder


def clone_into(folder):
    """With the changes that are not committed yet, of the files that git knows."""
    tree = folder / "clone é"
    run("git", "clone", "-q", ROOT, tree, cwd=folder)
    run("git", "apply", "--index", "--allow-empty", cwd=tree, input=run("git", "diff", "--binary", "HEAD", cwd=ROOT).stdout)
    names = set(run("git", "ls-files", "-z", cwd=tree).stdout.split("\0")[:-1])
    give_to_user(tree)
    return tree, names


@pytest.fixture(scope="module")
def built(home):
    """The tarball of a clone, unpacked and built."""
    clone, names = clone_into(home)
    make(clone, "dist")
    [tarball] = clone.glob("build/tracery-*.tar.gz")
    as_user("tar", "-xf", tarball, cwd=home)
    shutil.rmtree(clone)
    tree = home / tarball.name.removesuffix(".tar.gz")
    assert files_under(tree) == names
    as_user("./configure", QUICK, cwd=tree)
    make(tree)
    return tree


@pytest.fixture
def copy(built, work):
    as_user("sh", "-c", 'cp -a "$0" "arbre é" && make -C "arbre é" distclean', built, cwd=work)
    return work / "arbre é"


def check_traces(command, work):
    """Of a program with hooks, one without and a static one, and with a script in each language."""
    examples = Path(command).parents[1] / "share/doc/tracery/doc/examples"
    for flags in (["-pg"], [], ["-static"]):
        as_user("cc", *flags, "-o", "mon café", examples / "shop.c", cwd=work)
        patch = [] if "-pg" in flags else ["-P", "."]
        assert as_user(command, "record", *patch, "-d", "trace ü", "./mon café", cwd=work).stdout == "total: 22\n"
        replay = as_user(command, "replay", "-d", "trace ü", "-F", "order", "-D", "2", cwd=work).stdout
        assert shape(parse_replay(replay)) == "order(weigh tax) order(weigh tax)"
    for name, text in {"é.py": "def uftrace_entry(call): print(call['name'])",
                       "é.lua": "function uftrace_entry(call) print(call.name) end"}.items():
        (work / name).write_text(text)
        assert as_user(command, "script", "-d", "trace ü", "-F", "tax", "-S", name, cwd=work).stdout == "tax\ntax\n"


def test_the_tarball_installs_and_uninstalls(built, copy, work):
    prefix = work / "préfixe 1"
    configure_with_objects(copy, built, f"--prefix={prefix}")
    make(copy, "install")
    copy.rename(work / "away")
    check_traces(prefix / "bin/tracery", work)
    assert "--patch" in as_user("man", "-M", prefix / "share/man", "tracery-record", cwd=work).stdout
    make(work / "away", "uninstall")
    assert files_under(prefix) == set() and list(prefix.rglob("tracery")) == []


@pytest.fixture(scope="module")
def package(home, built):
    clone, _ = clone_into(home)
    configure_with_objects(clone, built)
    make(clone, "deb")
    assert as_user("git", "ls-files", "--others", "--modified", "--exclude-standard", cwd=clone).stdout == ""
    [made] = clone.glob("build/tracery_*.deb")
    kept = made.rename(home / made.name)
    shutil.rmtree(clone)
    return kept


def test_the_package_names_the_libraries_that_are_loaded_late(package, work):
    def libraries(field):
        return set(re.findall(r"\blib[a-z]+", as_user("dpkg-deb", "--field", package, field, cwd=work).stdout))

    assert libraries("Depends") == {"libc", "libcapstone", "libdw", "libelf", "liblzma", "libncursesw", "libtinfo", "libzstd"}
    assert libraries("Recommends") == {"libluajit", "libpython"}


def test_the_package_works_unpacked(package, work):
    listing = as_user("dpkg-deb", "--contents", package, cwd=work).stdout.splitlines()
    assert {" ".join(line.split()[:2]) for line in listing} == {
        "drwxr-xr-x root/root", "-rwxr-xr-x root/root", "-rw-r--r-- root/root"}
    as_user("dpkg-deb", "--extract", package, "racine é", cwd=work)
    check_traces(work / "racine é/usr/bin/tracery", work)


@pytest.mark.skipif(not IS_ROOT, reason="dpkg needs root")
@pytest.mark.skipif(os.path.exists("/usr/bin/tracery"), reason="it would replace the tracery of this machine")
def test_the_package_installs_and_is_purged(package, work):
    try:
        run("dpkg", "--install", package, cwd=work, timeout=600)
        check_traces("/usr/bin/tracery", work)
        assert as_user("fish", "--no-config", "-c", "source /usr/share/fish/vendor_completions.d/tracery.fish; "
                       "complete -C 'tracery repl'", cwd=work).stdout.startswith("replay\t")
        as_user("zsh", "-fc", "autoload +X _tracery", cwd=work)
    finally:
        run("dpkg", "--purge", "tracery", cwd=work, timeout=600)
    assert not any(os.path.exists(path) for path in ("/usr/bin/tracery", "/usr/lib/tracery", "/usr/share/doc/tracery"))


@pytest.mark.parametrize("library, macro, feature, words", [
    ("ncursesw", "HAVE_NCURSESW", "tui", ["tui"]),
    ("python", "PYTHON_LIBRARY", "python3", ["script", "-S", "doc/examples/waits.py"]),
    ("luajit", "LUAJIT_LIBRARY", "luajit", ["script", "-S", "doc/examples/files.lua"]),
])
def test_the_build_is_clean_without(built, copy, work, library, macro, feature, words):
    sources = as_user("grep", "-rlE", "--include=*.[ch]", rf"{macro}|OPTIONAL_FEATURES|<(curses|Python|lua\w*)\.h>",
                      "arch", "cmds", "utils", cwd=copy).stdout.split()
    configure_with_objects(copy, built, f"--without-{library}", without=sources)
    make(copy)
    features = set(as_user("./tr", "--version", cwd=copy).stdout.split())
    assert set(as_user(built / "tr", "--version", cwd=copy).stdout.split()) - features == {feature}
    assert "built without" in as_user("./tr", *words, "-d", "tests/traces/v1", cwd=copy, status=1).stderr
    assert "main" in as_user("./tr", "report", "-d", "tests/traces/v1", cwd=copy).stdout
