"""Every slider of every lesson, at the positions that nbval never tries."""

from itertools import product
from xml.etree import ElementTree

import pytest

from pgsim.output import Output
from tests.lessons.running import LESSONS, sliders_of
from tests.views.legibility import faults, unreadable

# These may shorten a value or a statement, as tests/views checks on random tables.
DRAW_A_PAGE_OR_ROW = {"view", "wide_rows", "column_order", "accounts", "suspect", "cut_short"}


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_every_corner_can_be_drawn(lesson):
    for name, each in sliders_of(lesson.name[:2]):
        ends = [(values[0], values[-1]) for values in each.choices.values()]
        pictures = [
            each.picture(**dict(zip(each.choices, at, strict=True))) for at in product(*ends)
        ]
        assert len(set(map(repr, pictures))) > 1
        pictures = [picture for picture in pictures if not isinstance(picture, Output)]
        assert all(
            len(list(ElementTree.fromstring(picture.svg).iter())) > 5 for picture in pictures
        )
        check = faults if name in DRAW_A_PAGE_OR_ROW else unreadable
        assert [fault for picture in pictures for fault in check(picture)] == []
