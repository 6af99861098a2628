"""The committed dashboard's queries, run by a real Prometheus on live workers."""

import json
import math
import re
import time
from collections import Counter
from dataclasses import dataclass
from string import Template

import pytest

from deploy.grafana.dashboard import OUTPUT, render
from streamnb.storage.switches import set_switch
from tests.support.deployment import read_yaml, tool
from tests.support.prometheus import Prometheus
from tests.support.servers import RedisServer
from tests.support.site import Site
from tests.support.traffic import as_labels, as_messages, make_rows

DASHBOARD = json.loads(OUTPUT.read_text())
QUERIES = {
    panel["title"]: [target["expr"] for target in panel["targets"]]
    for panel in DASHBOARD["panels"]
    if panel["type"] != "row"
}
# rate() extends each end of its window by up to 1.1 scrapes, which adds at most 2.2 / 15 to this
# many samples. Taking one worker's count for both would take away about half.
SAMPLES, EXTRAPOLATION = 16, 1.15


@dataclass
class Scene:
    """Two workers did some work, beside another namespace's worker. Then one was killed."""

    prometheus: Prometheus
    site: Site
    rows: list
    verdicts: list
    began: float
    moments: dict  # by how many workers were alive

    def window(self, workers):
        return self.moments[workers] - self.began

    def panel(self, title, workers=2, sample="all"):
        """What each of a panel's queries gives, with Grafana's variables filled in."""
        window = f"{round(1000 * self.window(workers))}ms"
        variables = {"namespace": self.site.namespace, "sample": sample, "__rate_interval": window}
        return [
            self.prometheus.query(Template(query).substitute(variables), self.moments[workers])
            for query in QUERIES[title]
        ]

    def assert_totals(self, title, workers, expected):
        [rates] = self.panel(title, workers)
        totals = {name: rate * self.window(workers) for name, rate in rates.items() if rate}
        assert totals.keys() == expected.keys()
        for name, total in totals.items():
            assert expected[name] * 0.999 <= total <= expected[name] * EXTRAPOLATION, name


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    tool("prometheus")
    folder = tmp_path_factory.mktemp("dashboard")
    with (
        RedisServer(folder, "--maxmemory", "1gb") as server,
        Site(server.client, server.url, folder) as site,
        Site(server.client, server.url, folder) as neighbour,
    ):
        site.configure("[review]\naudit_share = 0.5")
        workers = [site.spawn_worker(), site.spawn_worker(), neighbour.spawn_worker()]
        with Prometheus(folder, workers) as prometheus:
            for worker in workers:
                worker.wait_ready()
            began = time.time()
            prometheus.moment_when(f"count(timestamp(streamnb_ready) > {began}) == 3")
            rows, verdicts = _work(site, workers[:2])
            neighbour.teach(make_rows(300, prefix="other"))
            neighbour.send(*as_messages(make_rows(900)))
            moments = {2: _moment_with(prometheus, 3, began)}
            workers[0].stop()
            moments[1] = _moment_with(prometheus, 2, began)
            yield Scene(prometheus, site, rows, verdicts, began, moments)


def _work(site, workers):
    """Messages until each worker has answered its share, their labels, and one invalid message."""
    site.teach(make_rows(120, prefix="taught"))
    set_switch(site.database(), "brake", True)
    rows, verdicts = [], []
    while min(worker.metric("streamnb_score_count") for worker in workers) < 100:
        assert len(rows) < 5000, "one worker takes every message"
        rows += make_rows(20, prefix=f"m{len(rows)}-")
        verdicts += site.send(*as_messages(rows[-20:]))
    for row in rows[:7]:
        row["label"] = "ham"  # so that the confusion table is not its own mirror image
    site.teach(as_labels(rows))
    flood = site.send(*[{"text": "lunch at home", "author": "ann"}] * 20)
    return rows, [*verdicts, *flood, *site.send({"id": "empty"})]


