"""A real Prometheus on loopback, with the shipped rules, scraping the given workers."""

import json
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request

import yaml

from tests.support.deployment import DEPLOY, read_yaml, tool
from tests.support.servers import free_port, wait_until


class Prometheus:
    def __init__(self, folder, workers):
        config = read_yaml("prometheus/prometheus.yml")
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
        targets = [worker.address.removeprefix("http://") for worker in workers]
        # Nothing may depend on the job's name, or on labels that the scrape adds.
        config["scrape_configs"] = [{"job_name": "any", "static_configs": [{"targets": targets}]}]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self._address, self._targets = f"127.0.0.1:{free_port()}", len(targets)
        self._command = [
            tool("prometheus"),
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'tsdb'}",
            f"--web.listen-address={self._address}",
            "--log.level=error",
        ]

    def __enter__(self):
        self._process = subprocess.Popen(self._command)
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def api(self, path, **parameters):
        url = f"http://{self._address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.urlopen(url, timeout=10) as response:
            return json.load(response)["data"]

    def query(self, expression, at):
        """Values by their labels' values, which are joined by / in the order of their names."""
        return {
            "/".join(value for _, value in sorted(row["metric"].items())): float(row["value"][1])
            for row in self.api("query", query=expression, time=f"{at:.3f}")["result"]
        }

    def moment_when(self, condition):
        """A time at which the condition holds, and whose samples have all been stored."""

        def settled_moment():
            moment = time.time()
            wait_until(lambda: self._has_scraped_since(moment), 60, "a round of scrapes")
            return self.query(condition, moment) and moment

        return wait_until(settled_moment, 60, condition)

    def _has_scraped_since(self, moment):
        assert self._process.poll() is None, "Prometheus exited"
        try:
            return len(self.query(f"timestamp(up) > {moment}", time.time())) == self._targets
        except urllib.error.URLError:  # still starting
            return False
