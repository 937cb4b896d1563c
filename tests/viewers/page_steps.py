"""What the tests of the HTML page share: steps for page.js, and made-up traces."""

from made_up import Run

LOOK = ["look"]
MS = 1_000_000


def level(depth):
    """The middle of a row of the flame graph."""
    return 20 * depth + 10


def search(text):
    return ["keys", "/"], ["type", text]


def save_tree(folder, tree):
    """Makes up a trace. A tree maps each function to its self time, or to the tree of its callees."""
    def walk(calls):
        for function, inside in calls.items():
            with run.inside(function):
                walk(inside) if isinstance(inside, dict) else run.work(inside)

    run = Run()
    walk(tree)
    run.save(folder)
