"""SDT probes, marks and waits."""

import pytest

import test_events
import test_marks
from stories import longest_wait, story_of

test_zones = test_marks.test_zones_nest_among_the_calls


@pytest.mark.parametrize("cc, flags, options", [("gcc", "-O0 -pg", ""), ("gcc", "-O2 -mbranch-protection=standard", "-P ."),
                                                ("clang", "-O2 -no-pie -fno-pie", "--force")])
def test_probes(build, tr, cc, flags, options):
    test_events.test_probes_fire_with_their_arguments(build, tr, cc, flags, options)


@pytest.mark.parametrize("case, waker", [("threads", "auditor"), ("pair", "send_word"), ("eventfd", "send_word")])
def test_a_wait_has_its_waker(build, tr, case, waker):
    tr.record(build("waits.c", "-pthread"), case)
    assert waker in longest_wait(story_of(tr, "request"))["waker"]["stack"]
