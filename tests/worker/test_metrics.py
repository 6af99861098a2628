"""What /metrics says, with Redis and without."""

import re
import signal
import subprocess

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from streamnb.worker.counters import BatchHistogram, Counters
from streamnb.worker.metrics import GAUGES
from tests.support.deployment import ROOT, tool
from tests.support.servers import RedisServer
from tests.support.site import Site


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP], ids=["dead", "hung"])
def test_without_redis_a_worker_names_its_namespace_and_repeats_no_old_figure(tmp_path, fate):
    with RedisServer(tmp_path) as server, Site(server.client, server.url, tmp_path) as site:
        worker = site.start_worker()
        assert worker.metric("streamnb_redis_up") == 1
        assert worker.metric("streamnb_backlog_age_seconds") == 0
        server.process.send_signal(fate)
        _, page = worker.get("/metrics")
        server.kill()
    assert f'streamnb_info{{ns="{site.namespace}"}} 1.0' in page
    assert "streamnb_redis_up 0.0" in page
    assert "streamnb_messages_total" in page
    assert "streamnb_backlog_age_seconds" not in page


def test_a_histogram_counts_a_value_on_a_bound_in_that_bucket():
    histogram = BatchHistogram("h", "", [1, 2])
    histogram.observe(np.array([0.5, 1, 2, 7]))
    histogram.observe(np.array([]))
    [family] = histogram.collect()
    values = {sample.labels.get("le", sample.name): sample.value for sample in family.samples}
    assert values == {"1.0": 2, "2.0": 3, "+Inf": 4, "h_count": 4, "h_sum": 10.5}


def test_promtool_accepts_the_page(site):
    command = [tool("promtool"), "check", "metrics"]
    worker = site.start_worker()
    site.send({"id": "a", "text": "lunch at noon"})
    site.label({"id": "a", "label": "ham"})
    page = worker.get("/metrics")[1]
    assert "streamnb_accuracy" in {family.name for family in text_string_to_metric_families(page)}
    result = subprocess.run(command, input=page, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_the_docs_list_every_metric_and_no_other():
    own = {
        family.name + ("_total" if family.type == "counter" else "")
        for family in Counters().registry.collect()
        if family.name.startswith("streamnb_")
    }
    page = (ROOT / "docs/monitoring.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"`(streamnb_\w+)", page))
    assert listed == own | {f"streamnb_{name}" for name in GAUGES}
