"""Work is counted, not timed. The count cannot see inside a regular expression; the benchmark can."""

import sys

import pytest

from actors.render.catalog import load_catalog
from benchmarks.features.markdown import INPUTS, messages
from domain.text.markdown import MAX_ENTITIES, from_markdown
from domain.text.markdown.blocks import MAX_BLOCKS
from domain.text.markdown.inline import MAX_MARKS
from tests.text.support import URL


def lines_run(templates, source):
    lines = 0

    def count(frame, event, argument):
        nonlocal lines
        lines += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        messages(templates, source)
    finally:
        sys.settrace(previous)
    return lines


# Between these sizes texts start to need splitting, which is a step in the cost and no growth.
@pytest.mark.parametrize(
    ("size", "larger", "most_growth"), [(200, 600, 4.8), pytest.param(11_000, 22_000, 2.4, marks=pytest.mark.long)]
)
def test_work_grows_in_step_with_the_input(size, larger, most_growth):
    templates = load_catalog(None).templates
    growth = {
        name: lines_run(templates, make(larger)) / lines_run(templates, make(size)) for name, make in INPUTS.items()
    }

    assert {name: factor for name, factor in growth.items() if factor > most_growth} == {}


def test_past_each_bound_no_word_and_no_target_is_lost():
    entities = from_markdown("`a` " * MAX_ENTITIES + f"**b** [c]({URL})")
    marks = from_markdown("]" * MAX_MARKS + " **b**")
    blocks = from_markdown("#\n" * MAX_BLOCKS + "- **b**")

    assert (len(entities.entities), entities.text.endswith(f"a b c ({URL})")) == (MAX_ENTITIES, True)
    assert (marks.text[-7:], blocks.text) == ("] **b**", "- **b**")
