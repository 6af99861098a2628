"""How each kind of panel looks. `lines` maps a legend to its query."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import barchart, common, heatmap, stat, table, timeseries
from grafana_foundation_sdk.builders.dashboard import FieldColor, ThresholdsConfig
from grafana_foundation_sdk.builders.prometheus import Dataquery
from grafana_foundation_sdk.models.common import (
    BigValueGraphMode,
    DataSourceRef,
    LegendDisplayMode,
    LegendPlacement,
    SortOrder,
    TooltipDisplayMode,
    VisibilityMode,
)
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)
from grafana_foundation_sdk.models.heatmap import HeatmapColorMode
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

type Panel = stat.Panel | timeseries.Panel | table.Panel | barchart.Panel | heatmap.Panel

DATA_SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
SHARE, PER_SECOND, SECONDS, BYTES, COUNT = "percentunit", "cps", "s", "bytes", "short"

_ACTION_COLORS = {"allow": "green", "review": "yellow", "block": "red"}


def number(title: str, query: str, unit: str, about: str) -> stat.Panel:
    """The value now. An instant query, so that a figure which has vanished is not shown on."""
    return _stat(title, unit, about).with_target(_query(query).instant())


def interval(title: str, bounds: dict[str, str], about: str) -> stat.Panel:
    """A share now, between its bounds."""
    panel = _stat(title, SHARE, about).span(6)
    for ref_id, (legend, query) in zip(ascii_uppercase, bounds.items(), strict=False):
        panel.with_target(_query(query, ref_id).legend_format(legend).instant())
    return panel


def _chart[Chart: Panel](panel: Chart, title: str, about: str) -> Chart:
    panel.title(title).description(about).span(8).height(8)
    return panel


def _stat(title: str, unit: str, about: str) -> stat.Panel:
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .span(3)
        .height(4)
        .unit(unit)
        .no_value("–")
        .graph_mode(BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .color_scheme(FieldColor().mode(FieldColorModeId.THRESHOLDS))
        .thresholds(steps("text"))
    )


def steps(lowest: str, **starting_at: float) -> ThresholdsConfig:
    """Colors by value, such as steps("green", red=60)."""
    higher = [Threshold(value, color) for color, value in starting_at.items()]
    lowest_step = Threshold(color=lowest)
    return ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps([lowest_step, *higher])


def switch(title: str, query: str, about: str) -> stat.Panel:
    states = {"0": ValueMappingResult("off", "text"), "1": ValueMappingResult("ON", "orange")}
    return number(title, query, COUNT, about).mappings([ValueMap(states)])


def graph(title: str, lines: dict[str, str], unit: str, about: str) -> timeseries.Panel:
    panel = (
        _chart(timeseries.Panel(), title, about)
        .unit(unit)
        .axis_soft_min(0)
        .fill_opacity(8)
        .show_points(VisibilityMode.NEVER)
        .legend(_legend())
        .tooltip(_tooltip())
    )
    for ref_id, (legend, query) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(_query(query, ref_id).legend_format(legend).range())
    return panel


def by_action(title: str, query: str, about: str) -> timeseries.Panel:
    panel = graph(title, {"{{action}}": query}, PER_SECOND, about)
    for action, color in _ACTION_COLORS.items():
        fixed = DynamicConfigValue("color", {"mode": "fixed", "fixedColor": color})
        panel.override_by_name(action, [fixed])
    return panel


def matrix(title: str, query: str, about: str, *, rows: str, columns: str) -> table.Panel:
    return (
        _chart(table.Panel(), title, about)
        .show_header(True)
        .with_target(_query(query).format(PromQueryFormat.TABLE).instant())
        .transformations(_pivot(rows, columns))
    )


def share_bars(title: str, query: str, about: str, *, groups: str, bars: str) -> barchart.Panel:
    return (
        _chart(barchart.Panel(), title, about)
        .unit(SHARE)
        .min(0)
        .max(1)
        .legend(_legend())
        .tooltip(_tooltip())
        .with_target(_query(query).format(PromQueryFormat.TABLE).instant())
        .transformations(_pivot(groups, bars))
    )


def distribution(title: str, buckets: str, about: str) -> heatmap.Panel:
    colors = heatmap.HeatmapColorOptions().mode(HeatmapColorMode.SCHEME).scheme("Oranges")
    return (
        _chart(heatmap.Panel(), title, about)
        .max_data_points(60)
        .color(colors.fill("dark-orange").exponent(0.5).steps(64))
        .with_target(
            _query(buckets).format(PromQueryFormat.HEATMAP).legend_format("{{le}}").range()
        )
    )


def _query(expression: str, ref_id: str = "A") -> Dataquery:
    return Dataquery().datasource(DATA_SOURCE).ref_id(ref_id).expr(expression)


def _pivot(rows: str, columns: str) -> list[DataTransformerConfig]:
    """From one row a series to a table with one label down the side and another along the top."""
    fields = {"rowField": rows, "columnField": columns, "valueField": "Value"}
    return [
        # Prometheus returns series in no fixed order, and the table would follow it.
        DataTransformerConfig("sortBy", options={"sort": [{"field": columns}]}),
        DataTransformerConfig("sortBy", options={"sort": [{"field": rows}]}),
        DataTransformerConfig("groupingToMatrix", options=fields),
    ]


def _legend() -> common.VizLegendOptions:
    legend = common.VizLegendOptions().show_legend(True)
    return legend.display_mode(LegendDisplayMode.LIST).placement(LegendPlacement.BOTTOM)


def _tooltip() -> common.VizTooltipOptions:
    return common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI).sort(SortOrder.DESCENDING)
