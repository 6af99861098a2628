"""train, classify, label, forget, status and rebuild, as a user runs them."""

import json
import os
import signal
import subprocess
import sys

import pytest
import redis

from streamnb.counts.head import read_head
from tests.support.servers import wait_until
from tests.support.traffic import as_messages, make_rows

MULTINOMIAL = '[model]\nkind = "multinomial"'


def classify(site, *arguments):
    lines = site.cli("classify", "--json", *arguments).stdout.splitlines()
    return [json.loads(line) for line in lines]


def test_train_needs_no_worker_and_repeating_it_changes_nothing(site):
    rows = make_rows(300)
    assert site.namespace in site.cli("train", site.write_rows(rows)).stdout
    head = read_head(site.database())
    assert sum(head.labels.values()) == 300
    site.cli("train", site.write_rows(rows))
    assert read_head(site.database()) == head
    site.cli("train", site.write_rows(make_rows(3, prefix="few")))
    assert len(site.ledger()) == 303
    site.assert_counts_equal_ledger()


def test_train_overrides_a_moderator_only_when_told_to(site):
    site.start_worker()
    rows = make_rows(2, spam_share=1)
    site.label(rows[0] | {"label": "ham"}, rows[1], {"id": "m1", "forget": 1})
    assert "--override" in site.cli("train", site.write_rows(rows)).stdout
    assert site.ledger() == {"m0": "ham"}
    site.cli("train", "--override", site.write_rows(rows))
    assert site.ledger() == {"m0": "spam", "m1": "spam"}


def test_classify_gives_the_workers_verdicts_in_order(site):
    site.start_worker()
    site.cli("train", site.write_rows(make_rows(300)))
    messages = as_messages(make_rows(600, prefix="new"))
    messages.insert(5, {"id": "bad", "text": "hi", "attrs": "{"})
    printed = classify(site, "--file", site.write_rows(messages))
    for line, verdict in zip(printed, site.send(*messages), strict=True):
        assert all(line[name] == verdict[name] for name in ("id", "label", "action", "reason"))
        assert line["score"] == pytest.approx(float(verdict["score"]))
    assert printed[5]["reason"] == "invalid"


def test_classify_explains_in_the_users_words_and_keeps_them_text(site):
    site.cli("train", site.write_rows(make_rows(300)))
    (verdict,) = classify(site, "--explain", "casino lunch 中奖")
    odds = {piece["text"]: piece["odds"] for piece in verdict["evidence"]}
    assert odds["casino"] > 1 > odds["lunch"]
    assert odds["中奖"] > 1
    assert "\x1b" not in site.cli("classify", "--explain", "cas\x1b[2Jino prize").stdout


def test_classify_takes_a_lone_title_and_ignores_no_option(site):
    assert classify(site, "--title", "hello")[0]["reason"] == "warmup"
    path = site.write_rows(make_rows(1))
    assert "--file" in site.cli("classify", "--file", path, "--author", "ann", status=2).stderr


def test_reading_commands_create_nothing(site):
    assert classify(site, "hello")[0]["reason"] == "warmup"
    assert site.status()["labels"] == {"ham": 0, "spam": 0}
    assert not site.client.keys(site.key("*"))


def test_label_and_forget_work_with_no_worker(site):
    assert "learned" in site.cli("label", "a", "spam", "--text", "win a prize").stdout
    assert "gone" in site.cli("label", "nobody", "spam", status=2).stderr
    assert "forgotten" in site.cli("forget", "a").stdout
    assert site.ledger() == {}


def test_status_shows_the_backlog(site):
    site.add("messages", {"text": "one"}, {"text": "two"})
    assert site.status()["backlog"] == 2
    site.start_worker()
    site.wait_settled()
    assert (site.status()["backlog"], site.status()["workers"]) == (0, 1)


