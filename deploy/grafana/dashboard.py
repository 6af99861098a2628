"""What the dashboard shows. `python -m deploy.grafana.dashboard` writes its JSON."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import (
    CustomVariable,
    Dashboard,
    DatasourceVariable,
    QueryVariable,
    Row,
)
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    VariableOption,
    VariableRefresh,
    VariableSort,
)

from deploy.grafana.panels import (
    BYTES,
    COUNT,
    DATA_SOURCE,
    PER_SECOND,
    SECONDS,
    SHARE,
    Panel,
    by_action,
    distribution,
    graph,
    interval,
    matrix,
    number,
    share_bars,
    steps,
    switch,
)
from deploy.grafana.queries import per_worker, quantile, rate, sampled, shared, tagged

OUTPUT = Path(__file__).parent / "dashboards" / "streamnb.json"

_VERDICTS = rate("streamnb_messages_total")
_ABOUT_ACCURACY = "Of the last 10,000 labels, the share that agree with the verdict issued."


def estimates() -> Iterator[Panel]:
    yield _estimate("Spam in traffic", "spam_share", "Of all messages, the share that is spam.")
    yield _estimate("Spam allowed", "spam_allowed", "Of spam, the share that got through.")
    yield _estimate("Clean held", "clean_held", "Of clean messages, the share sent to review.")
    yield _estimate(
        "Clean blocked", "clean_blocked", "Of clean messages, the share blocked."
    ).thresholds(steps("green", yellow=0.001, red=0.005))


def _estimate(title: str, figure: str, about: str) -> Panel:
    bounds = {
        bound: shared(f'streamnb_estimate{{figure="{figure}",bound="{bound}"}}')
        for bound in ("low", "value", "high")
    }
    return interval(title, bounds, f"{about} Estimated for 30 days, with a 95% interval.")


def overview() -> Iterator[Panel]:
    yield number(
        "Workers ready",
        f"sum({per_worker('streamnb_ready')}) or vector(0)",
        COUNT,
        "Workers that Prometheus reaches and that can answer.",
    ).thresholds(steps("red", green=1))
    yield number("Verdicts", _VERDICTS, PER_SECOND, "Verdicts a second, from all workers.")
    yield number(
        "Oldest message",
        shared('streamnb_backlog_age_seconds{stream="messages"}'),
        SECONDS,
        "How long the oldest message without a verdict has waited.",
    ).thresholds(steps("green", yellow=5, red=60))
    yield number(
        "Waiting for review",
        shared('streamnb_queue_items{queue="review"}'),
        COUNT,
        "Held messages that no moderator has decided.",
    )
    yield number("Recent accuracy", sampled("streamnb_accuracy"), SHARE, _ABOUT_ACCURACY)
    yield number(
        "Labels to warm up",
        f"sum({shared('streamnb_warmup_labels_missing', by='class')})",
        COUNT,
        "Labels still needed before the model may block.",
    ).thresholds(steps("text", orange=1))
    yield switch(
        "Brake",
        shared('streamnb_switch{switch="brake"}'),
        "While it is on, what would be blocked goes to review.",
    )
    yield switch(
        "Shadow mode",
        shared('streamnb_switch{switch="shadow"}'),
        "While it is on, everything is allowed.",
    )


def traffic() -> Iterator[Panel]:
    yield by_action(
        "Traffic by action",
        rate("streamnb_messages_total", by="action"),
        "Verdicts a second, as they were issued.",
    )
    yield by_action(
        "Traffic by action, uncapped",
        rate("streamnb_would_actions_total", by="action"),
        "What the actions would have been without the brake, shadow mode or max_action.",
    )
    yield graph(
        "Verdicts by reason",
        {"{{reason}}": rate("streamnb_verdict_reasons_total", by="reason")},
        PER_SECOND,
        "What set each action.",
    )
    yield graph(
        "Floods and authors",
        {"{{reason}}": rate('streamnb_verdict_reasons_total{reason=~"flood|author"}', by="reason")},
        PER_SECOND,
        "Messages held for their senders' behaviour. A spike in `flood` is a flood or a wave.",
    )
    yield distribution(
        "Score distribution",
        rate("streamnb_score_bucket", by="le"),
        "Verdicts a second by score. A growing middle means text that the model does not know.",
    )
    yield graph(
        "Latency",
        {f"p{p}": quantile(p / 100, "streamnb_verdict_latency_seconds") for p in (50, 95, 99)},
        SECONDS,
        "From a message entering the stream to its verdict being stored.",
    )
    yield graph(
        "Backlog age",
        {"{{stream}}": shared("streamnb_backlog_age_seconds", by="stream")},
        SECONDS,
        "How long the oldest unfinished entry has waited.",
    ).span(12)
    yield graph(
        "Backlog size",
        {
            "{{stream}}": shared("streamnb_backlog_entries", by="stream"),
            "labels waiting for their message": shared("streamnb_parked_labels"),
        },
        COUNT,
        "Entries not yet finished.",
    ).span(12)


def quality() -> Iterator[Panel]:
    yield graph("Accuracy", {"accuracy": sampled("streamnb_accuracy")}, SHARE, _ABOUT_ACCURACY)
    yield graph(
        "Precision",
        {"{{class}}": sampled("streamnb_precision", by="class")},
        SHARE,
        "Of labelled messages judged to be a class, the share that were.",
    )
    yield graph(
        "Recall",
        {"{{class}}": sampled("streamnb_recall", by="class")},
        SHARE,
        "Of messages labelled as a class, the share that the verdict had found.",
    )
    yield graph(
        "Clean messages blocked",
        {
            "blocked": sampled("streamnb_clean_blocked_ratio"),
            "uncapped": sampled("streamnb_clean_would_block_ratio"),
        },
        SHARE,
        "Of clean labels, the share that were blocked, and that would have been with no cap.",
    )
    yield matrix(
        "Confusion table",
        sampled("streamnb_confusion", by="true, predicted"),
        "Labels down the side, verdicts along the top.",
        rows="true",
        columns="predicted",
    )
    promised = tagged(sampled("streamnb_calibration_score", by="bin"), "figure", "mean score")
    observed = tagged(sampled("streamnb_calibration_observed", by="bin"), "figure", "not clean")
    yield share_bars(
        "Calibration",
        f"{promised} or {observed}",
        "Labels by tenth of the score. Where the two bars match, the score is a true probability.",
        groups="bin",
        bars="figure",
    )


def labels() -> Iterator[Panel]:
    yield graph(
        "Label rate",
        {"{{result}}": rate("streamnb_labels_total", by="result")},
        PER_SECOND,
        "Entries of the labels stream, by what became of them.",
    )
    learned = rate('streamnb_labels_total{result="learned"}')
    yield graph(
        "Label coverage",
        {"new labels per verdict": f"{learned} / ({_VERDICTS} > 0)"},
        SHARE,
        "How much of the traffic is labelled. It passes 100% when moderators catch up.",
    )
    yield graph(
        "Labels behind the figures",
        {"{{sample}}": shared("streamnb_accuracy_sample_size", by="sample")},
        COUNT,
        "The size of each sample. Figures from a few dozen labels are mostly noise.",
    )
    yield graph(
        "Review queue",
        {"{{queue}}": shared("streamnb_queue_items", by="queue")},
        COUNT,
        "Messages kept for moderators.",
    )
    yield graph(
        "Dead letters",
        {"{{reason}}": rate("streamnb_dead_letters_total", by="reason")},
        PER_SECOND,
        "Messages and labels that could not be used.",
    )
    yield graph(
        "Dead letters stored",
        {"stored": shared("streamnb_dead_letters_stored")},
        COUNT,
        "What `streamnb dead list` would show.",
    )


def model() -> Iterator[Panel]:
    yield graph(
        "Model size",
        {"{{class}}": shared("streamnb_model_labels", by="class")},
        COUNT,
        "Labels that the model counts.",
    ).span(6)
    yield graph(
        "Model staleness",
        {"since the last change": shared("streamnb_model_age_seconds")},
        SECONDS,
        "Time since a label or a refit last changed the model.",
    ).span(6)
    yield graph(
        "Redis memory",
        {"used": shared("streamnb_redis_used_bytes"), "limit": shared("streamnb_redis_max_bytes")},
        BYTES,
        "The whole server's, with any other namespaces and applications on it.",
    ).span(6)
    yield graph(
        "Worker memory",
        {"{{instance}}": per_worker("process_resident_memory_bytes")},
        BYTES,
        "Each worker holds a copy of the model. Reported on Linux only.",
    ).span(6)


ROWS = {
    "The last 30 days": estimates,
    "Overview": overview,
    "Traffic": traffic,
    "Quality, against the verdicts issued": quality,
    "Labels and review": labels,
    "Model": model,
}


def render() -> str:
    """In the classic schema, which older Grafana releases read too."""
    dashboard = (
        Dashboard("streamnb")
        .uid("streamnb")
        .tags(["streamnb"])
        .time("now-6h", "now")
        .refresh("30s")
        .tooltip(DashboardCursorSync.CROSSHAIR)
    )
    for variable in _variables():
        dashboard.with_variable(variable)
    ids = count(1)
    for title, panels in ROWS.items():
        dashboard.with_row(Row(title).id(next(ids)))
        for panel in panels():
            dashboard.with_panel(panel.id(next(ids)).datasource(DATA_SOURCE))
    return JSONEncoder(indent=2, sort_keys=True).encode(dashboard.build()) + "\n"


def _variables() -> Iterator[DatasourceVariable | QueryVariable | CustomVariable]:
    yield DatasourceVariable("datasource").label("Data source").type("prometheus")
    yield (
        QueryVariable("namespace")
        .label("Namespace")
        .description("streamnb's namespace: one model and its streams.")
        .datasource(DATA_SOURCE)
        .query("label_values(streamnb_info, ns)")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
        .sort(VariableSort.ALPHABETICAL_ASC)
    )
    yield (
        CustomVariable("sample")
        .label("Sample")
        .description("Every label, or only those on messages that were drawn at random for audit.")
        .values("all,audit")
        .current(VariableOption(text="all", value="all"))
    )


if __name__ == "__main__":
    OUTPUT.write_text(render())
    print(f"Wrote {OUTPUT}")
