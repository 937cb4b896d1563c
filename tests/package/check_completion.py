"""The completions, typed into the real shells."""

import os
import re
import shutil

import pytest

from harness import ROOT, TRACERY
from tmux import Terminal

SCRIPTS = ROOT / "packaging/completion"

# Each finds the script by itself, where `make install` puts it. Ctrl-U drops a line.
SHELLS = {
    "bash": ("bash-completion/completions/tracery", "bash --rcfile ~/rc",
             "PS1='> '; bind 'set show-all-if-ambiguous on'; . /usr/share/bash-completion/bash_completion"),
    "zsh": ("zsh/_tracery", "ZDOTDIR=~ zsh -d",
            "PS1='> '; bindkey -e; fpath+=(~/zsh); autoload compinit; compinit -u -D"),
    "fish": ("fish/vendor_completions.d/tracery.fish", "fish -C 'source ~/rc'",
             "function fish_prompt; echo '> '; end; set fish_greeting; set fish_autosuggestion_enabled 0"),
}


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    place, command, settings = SHELLS[request.param]
    home = tmp_path_factory.mktemp("home")
    for folder in ("bin", "work/my traces", "work/olé.data", "fish/generated_completions", os.path.dirname(place)):
        (home / folder).mkdir(parents=True)
    for name in ("work/my script.py", "work/old.txt", "work/program", "bin/zzprogram"):
        (home / name).touch(0o755 if "program" in name else 0o644)
    shutil.copy(SCRIPTS / f"tracery.{request.param}", home / place)
    (home / "bin/tracery").symlink_to(TRACERY)
    for name in ("rc", ".zshrc"):
        (home / name).write_text(settings)
    with Terminal(command, home / "work", 160, 120, HOME=home, XDG_DATA_HOME=home, XDG_DATA_DIRS=home,
                  XDG_CONFIG_HOME=home / "config", PATH=f"{home}/bin:/usr/bin:/bin") as terminal:
        terminal.expect("^>")
        yield terminal


def press_tab(shell, typed):
    shell.press("C-u").type("clear").press("Enter").expect(r"\A>\s*\Z")
    return shell.type(f"tracery {typed}").press("Tab")


@pytest.mark.parametrize("typed, completed", [
    ("repl", "replay"),
    ("help gr", "help graph"),
    ("-d record repo", "-d record report"),
    ("report --hist", "report --histogram"),
    ("replay --fl", "replay --flat"),
    ("record --fl", "record --flight"),
    ("--no-ts", "--no-tsc"),
    ("report --by mo", "report --by module"),
    ("report --by=mo", "report --by=module"),
    ("report --format c", "report --format csv"),
    ("dump --format=sp", "dump --format=speedscope"),
    ("record -aW c", "record -aW cpu"),
    ("record -W v", "record -W var:"),
    ("replay -d my", r"replay -d my\ traces/"),
    ("replay --data=ol", "replay --data=olé.data/"),
    (r"script -S my\ s", r"script -S my\ script.py"),
    ("dump --to-file=old", "dump --to-file=old.txt"),
    ("record -F main zzp", "record -F main zzprogram"),
    ("record --flight ./pro", "record --flight ./program"),
    ("./pro", "./program"),
    ("record ./program --by old", "record ./program --by old.txt"),
])
def test_one_answer(shell, typed, completed):
    press_tab(shell, typed).expect(rf"\A> tracery {re.escape(completed)} *$")


def test_all_commands_are_listed(shell, tr):
    press_tab(shell, "").expect(*(rf"\b{name}\b" for name in re.findall(r"^  (\w+)  +[A-Z]", tr("help").stdout, re.M)))


def test_the_options_of_a_command_are_listed_and_no_others(shell, tr):
    wanted = set(re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", tr("help", "info").stdout, re.M))
    screen = press_tab(shell, "info --").expect(*wanted)
    assert len(wanted) > 5 and set(re.findall(r"--\w[\w-]+", screen)) == wanted
