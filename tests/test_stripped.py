"""--with-syms: names, sources and values of a stripped program, from files that are kept elsewhere."""

import re
import shlex
import shutil

import pytest

from harness import needs_rustc, needs_uftrace, run

KINDS = ["copy", "debug file", pytest.param("text", marks=needs_uftrace)]
PROGRAM = """enum size { SMALL, LARGE = 4 };
static double tax(double net) { return net * 1.25; }
int order(const char *item, enum size size) { tax(size); return *item; }
int main(void) { return order("tea", LARGE) - 't'; }
"""
SHAPE = "main(order(tax))"
QUIET = ["--no-libcall", "--no-event"]


def prepare(tr, kind, *flags, into="syms", source=PROGRAM):
    """Leaves ./prog stripped, and its symbols in a directory."""
    (tr.cwd / "p.c").write_text(source)
    run("gcc", "-g", *flags, "p.c", "-o", "prog", cwd=tr.cwd)
    if kind == "text":
        run("uftrace", "record", "--force", "-a", "--srcline", "-d", into, "./prog", cwd=tr.cwd)
    else:
        (tr.cwd / into).mkdir()
        words = [f"{into}/prog"] if kind == "copy" else ["--only-keep-debug", f"{into}/prog.debug"]
        run("objcopy", "prog", *words, cwd=tr.cwd)
    run("strip", "prog", cwd=tr.cwd)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("flags", ["-pg", "-pg -no-pie", "-finstrument-functions", "-O0", "-fpatchable-function-entry=5",
                                   "-pg -Wl,--build-id=md5", "-pg -Wl,--build-id=none"])
def test_a_reader_names_what_was_recorded_without_names(tr, kind, flags):
    prepare(tr, kind, *flags.split())
    tr.record(*QUIET, "-P", ".", "./prog")
    (tr.cwd / "prog").unlink()
    assert "order" not in tr("replay").stdout
    done = tr("replay", "--with-syms", "syms", "-F", "main", "--srcline")
    assert done.stderr == "" and re.search(r"tax\(\); /\* p\.c:2 \*/", done.stdout)
    assert tr.shape("--with-syms", "syms", "-F", "main") == SHAPE


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("flags", ["-pg", "-O0 -no-pie"])
def test_record_takes_names_sources_and_values(tr, kind, flags):
    prepare(tr, kind, *flags.split())
    done = tr.record(*QUIET, "--with-syms", "syms", "-P", "order", "-P", "tax", "-F", "order", "-a", "./prog")
    assert "has no symbols" not in done.stderr
    assert ("may be wrong" in done.stderr) == ("may be wrong" in tr("replay").stderr) == (kind == "text")
    assert [line.split("| ")[1] for line in tr("replay", "--srcline").stdout.splitlines()[1:]] == [
        'order("tea", LARGE) { /* p.c:3 */', "  tax(4.000000) = 5.000000; /* p.c:2 */", "} = 116; /* order */"]


@needs_uftrace
@pytest.mark.parametrize("kind", KINDS)
def test_a_recording_of_uftrace_gets_its_names(tr, kind):
    prepare(tr, kind, "-pg")
    run("uftrace", "record", "--no-sched", "-a", "./prog", cwd=tr.cwd)
    assert "order" not in tr("replay").stdout
    library_calls = tr.shape().split("<")[0]  # before main, which not every uftrace records
    assert tr.shape("--with-syms", "syms") == library_calls + SHAPE
    assert tr("replay", "--with-syms", "syms").stderr == ""
    assert "no symbols of this build of prog" in tr("replay", "--with-syms", "uftrace.data").stderr


@pytest.mark.parametrize("kind", KINDS)
def test_symbols_of_another_build_are_refused(tr, kind):
    prepare(tr, kind, "-pg", "-Wl,--build-id=0x" + "ab" * 20, into="other")
    prepare(tr, kind, "-pg")
    refusal = "other has no symbols of this build of prog"
    assert refusal in tr.record("--with-syms", "other", "./prog").stderr
    done = tr("replay", "--with-syms", "other")
    assert refusal in done.stderr and "order" not in done.stdout


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("change", ["added", "moved"])
def test_another_build_is_refused_without_a_build_id(tr, kind, change):
    extra = "int extra(int n) { return n * n + n / 3; }\n"
    prepare(tr, kind, "-Wl,--build-id=none", into="old", source=extra + PROGRAM)
    prepare(tr, kind, "-Wl,--build-id=none", source=PROGRAM + extra * (change == "moved"))
    assert "old has no symbols" in tr.record(*QUIET, "-P", ".", "--with-syms", "old", "./prog").stderr
    done = tr("replay", "--with-syms", "old")
    assert "old has no symbols" in done.stderr and not re.search("order|extra|tax", done.stdout)
    tr.record(*QUIET, "-P", ".", "--with-syms", "syms", "-F", "main", "./prog")
    assert tr.shape() == SHAPE


@needs_uftrace
def test_a_listed_function_in_the_middle_of_another_is_not_patched(tr):
    prepare(tr, "text")
    path = tr.cwd / "syms/prog.sym"
    start = int(re.search(r"(\w+) T order", path.read_text())[1], 16)
    path.write_text(path.read_text().replace(" T order\n", f" T order\n{start + 6:016x} T bogus\n"))
    tr.record(*QUIET, "-P", ".", "--with-syms", "syms", "-F", "main", "./prog")
    assert tr.shape() == SHAPE


