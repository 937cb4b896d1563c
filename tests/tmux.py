"""A terminal of the tests' own, and waiting for what its screen shows."""

import os
import re
import shlex
import subprocess
import tempfile
import time

PATIENCE = 60
REVERSE = re.compile(r"\x1b\[(?:\d+;)*7(?:;\d+)*m")


class Terminal:
    """A tmux server with one pane that runs a shell command."""

    def __init__(self, command, cwd, width=80, height=24, **variables):
        # A socket's path must be short.
        self.folder = tempfile.TemporaryDirectory(dir="/tmp")
        settings = {"TERM": "screen-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **variables}
        words = ["exec", "env", *(f"{name}={value}" for name, value in settings.items()), "sh", "-c", command]
        self.tmux("new-session", "-d", "-x", width, "-y", height, "-c", cwd, shlex.join(words), ";",
                  "set", "status", "off", ";", "set", "-s", "escape-time", "0", ";", "set", "remain-on-exit", "on")

    def tmux(self, *words):
        environment = {name: value for name, value in os.environ.items() if name not in ("TMUX", "LINES", "COLUMNS")}
        command = ["tmux", "-u", "-f", "/dev/null", "-S", f"{self.folder.name}/socket", *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, encoding="utf-8", errors="replace",
                              env={**environment, "SHELL": "/bin/sh"}, timeout=PATIENCE).stdout

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self.folder.cleanup()

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def state(self, *names):
        return self.tmux("display-message", "-p", " ".join(f"#{{{name}}}" for name in names)).strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)
        return self

    def type(self, text):
        return self.press("-l", "--", text)

    def click(self, x, y, button=0):
        """Counted from 0; buttons 64 and 65 are the wheel. It is sent as the program has asked."""
        if self.state("mouse_sgr_flag") == "1":
            return self.type(f"\x1b[<{button};{x + 1};{y + 1}M" + f"\x1b[<0;{x + 1};{y + 1}m" * (button == 0))
        for code in [button, 3] if button == 0 else [button]:
            self.press("-H", *(f"{byte:x}" for byte in (*b"\x1b[M", 32 + code, 33 + x, 33 + y)))
        return self

    def until(self, look, wanted):
        deadline = time.monotonic() + PATIENCE
        while not (found := look()):
            assert time.monotonic() < deadline, f"waited for {wanted}:\n{self.screen()}"
            time.sleep(0.01)
        return found

    def expect(self, *patterns, absent=None):
        """Waits for a screen that has all of these and not that, and returns it."""
        def look():
            text = self.screen()
            is_there = all(re.search(pattern, text, re.MULTILINE) for pattern in patterns)
            return is_there and not (absent and re.search(absent, text, re.MULTILINE)) and text
        return self.until(look, f"{patterns} without {absent}")

    def expect_selected(self, pattern):
        """Waits until a line that has reverse video matches, and returns its number."""
        def look():
            lines = self.screen("-e").splitlines()
            return next((number for number, line in enumerate(lines) if number and REVERSE.search(line)
                         and re.search(pattern, re.sub(r"\x1b\[[\d;]*m", "", line).rstrip())), None)
        return self.until(look, f"{pattern} to be selected")