def _moment_with(prometheus, workers, began):
    """A moment at which that many workers have reported all the work, in enough samples."""
    fresh = f"streamnb_redis_up == 1 and timestamp(streamnb_redis_up) > {time.time()}"
    before = f"count_over_time(streamnb_ready[1h] @ {began})"
    so_far = "count_over_time(streamnb_ready[1h])"
    return prometheus.moment_when(
        f"count({fresh}) == {workers} and count(streamnb_info) == {workers}"
        f" and min({so_far} - {before} or {so_far}) >= {SAMPLES}"
    )


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")
def test_the_committed_dashboard_is_the_generators_output():
    assert OUTPUT.read_text() == render(), "run python -m deploy.grafana.dashboard"


def test_every_query_of_every_panel_has_data(scene):
    assert len(QUERIES) == sum(panel["type"] != "row" for panel in DASHBOARD["panels"])
    for title in QUERIES:
        for sample in ("all", "audit"):
            for series in scene.panel(title, sample=sample):
                assert series, title
                assert all(map(math.isfinite, series.values())), title


def test_the_top_row_shows_the_estimates_that_status_does(scene):
    titles = ("Spam in traffic", "Spam allowed", "Clean held", "Clean blocked")
    assert tuple(QUERIES)[:4] == titles
    for title, interval in zip(titles, scene.site.status()["estimate"].values(), strict=True):
        assert [series[""] for series in scene.panel(title)] == pytest.approx(interval, abs=1e-4)


def test_the_namespace_variable_lists_every_namespace(scene):
    [variable] = [v for v in DASHBOARD["templating"]["list"] if v["name"] == "namespace"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variable["query"]).groups()
    namespaces = scene.prometheus.api(f"label/{label}/values", **{"match[]": metric})
    assert len(namespaces) == 2
    assert scene.site.namespace in namespaces


@pytest.mark.parametrize("workers", [2, 1])
def test_shared_figures_are_the_same_with_one_worker_or_two(scene, workers):
    answered = list(zip(scene.rows, scene.verdicts[: len(scene.rows)], strict=True))
    confusion = Counter(f"{verdict['label']}/{row['label']}" for row, verdict in answered)
    accuracy = (confusion["ham/ham"] + confusion["spam/spam"]) / len(answered)
    assert scene.panel("Workers ready", workers) == [{"": workers}]
    assert Counter(*scene.panel("Confusion table", workers)) == confusion
    assert scene.panel("Accuracy", workers) == [{"": pytest.approx(accuracy)}]
    assert scene.panel("Model size", workers) == [Counter(scene.site.ledger().values())]
    assert scene.panel("Dead letters stored", workers) == [{"": 1}]
    assert scene.panel("Brake", workers) == [{"": 1}]
    assert scene.panel("Shadow mode", workers) == [{"": 0}]


@pytest.mark.parametrize("workers", [2, 1])
def test_rates_add_up_to_the_work_done_even_after_a_worker_dies(scene, workers):
    issued = Counter(verdict["action"] for verdict in scene.verdicts)
    uncapped = Counter(verdict["would_action"] for verdict in scene.verdicts)
    assert uncapped["block"] > issued["block"]
    scene.assert_totals("Traffic by action", workers, issued)
    scene.assert_totals("Traffic by action, uncapped", workers, uncapped)
    reasons = Counter(verdict["reason"] for verdict in scene.verdicts)
    scene.assert_totals("Verdicts by reason", workers, reasons)
    scene.assert_totals("Floods and authors", workers, {"flood": reasons["flood"]})
    scene.assert_totals("Label rate", workers, {"learned": 120 + len(scene.rows)})
    scene.assert_totals("Dead letters", workers, {"empty": 1})


def test_the_alert_rules_read_the_series_that_workers_really_have(scene):
    [group] = read_yaml("prometheus/rules.yml")["groups"]
    selectors = re.findall(
        r"(?<![\w:])streamnb_\w+(?:{.*?})?", " ".join(rule["expr"] for rule in group["rules"])
    )
    assert selectors
    for selector in selectors:
        assert scene.prometheus.query(selector, scene.moments[2]), selector
    [loaded] = scene.prometheus.api("rules")["groups"]
    assert {rule["health"] for rule in loaded["rules"]} == {"ok"}
    scene.prometheus.moment_when('ALERTS{alertname="StreamnbWorkerDown"}')
    scene.prometheus.moment_when(
        f'ALERTS{{alertname="StreamnbDeadLetters", ns="{scene.site.namespace}", reason="empty"}}'
    )