@pytest.mark.parametrize("change", [MULTINOMIAL, '[model]\nclasses = ["ham", "spam", "abuse"]'])
def test_changing_the_model_loses_no_label_and_no_verdict(site, change):
    old = site.start_worker()
    site.teach(make_rows(200))
    site.configure(f"{change}\n[worker]\nclaim_seconds = 3600")  # a gap would never close
    new = site.spawn_worker()
    wait_until(lambda: "streamnb rebuild" in new.get("/readyz")[1], 120)
    assert "streamnb rebuild" in site.cli("train", site.write_rows(make_rows(2)), status=1).stderr
    with subprocess.Popen(site.command("rebuild"), stdout=subprocess.DEVNULL) as rebuild:
        while rebuild.poll() is None:
            assert site.send({"text": "casino prize bonus"})[0]["label"] == "spam"
    new.wait_ready()
    wait_until(lambda: old.get("/readyz")[0] == 503)
    assert len(site.ledger()) == 200
    site.assert_counts_equal_ledger()


def test_rebuild_keeps_the_stored_kind_unless_the_settings_name_one(site):
    site.configure(MULTINOMIAL)
    site.cli("train", site.write_rows(make_rows(20)))
    site.configure("")
    site.cli("rebuild")
    assert site.status()["kind"] == "multinomial"


def test_rebuild_refuses_to_drop_a_class_that_has_labels(site):
    site.cli("train", site.write_rows(make_rows(20)))
    site.configure('[model]\nclasses = ["ham", "junk"]')
    assert "'spam'" in site.cli("rebuild", status=2).stderr
    site.assert_counts_equal_ledger()


def test_help_imports_nothing_heavy():
    program = "from streamnb.cli.main import cli; cli(['--help'], standalone_mode=False)"
    program += "; import sys; sys.exit(bool({'numpy', 'redis', 'numba'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_with_no_url_commands_share_a_private_server_that_a_worker_keeps_alive(tmp_path):
    settings = f'[redis]\ndata_dir = "{tmp_path}"\n[http]\naddress = "127.0.0.1:0"'
    (tmp_path / "config.toml").write_text(settings)
    streamnb = [sys.executable, "-m", "streamnb"]
    with subprocess.Popen([*streamnb, "run"], cwd=tmp_path, stdout=subprocess.PIPE) as worker:
        try:
            url = worker.stdout.readline().split()[-1].decode()
            with redis.Redis.from_url(url) as client:
                first_server = client.info()["process_id"]
                wait_until(lambda: client.exists("{streamnb}:workers"), 120)
                client.xadd("{streamnb}:labels", {"text": "hello", "label": "ham"})
                wait_until(lambda: client.exists("{streamnb}:decisions"))
            os.kill(first_server, signal.SIGKILL)
            pid_file = tmp_path / "redis" / "redis.pid"
            wait_until(lambda: pid_file.read_text().strip() != str(first_server))
        finally:
            worker.terminate()
    assert worker.returncode == 0
    status = subprocess.check_output([*streamnb, "status", "--json"], cwd=tmp_path)
    assert json.loads(status)["labels"] == {"ham": 1, "spam": 0}


def test_erase_does_not_claim_what_it_left_in_a_stream_of_the_users_own(site):
    site.configure(f'[streams]\nmessages = "{site.key("posts")}"')
    site.add("posts", {"id": "a", "text": "stays"})
    said = site.cli("erase", "a").stdout
    assert site.read("posts") == [{"id": "a", "text": "stays"}]
    assert f"Left {site.key('posts')} alone" in said
    assert "holds none of it now" not in said


@pytest.mark.parametrize(("command", "status"), [("run", 0), ("demo", 1)])
def test_a_first_start_can_be_stopped_while_it_compiles(site, tmp_path, command, status):
    cache = tmp_path / "cache"
    variables = os.environ | {"NUMBA_CACHE_DIR": str(cache), "STREAMNB_HTTP": "127.0.0.1:0"}
    with subprocess.Popen(site.command(command), cwd=site.folder, env=variables) as process:
        try:
            wait_until(lambda: any(cache.rglob("*.nbc")), 120)
        finally:
            process.terminate()
    assert process.returncode == status
    assert not any(cache.rglob("scale.*.nbc"))  # among the last to be compiled
