"""Running the programs that read tracery's exports. `make test-viewers` installs them."""

import json
from pathlib import Path

from harness import run

HERE = Path(__file__).resolve().parent


def node(script, *words, cwd):
    """What a script of this folder prints, as JSON."""
    return json.loads(run("node", HERE / script, *words, cwd=cwd, timeout=240).stdout)
