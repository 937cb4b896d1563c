"""Lines and instructions of AArch64 code, as a reader on another CPU shows them."""

import re

import test_lines


def test_source_lines(build, tr):
    test_lines.test_each_line_has_its_time_and_names_what_it_inlines(build, tr, "gcc", "-O2")


def test_instructions(build, tr):
    test_lines.marked(build, "-O2", "-g0").store(tr)
    listing = tr("report", "--lines", "main").stdout
    assert re.search(r"bl +#?0x\w+ <other>$", listing, re.M) and re.search(r"100\.0% .* nop$", listing, re.M)