@needs_uftrace
def test_text_files_that_do_not_help_are_not_used(tr):
    prepare(tr, "text", "-pg", into="other", source="\n\n" + PROGRAM.replace("1.25", "1.5"))
    prepare(tr, "text", "-pg")
    shutil.copy(tr.cwd / "other/prog.dbg", tr.cwd / "syms")
    tr.record(*QUIET, "-a", "--with-syms", "syms", "./prog")
    assert tr.shape() == SHAPE and not re.search("tea|p\\.c", tr("replay", "--srcline").stdout)
    run("uftrace", "record", "-d", "nameless", "./prog", cwd=tr.cwd)
    assert "nameless has no symbols" in tr.record("--with-syms", "nameless", "./prog").stderr
    assert "nameless has no symbols" in tr("replay", "--with-syms", "nameless").stderr


@pytest.mark.parametrize("directory", ["built", pytest.param("text", marks=needs_uftrace)])
def test_a_library_is_found_under_its_full_name(tr, directory):
    (tr.cwd / "l.c").write_text("static int inner(void) { return 0; }\nint outer(void) { return inner(); }\n")
    (tr.cwd / "p.c").write_text("int outer(void);\nint main(void) { return outer(); }\n")
    run("gcc", "-pg", "-shared", "-fPIC", "-Wl,-soname,libl.so.1", "l.c", "-o", "libl.so.1.2", cwd=tr.cwd)
    (tr.cwd / "libl.so.1").symlink_to("libl.so.1.2")
    run("gcc", "-pg", "p.c", "libl.so.1", "-Wl,-rpath,$ORIGIN", "-o", "prog", cwd=tr.cwd)
    if directory == "text":
        run("uftrace", "record", "-d", "text", "./prog", cwd=tr.cwd)
    else:
        (tr.cwd / "built").mkdir()
        shutil.copy(tr.cwd / "libl.so.1.2", tr.cwd / "built")
    run("strip", "libl.so.1.2", cwd=tr.cwd)
    tr.record(*QUIET, "./prog")
    assert "inner" not in tr.shape() and tr.shape("--with-syms", directory) == "main(outer(inner))"
    tr.record(*QUIET, "--with-syms", directory, "./prog")
    assert tr.shape() == "main(outer(inner))"


def test_what_is_no_directory_is_named(tr):
    prepare(tr, "copy", "-pg")
    assert "syms/prog: Not a directory" in tr.record("--with-syms", "syms/prog", "./prog").stderr
    assert "nowhere: No such file" in tr("report", "--with-syms", "nowhere").stderr


def test_a_list_without_sizes_names_no_function_that_it_leaves_out(tr):
    prepare(tr, "copy", "-pg", "-Wl,--build-id=none")
    lines = [line for line in run("nm", "-n", "syms/prog", cwd=tr.cwd).stdout.splitlines() if "order" not in line]
    (tr.cwd / "prog.sym").write_text("\r\n".join(lines))
    tr.record(*QUIET, "./prog")
    assert re.fullmatch(r"main\(prog\+0x\w+\(tax\)\)", named := tr.shape("--with-syms", "."))
    tr.record(*QUIET, "--with-syms", ".", "./prog")
    assert tr.shape() == named


def test_the_command_for_a_slow_call_has_the_names_too(tr):
    prepare(tr, "copy", "-pg")
    tr.record(*QUIET, "./prog")
    words = shlex.split(tr("report", "--with-syms", "syms", "--slowest", "1", "tax").stdout.split("replay:")[1])
    assert "tax();" in tr(*words[1:]).stdout


def test_a_kept_summary_is_not_used_with_other_names(tr, build):
    (tr.cwd / "twin.c").write_text("static void twin(void) {}\nvoid other(void) { twin(); }\n")
    program = build("static void twin(void) {}\nvoid other(void);\n"
                    "int main(void) { for (int i = 0; i < 400000; i++) twin(), other(); }\n", "-pg", tr.cwd / "twin.c")
    run("strip", "-o", "prog", program, cwd=tr.cwd)
    tr.record(*QUIET, "./prog")
    for _ in range(2):
        assert sorted(tr.counts().values()) == [1, 400000, 400000, 400000]
        assert tr.counts("--with-syms", program.parent) == {"main": 1, "other": 400000, "twin": 800000}


@needs_uftrace
@needs_rustc
def test_rust_takes_no_values_from_a_dbg_file(tr):
    (tr.cwd / "prog.rs").write_text('fn add(n: i32, text: &str) -> usize { n as usize + text.len() }\n'
                                    'fn main() { add(1, "hello"); }\n')
    run("rustc", "-g", "prog.rs", cwd=tr.cwd)
    run("uftrace", "record", "--force", "-a", "-d", "syms", "./prog", cwd=tr.cwd)
    run("strip", "prog", cwd=tr.cwd)
    tr.record(*QUIET, "-a", "-P", "prog::add", "--with-syms", "syms", "./prog")
    assert re.search(r"prog::add\(\); /\* .*prog\.rs:1 \*/", tr("replay", "--srcline").stdout)
