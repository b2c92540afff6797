import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import binomtest

from sinterwatch.reports import charts
from sinterwatch.reports.page import Figure, Report
from sinterwatch.training.intervals import bootstrap, wilson

HOSTILE = '<script>"$\\x$ 欠烧'


def test_users_text_stays_text_and_nothing_is_loaded_from_outside():
    page = Report(HOSTILE, HOSTILE)
    page.table([HOSTILE], [[HOSTILE, 0.5, None]])
    page.pictures([Figure(b"", HOSTILE)])
    page.charts(charts.confusion([[3, 0], [1, 2]], [HOSTILE, "normal"]))
    html = page.html().decode()
    assert "<script" not in html and "<td>0.500</td>" in html
    sources = re.findall(r'(?:src|href)="([^"]*)', html)
    assert [source[:5] for source in sources] == ["data:"] * 2
    svg = ElementTree.fromstring(base64.b64decode(sources[1].partition(",")[2]))
    assert HOSTILE in svg.itertext()


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (7, 20), (20, 20)])
def test_wilson_agrees_with_scipy(hits, trials):
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson(hits, trials)[1:] == pytest.approx(expected, abs=1e-6)


def test_copies_within_a_group_do_not_narrow_the_interval():
    groups = np.repeat(np.arange(20), 25)
    values = np.random.default_rng(0).normal(size=20)[groups]
    grouped, single = (
        bootstrap(lambda rows: values[rows].mean(), by) for by in (groups, np.arange(500))
    )
    assert grouped.high - grouped.low > 3 * (single.high - single.low)


def test_a_point_is_drawn_where_the_axis_labels_say():
    figure = charts.plot([charts.Series("a", [0, 30, 60], [-4, np.nan, 2])], "x", "y", "")
    svg = ElementTree.fromstring(figure.content)
    ticks = [text.text for text in svg.iterfind(".//{*}text")]
    assert ticks[:14] == [*map(str, range(0, 61, 10)), *map(str, range(-4, 3))]
    assert svg.find(".//{*}polyline").get("points").split() == ["4.0,244.0", "364.0,4.0"]


@pytest.mark.parametrize("values", [[], [0.5], [3, 3], [np.nan]])
def test_a_chart_without_a_range_still_has_axes(values):
    assert b"nan" not in charts.lines({"a": values}, "x", "y", "").content
