"""The manual's examples run, and its links lead somewhere. CONTRIBUTING.md has the conventions."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass, field

import pytest

from harness import ROOT, TRACERY, run
from test_scripts import leaks_of_python  # noqa: F401, a fixture for the examples that run Python

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("doc/**/*.md")])
EXAMPLES = ROOT / "doc/examples"
PIECE = re.compile(r"^<!-- setup: (?P<setup>[^\n]*) -->$|"
                   r"(^<!-- (?:(?P<is_off>not run): [^\n]*|file: (?P<file>\S+)) -->\n+)?"
                   r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```$", re.M | re.S)
PROMPT = re.compile(r"(?P<host>\w*)\$ (?P<command>.*)")
OURS = ("tracery", "./tr")

# A terminal, root, the network, another process, the source tree, or a program that tests do not install.
NEEDS_MORE = re.compile(r"\b(tracery|tr) (tui|view|recv)\b| (--host|-p|--pid|-k)\b|"
                        r"\b(sudo|ssh|make|configure|apt|apt-get|dpkg|kill|pkill|systemctl|dot|python3)\b|tests/|&$")
SYNOPSIS = re.compile(r"\[[A-Z]+(\.\.\.)?\]")


@dataclass
class Example:
    command: str
    can_run: bool
    shown: list = field(default_factory=list)


def examples_of(text):
    examples = []
    for piece in PIECE.finditer(text):
        if piece["setup"]:
            examples.append(Example(piece["setup"], True))
            continue
        if piece["file"]:
            examples.append(Example(f"printf %s {shlex.quote(piece['text'])} > {piece['file']}", True))
            continue
        block, can_run = [], not piece["is_off"]
        for line in piece["text"].replace("\\\n", "").splitlines():
            prompt = PROMPT.fullmatch("$ " + line if piece["language"] == "sh" else line)
            if prompt and not SYNOPSIS.search(line):
                command = re.sub(r"(^|\s+)#( .*)?$", "", prompt["command"])
                can_run = can_run and not prompt["host"] and not NEEDS_MORE.search(command)
                block.append(Example(command, can_run))
            elif block:
                block[-1].shown.append(line)
        examples += block
    return examples


def uses_of_tracery(command):
    """The words after each "tracery" that starts a command. What the shell would fill in becomes a number."""
    lexer = shlex.shlex(re.sub(r"\$\(.*?\)|\$[\w!]+|\bPID\b", "4242", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        if set(word) <= set(lexer.punctuation_chars):
            commands.append([])
        elif word != "sudo":
            commands[-1].append(word)
    return [words[1:] for words in commands if words and words[0] in OURS]


def headings_of(lines):
    """Of a table or a replay. The rest of an output differs from run to run."""
    return [line for line, below in zip(lines, lines[1:] + [""])
            if re.match(r"# [A-Z]{2}", line) or re.fullmatch(r" +=+( +=+)+", below)]


def prepare(folder, text, build):
    """Returns the environment."""
    (folder / "bin").mkdir()
    links = {"bin/tracery": TRACERY, "tr": TRACERY, "doc": ROOT / "doc", "include": ROOT / "include"}
    for name, target in links.items():
        (folder / name).symlink_to(target)
    first = next(iter(re.findall(r"\]\((?:doc/)?examples/(\w+)\.c\)", text)), "shop")
    programs = {source.stem: source.stem for source in EXAMPLES.glob("*.c")} | {"prog": "shop", "program": "shop"}
    for name, source in programs.items():
        if name == first or f"./{name}" in text:
            built = build(EXAMPLES / f"{source}.c", "-pg", "-fno-builtin", "-pthread", name=source)
            shutil.copy(built, folder / name)
    for _ in range(2):
        run(TRACERY, "record", f"./{first}", cwd=folder)
    for name in ("before", "after", "before.data", "after.data"):
        shutil.copytree(folder / "tr.data", folder / name)
    run("git", "init", "-q", cwd=folder)
    return os.environ | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}


def follow(page, folder, build):
    """Returns the output of each example that ran."""
    text, outputs = page.read_text(), []
    environment = prepare(folder, text, build)
    for example in examples_of(text):
        if not example.can_run:
            for words in uses_of_tracery(example.command):
                assert run(TRACERY, "--version", *words, cwd=folder).stdout.startswith("tracery v")
            continue
        done = run("bash", "-c", example.command, cwd=folder, env=environment, status=None)
        has_verdict = done.returncode == 1 and "tracery: --fail-over" in done.stderr
        assert done.returncode == 0 or has_verdict, f"{example.command}\n{done.stderr}"
        assert not re.search("Sanitizer|matche[sd] no ", done.stderr), f"{example.command}\n{done.stderr}"
        for heading in headings_of(example.shown):
            assert heading.split() in [line.split() for line in done.stdout.splitlines()], f"{example.command}\n{done.stdout}"
        outputs.append(done.stdout)
    return outputs


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", [page for page in PAGES if examples_of(page.read_text()) and page.stem != "tutorial"],
                         ids=name_of)
def test_examples(page, tmp_path, build):
    follow(page, tmp_path, build)


def test_the_tutorial_finds_the_fault_and_fixes_it(tmp_path, build, tr):
    page = ROOT / "doc/tutorial.md"
    output = "".join(follow(page, tmp_path, build))
    values = re.findall(r"^hash\(.*", page.read_text(), re.M)
    assert values and all(line in output for line in values)
    before, after = (tr.counts("-d", trace)["strcmp"] for trace in ("before", "after"))
    assert f"({before}) strcmp" in page.read_text()
    assert after < before / 100


@pytest.mark.parametrize("example", [
    "```sh\ntracery report --no-such-option\n```",
    "```sh\nsudo tracery record -p $(pidof x) --duration soon\n```",
    "```console\n$ tracery report\n  Time  Function\n  ====  ========\n```",
    "```\n$ tracery replay -F no_such_function\n```",
])
def test_a_wrong_example_is_noticed(tmp_path, build, example):
    (tmp_path / "page.md").write_text(example)
    with pytest.raises(AssertionError):
        follow(tmp_path / "page.md", tmp_path, build)


def prose_of(page):
    return PIECE.sub("", page.read_text())


def anchors_of(page):
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose_of(page), re.M)]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_paths(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    for path in re.findall(r"`((?:arch|cmds|doc|libmcount|packaging|tests|utils)/[a-z\d_/.-]+)`", prose_of(page)):
        assert path.endswith("...") or (ROOT / path).exists(), path


@pytest.mark.parametrize("page", sorted(ROOT.glob("*.md")) + sorted(ROOT.glob("doc/**/*.md")), ids=lambda page: page.name)
def test_no_page_has_the_marks_of_a_merge(page):
    assert not re.search(r"^(<{7}|>{7}) ", page.read_text(), re.M)


def test_each_command_has_a_manual_page(tr):
    commands = re.findall(r"^  (\w+)  +[A-Z]", tr("help").stdout, re.M)
    assert {page.stem for page in ROOT.glob("doc/man/*.md")} == {"tracery", *(f"tracery-{name}" for name in commands)}


def test_troubleshooting_quotes_real_messages():
    sources = [ROOT / "configure", *(path for folder in ("cmds", "utils") for path in (ROOT / folder).rglob("*.c"))]
    code = "".join(re.sub(r'"\s+"', "", path.read_text()) for path in sources)
    symptoms = "".join(re.findall(r"^\| (.*?) \|", (ROOT / "doc/troubleshooting.md").read_text(), re.M))
    messages = [text for text in re.findall(r"`(.*?)`", symptoms) if " " in text and not text.startswith("tr: ")]
    assert len(messages) > 20
    assert [text for text in messages if text not in code] == []
