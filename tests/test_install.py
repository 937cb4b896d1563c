"""./configure, `make install` and the optional `tr`, in a copy of the source tree."""

import os
import re
import shutil

import pytest

from harness import ROOT, TRACERY, run

PROGRAM = "int leaf(void) { return 0; }\nint main(void) { return leaf(); }\n"
ENV = {name: value for name, value in os.environ.items()
       if not name.startswith("MAKE") and name not in ("CC", "CFLAGS", "WERROR", "DESTDIR", "TRACERY")}


def copy_sources(target):
    for folder in ("arch", "cmds", "doc", "include", "libmcount", "packaging", "utils"):
        shutil.copytree(ROOT / folder, target / folder)
    (target / "tests").mkdir()
    for name in ("Makefile", "configure", "tests/checks.mk", *(page.name for page in ROOT.glob("*.md"))):
        shutil.copy(ROOT / name, target / name)
    return target


def install(tree, *options, destdir=""):
    """Installs the programs that are built already, since compiling them is slow."""
    run("./configure", *options, cwd=tree, env=ENV)
    (tree / "build").mkdir(exist_ok=True)
    for name in ("tracery", "libmcount.so"):
        shutil.copy(TRACERY.resolve().parent / name, tree / "build")
    shutil.copytree(TRACERY.resolve().parent / "man", tree / "build/man", dirs_exist_ok=True)
    run("make", "-o", "programs", "-o", "man", "install", f"DESTDIR={destdir}", cwd=tree, env=ENV)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_traces(command, build, cwd):
    run(command, "record", build(PROGRAM, "-pg"), cwd=cwd)
    assert re.search(r"main\(\) \{\n.* leaf\(\);", run(command, "replay", cwd=cwd).stdout)


@pytest.fixture
def tree(tmp_path):
    return copy_sources(tmp_path / "source")


@pytest.fixture(scope="module")
def with_tr(tmp_path_factory):
    base = tmp_path_factory.mktemp("with-tr")
    install(copy_sources(base / "source"), f"--prefix={base}/my prefix", "--with-tr")
    return base / "my prefix/bin"


def test_destdir_takes_everything_and_there_is_no_tr(tree, tmp_path):
    stage, prefix = tmp_path / "stage", tmp_path / "prefix"
    install(tree, f"--prefix={prefix}", destdir=stage)
    installed = files_under(stage / prefix.relative_to("/"))
    assert not prefix.exists()
    assert len(files_under(stage)) == len(installed)
    assert installed >= {"share/doc/tracery/doc/format.md", "share/doc/tracery/doc/tui.png", "share/man/man1/tracery.1",
                         "share/man/man1/tracery-record.1", "share/bash-completion/completions/tracery"}
    assert {name for name in installed if not name.startswith("share/")} == {
        "bin/tracery", "include/tracery.h", "lib/tracery/libmcount.so"}
    run("make", "uninstall", f"DESTDIR={stage}", cwd=tree, env=ENV)
    assert not files_under(stage)


@pytest.mark.parametrize("name", ["with spaces", "it's #1: $5 `x` \"é\""])
def test_works_without_the_checkout_and_after_a_move(tree, tmp_path, build, name):
    prefix = tmp_path / name
    install(tree, f"--prefix={prefix}")
    shutil.rmtree(tree)
    check_traces(prefix / "bin/tracery", build, tmp_path)
    prefix.rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to("moved/bin/tracery")
    check_traces(tmp_path / "link", build, tmp_path)


def test_uninstall_leaves_the_files_of_others(tree, tmp_path):
    prefix = tmp_path / "prefix"
    install(tree, f"--prefix={prefix}")
    theirs = {"share/doc/tracery/notes.txt", "share/man/man1/tracery-extra.1"}
    for name in theirs:
        (prefix / name).touch()
    run("make", "uninstall", cwd=tree, env=ENV)
    assert files_under(prefix) == theirs
    assert not (prefix / "lib/tracery").exists() and not (prefix / "share/doc/tracery/doc").exists()


def test_uninstall_removes_only_our_tr(tree, tmp_path):
    prefix = tmp_path / "prefix"
    install(tree, f"--prefix={prefix}", "--with-tr")
    run("make", "uninstall", cwd=tree, env=ENV)
    assert not files_under(prefix)
    shutil.copy(shutil.which("tr", path=os.defpath), prefix / "bin")
    run("make", "uninstall", cwd=tree, env=ENV)
    assert files_under(prefix) == {"bin/tr"}


def test_install_does_not_replace_another_tr(tree, tmp_path):
    (tmp_path / "prefix/bin").mkdir(parents=True)
    (tmp_path / "prefix/bin/tr").write_text("theirs")
    with pytest.raises(AssertionError, match="is another program"):
        install(tree, f"--prefix={tmp_path}/prefix", "--with-tr")
    assert (tmp_path / "prefix/bin/tr").read_text() == "theirs"


