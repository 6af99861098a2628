"""What streamnb is compared with: a pass-through loop, Rspamd and Vowpal Wabbit."""

import os
import time
from pathlib import Path

from benchmarks import vowpal
from benchmarks.harness import Row, Site, free_port, listens, running, wait_until
from benchmarks.speed.http_load import post_all
from benchmarks.speed.workloads import Workload
from streamnb.text.words import Segmenter

_PASS_THROUGH = """
for i = 1, #ARGV do
  redis.call('XADD', KEYS[2], '*', 'id', ARGV[i], 'entry', ARGV[i], 'label', 'ham', 'score', '0',
    'action', 'allow', 'reason', 'model', 'model', '0')
end
return redis.call('XACK', KEYS[1], 'loop', unpack(ARGV))
"""

# No modules and no rules. The resolver is a closed loopback port, and nothing asks it.
_RSPAMD = """
options {{
  pidfile = "{folder}/pid"; tempdir = "{folder}"; filters = ""; disable_hyperscan = true;
  disable_monitoring = true; url_tld = "/usr/share/rspamd/effective_tld_names.dat";
  dns {{ nameserver = ["127.0.0.1:{closed}"]; timeout = 0.1; retransmits = 1; }}
}}
logging {{ type = "file"; filename = "{folder}/rspamd.log"; level = "error"; }}
lang_detection {{ languages = "/usr/share/rspamd/languages"; }}
actions {{ reject = 15; }}
group "statistics" {{ symbols {{ BAYES_SPAM {{ weight = 5; }} BAYES_HAM {{ weight = -3; }} }} }}
classifier "bayes" {{
  tokenizer {{ name = "osb"; }}
  backend = "redis"; servers = "127.0.0.1:{redis}"; new_schema = true;
  min_tokens = 1; min_learns = 1;
  cache {{ backend = "redis"; }}
  statfile {{ symbol = "BAYES_HAM"; spam = false; }}
  statfile {{ symbol = "BAYES_SPAM"; spam = true; }}
}}
worker "normal" {{ bind_socket = "127.0.0.1:{scan}"; count = 1; }}
worker "controller" {{ bind_socket = "127.0.0.1:{learn}"; count = 1; secure_ip = "127.0.0.1"; }}
"""


def pass_through(site: Site, messages: list[Row]) -> tuple[float, float]:
    """Messages a second, and Redis's µs for each, for a loop that gives a constant verdict."""
    db, source, sink = site.db, site.db.key["messages"], site.db.key["verdicts"]
    site.add("messages", messages)
    db.call("XGROUP", "CREATE", source, "loop", 0)
    script = db.call("SCRIPT", "LOAD", _PASS_THROUGH)
    redis, began = site.redis_cpu_seconds(), time.perf_counter()
    while read := db.call("XREADGROUP", "GROUP", "loop", "c", "COUNT", 512, "STREAMS", source, ">"):
        db.call("EVALSHA", script, 2, source, sink, *[entry for entry, _ in read[0][1]])
    rate = len(messages) / (time.perf_counter() - began)
    return rate, 1e6 * (site.redis_cpu_seconds() - redis) / len(messages)


def vowpal_wabbit(python: Path, sms: Workload, count: int) -> float:
    """Predictions a second within its own process, on words that were cut beforehand."""

    def features(row: Row) -> str:
        return "| " + _words(row).replace("|", " ").replace(":", " ")

    learned = [f"{1 if row['label'] == 'spam' else -1} {features(row)}" for row in sms.known]
    predicted = [features(row) for row in sms.traffic(count)]
    return count / vowpal.run(python, "", learned, predicted).predicting_seconds


def rspamd(site: Site, sms: Workload, count: int) -> tuple[float, float]:
    """Labels and messages a second for one Rspamd worker, Bayes only, on words cut beforehand."""
    ports = {name: free_port() for name in ("scan", "learn", "closed")}
    folder, config = site.folder, site.folder / "rspamd.conf"
    config.write_text(_RSPAMD.format(folder=folder, redis=site.port, **ports))
    command = [
        "rspamd",
        "--no-fork",
        "-c",
        config,
        f"--var=DBDIR={folder}",
        f"--var=RUNDIR={folder}",
    ]
    command += ["--insecure"] if os.geteuid() == 0 else []
    with running(command):
        wait_until(lambda: listens(ports["scan"]) and listens(ports["learn"]), "Rspamd")
        post_all(ports["scan"], "/checkv2", list(map(_as_mail, sms.traffic(200))))
        post_all(ports["learn"], "/learnham", list(map(_as_mail, sms.traffic(1))))
        seconds = 0.0
        for label in ("ham", "spam"):
            mails = [_as_mail(row) for row in sms.known if row["label"] == label]
            seconds += len(mails) / post_all(ports["learn"], f"/learn{label}", mails)[0]
        rate, replies = post_all(ports["scan"], "/checkv2", list(map(_as_mail, sms.traffic(count))))
        assert sum(b"BAYES_" in reply for reply in replies) > count / 3, "Bayes did not run"
        return len(sms.known) / seconds, rate


def _words(row: Row) -> str:
    return " ".join(Segmenter().words(row["text"]))


def _as_mail(row: Row) -> bytes:
    return f"Content-Type: text/plain; charset=utf-8\r\n\r\n{_words(row)}\r\n".encode()
