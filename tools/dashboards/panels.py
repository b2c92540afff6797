"""The few kinds of panel that the dashboards are made of. Colour is kept for the abnormal."""

import re
from string import ascii_uppercase

from grafana_foundation_sdk.builders import (
    common,
    dashboard,
    prometheus,
    stat,
    statetimeline,
    text,
    timeseries,
)
from grafana_foundation_sdk.models import common as kinds
from grafana_foundation_sdk.models import dashboard as parts
from grafana_foundation_sdk.models.text import TextMode

SOURCE = parts.DataSourceRef("prometheus", "${datasource}")
GREY, WARNING, FAULT, UNKNOWN = "#8e8e8e", "orange", "red", "purple"

Queries = dict[str, str]  # PromQL by legend
Words = dict[int, tuple[str, str]]  # text and colour by value


def scoped(query: str) -> str:
    """Hold every metric to the chosen daemon, and those marked `{camera}` to the chosen camera."""

    def narrow(metric: re.Match[str]) -> str:
        labels = ['instance="$instance"', *filter(None, (metric[2] or "").split(", "))]
        labels = ['camera="$camera"' if label == "camera" else label for label in labels]
        return f"{metric[1]}{{{', '.join(labels)}}}"

    return re.sub(r"\b(sinterwatch_\w+|process_\w+|up\b)(?:\{(.*?)\})?", narrow, query)


def graph(title: str, unit: str, queries: Queries, width: int = 12) -> timeseries.Panel:
    legend = (
        common.VizLegendOptions()
        .show_legend(True)
        .display_mode(kinds.LegendDisplayMode.LIST)
        .placement(kinds.LegendPlacement.BOTTOM)
    )
    tooltip = common.VizTooltipOptions().mode(kinds.TooltipDisplayMode.MULTI)
    panel = _fill(timeseries.Panel(), title, queries).span(width).height(8).unit(unit)
    return panel.legend(legend).tooltip(tooltip)


def figure(title: str, unit: str, query: str, legend: str = "") -> stat.Panel:
    """The value now. A range's last value would go on showing a source that has died."""
    panel = _fill(stat.Panel(), title, {legend: query}, instant=True).span(4).height(4)
    return (
        panel.unit(unit)
        .no_value("not known")
        .reduce_options(common.ReduceDataOptions().calcs(["last"]))
        .graph_mode(kinds.BigValueGraphMode.NONE)
        .color_scheme(_fixed("text"))
    )


def name(title: str, label: str, query: str) -> stat.Panel:
    """The label of the series that the query leaves."""
    return figure(title, "none", query, label).text_mode(kinds.BigValueTextMode.NAME)


def status(title: str, query: str, words: Words, legend: str = "") -> stat.Panel:
    return figure(title, "none", query, legend).mappings(_mapped(words))


def timeline(title: str, queries: Queries, words: Words) -> statetimeline.Panel:
    return (
        _fill(statetimeline.Panel(), title, queries)
        .span(24)
        .height(6)
        .mappings(_mapped({0: (" ", "transparent")} | words))
        .color_scheme(_fixed(GREY))
        .merge_values(True)
        .show_value(kinds.VisibilityMode.AUTO)
        .legend(common.VizLegendOptions().show_legend(False))
    )


def picture(title: str, url: str) -> text.Panel:
    html = f'<img src="{url}" height="100%" alt="This browser cannot reach the web interface.">'
    return text.Panel().title(title).span(12).height(8).mode(TextMode.HTML).content(html)


def _fill(panel, title: str, queries: Queries, instant: bool = False):
    for letter, (legend, query) in zip(ascii_uppercase, queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(letter).expr(scoped(query)).legend_format(legend)
        panel.with_target(target.instant() if instant else target.range())
    return panel.title(title).datasource(SOURCE)


def _mapped(words: Words) -> list[parts.ValueMapping]:
    results = {str(value): parts.ValueMappingResult(*shown) for value, shown in words.items()}
    return [parts.ValueMap(results)]


def _fixed(colour: str) -> dashboard.FieldColor:
    return dashboard.FieldColor().mode(parts.FieldColorModeId.FIXED).fixed_color(colour)