def test_tr_runs_tracery_for_each_of_its_commands(with_tr, tmp_path, build, tr):
    (tmp_path / "tr").symlink_to(with_tr / "tr")
    check_traces(tmp_path / "tr", build, tmp_path)
    commands = re.findall(r'\[COMMAND_\w+\] = \{\s*"(\w+)"', (ROOT / "cmds/commands.c").read_text().split("};")[0])
    assert "record" in commands
    for command in commands:
        assert run(with_tr / "tr", command, "--help", cwd=tmp_path).stdout == tr(command, "--help").stdout


def test_tr_runs_the_systems_tr_for_the_rest_and_never_itself(with_tr, tmp_path):
    for folder in ("copy", "link", "checkout"):
        (tmp_path / folder).mkdir()
    shutil.copy(with_tr / "tr", tmp_path / "copy")
    (tmp_path / "link/tr").symlink_to(with_tr / "tr")
    (tmp_path / "checkout/tr").symlink_to(with_tr / "tracery")
    ours = f"{with_tr}:{tmp_path}/copy:{tmp_path}/link:{tmp_path}/checkout:"
    for path in (ours + os.defpath, ours):
        def translate(*words, **keywords):
            return run("tr", *words, cwd=tmp_path / "copy", env={"PATH": path}, input="a  cord\n", **keywords)

        assert translate("a-z", "A-Z").stdout == "A  CORD\n"
        assert translate("-d", "record").stdout == "a  \n"
        assert translate("-s", " ").stdout == "a cord\n"
        assert "tracery" not in translate(status=1).stderr


def test_configure_names_the_missing_packages(tree, tmp_path):
    (tmp_path / "include").mkdir()
    for header in ("zstd.h", "gelf.h"):
        (tmp_path / "include" / header).write_text("#error not installed\n")
    message = run("./configure", f"CPPFLAGS=-I{tmp_path}/include", cwd=tree, env=ENV, status=1).stderr
    assert "libzstd-dev" in message and "libelf-dev" in message and "libcapstone-dev" not in message
    assert not (tree / "config.mk").exists()


@pytest.mark.parametrize("header, text, message", [
    ("stddef.h", "#undef __GNUC__\n#define __GNUC__ 7\n#undef __clang_major__", "name gcc 8"),
    ("features.h", "#undef __GLIBC__", "no other C library"),
    ("features.h", "#undef __GLIBC_MINOR__\n#define __GLIBC_MINOR__ 27", "needs 2.28"),
    ("linux/version.h", "#undef LINUX_VERSION_CODE\n#define LINUX_VERSION_CODE 0x40f00", "Linux 4.18"),
    ("elfutils/version.h", "#undef _ELFUTILS_VERSION\n#define _ELFUTILS_VERSION 175", "needs 0.176"),
    ("capstone/capstone.h", "#undef CS_API_MAJOR\n#define CS_API_MAJOR 3", "needs capstone 4, 5 or 6"),
    ("zstd.h", "#undef ZSTD_VERSION_MINOR\n#define ZSTD_VERSION_MINOR 3", "needs 1.4"),
])
def test_configure_names_what_is_too_old(tree, tmp_path, header, text, message):
    path = tmp_path / "include" / header
    path.parent.mkdir(parents=True)
    path.write_text(f"#include_next <{header}>\n#if __INCLUDE_LEVEL__ == 1\n{text}\n#endif\n")
    assert message in run("./configure", f"CPPFLAGS=-I{tmp_path}/include", cwd=tree, env=ENV, status=1).stderr


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def test_configure_names_an_old_linker(tree, tmp_path):
    script(tmp_path / "cc", 'case $* in *-Wl,--version*) echo "GNU ld version 2.27-44.el7" ;; *) exec cc "$@" ;; esac')
    assert "binutils 2.27 is too old" in run("./configure", f"CC={tmp_path}/cc", cwd=tree, env=ENV, status=1).stderr


@pytest.mark.parametrize("mocks, expected", [
    ({"rpm": 'case $3 in capstone-devel | luajit-devel) exit 1 ;; esac',
      "dnf": 'case $* in *repoquery*capstone*) echo found ;; *install*) echo "ran $*" ;; esac'},
     "install-deps: this system offers no luajit-devel\ninstalling: capstone-devel\nran -q -y install capstone-devel\n"),
    ({"pacman": 'case $* in "-T capstone" | "-T xz") exit 127 ;; "-S "*) echo "ran $*" ;; esac'},
     "installing: capstone xz\nran -S --needed --noconfirm capstone xz\n"),
])
def test_deps_with_other_package_managers(tmp_path, mocks, expected):
    for name in "sh", "awk", "grep", "dirname":
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, text in (mocks | {"id": "echo 0"}).items():
        script(tmp_path / name, text)
    assert run(ROOT / "tests/tools/install-deps", cwd=tmp_path, env={"PATH": str(tmp_path)}).stdout == expected


@pytest.mark.parametrize("options, message", [
    (["CC=no-such-cc"], "build-essential"),
    (["--prefix=relative"], "absolute path"),
    (["--prefix=/usr", "--with-tr"], "overwrite the system's tr"),
    (["--with-magic"], "unknown option '--with-magic'"),
])
def test_configure_refuses(tree, options, message):
    assert message in run("./configure", *options, cwd=tree, env=ENV, status=1).stderr
