"""Reading what `report --why` and `report --stalls` say as JSON."""

import json


def answer(tr, *options):
    return json.loads(tr("report", "--format=json", *options).stdout)


def assert_adds_up(whole):
    times = [part["time_ns"] for part in whole["parts"]]
    assert times == sorted(times, reverse=True) and sum(times) == whole["time_ns"]
    for part in whole["parts"]:
        if part.get("parts"):
            assert_adds_up(part)


def story_of(tr, *options):
    [story] = answer(tr, "--why", *options)["stories"]
    assert_adds_up(story)
    return story


def longest_wait(whole):
    """On a busy machine, any other part may be longer."""
    return next(part for part in whole["parts"] if part["kind"] == "wait")


def time_in(whole, function):
    return sum(part["time_ns"] for part in whole["parts"] if part.get("function") == function)
