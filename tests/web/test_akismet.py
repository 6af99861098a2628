"""Akismet's protocol, by hand and through two real clients."""

import json
import logging
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import akismet
import httpx
import pytest

from streamnb.events import MAX_TEXT_BYTES
from streamnb.labels.erasure import ids_of_authors
from streamnb.labels.ledger import read_records
from streamnb.storage.keys import LOOKUPS
from streamnb.web.server import serving
from streamnb.worker.loop import Worker
from tests.support.http import TOKENS, WITH_TOKENS, Api
from tests.support.servers import wait_until

KEY = TOKENS["forum"]
THANKS = "Thanks for making the web a better place."
NODE_CLIENT = Path(__file__).parents[1] / "node_modules/akismet-api"
RULES = """
[[rules]]
action = "block"
words = ["forbidden"]
[[rules]]
action = "review"
words = ["doubtful"]
[[rules]]
action = "review"
attrs = { honeypot = true }
"""
LUNCH = "Shall we meet for lunch after the class tomorrow?"
COMMENT = {
    "api_key": KEY,
    "blog": "https://blog.example/",
    "user_ip": "203.0.113.77",
    "comment_author": "Ann",
    "comment_author_email": "Ann@mail.example",
    "comment_content": LUNCH,
}
ANN = sha256(b"ann@mail.example").hexdigest()[:32]


class Blog:
    """Posts COMMENT with some fields changed. None leaves one out."""

    def __init__(self, worker):
        self.api = Api(worker)
        self.api.headers["Content-Type"] = "application/x-www-form-urlencoded; charset=utf-8"

    def call(self, method, headers=None, **changes):
        form = {name: value for name, value in (COMMENT | changes).items() if value is not None}
        status, headers, body = self.api.request(
            f"/1.1/{method}", urlencode(form).encode(), headers
        )
        return SimpleNamespace(
            status=status,
            text=body.decode(),
            id=headers["X-akismet-guid"],
            tip=headers["X-akismet-pro-tip"],
            help=headers["X-akismet-debug-help"],
        )

    def check(self, **changes):
        reply = self.call("comment-check", **changes)
        assert reply.status == 200
        return reply.tip or reply.text

    def submit(self, label, **changes):
        assert self.call(f"submit-{label}", **changes).text == THANKS


@pytest.fixture
def blog(site):
    site.configure(WITH_TOKENS + RULES)
    return Blog(site.start_worker())


def standing(site):
    site.wait_settled()
    records = read_records(site.database(), list(site.ledger()))
    return {label_id: record.current for label_id, record in records.items()}


def everything_stored(site):
    db, parts = site.database(), []
    for key in site.client.scan_iter(site.key("*")):
        read = {
            "hash": ("HGETALL", key),
            "stream": ("XRANGE", key, "-", "+"),
            "zset": ("ZRANGE", key, 0, -1),
        }.get(site.client.type(key), ("DUMP", key))
        parts.append(repr(db.call(*read)))
    return "".join(parts)


def test_the_key_is_an_applications_token_in_any_of_three_places(site, blog):
    assert blog.call("verify-key", api_key=None, key=KEY).text == "valid"
    assert blog.check(api_key=None, headers={"Host": f"{KEY}.spam.example"}) == "false"
    for key in (None, "", "wrong", "密钥", TOKENS["mei"]):
        for method in ("verify-key", "comment-check", "submit-spam", "submit-ham"):
            reply = blog.call(method, api_key=key)
            assert (reply.status, reply.text) == (200, "invalid")
            assert "[http] applications" in reply.help
    assert site.read("labels") == []


def test_without_tokens_no_key_will_do(site):
    blog = Blog(site.start_worker())
    for key in (None, "", KEY):
        assert blog.call("submit-spam", api_key=key).text == "invalid"
    assert site.read("labels") == []


def test_a_bad_request_is_neither_true_nor_false_and_says_why(blog):
    crowded = {f"field{n}": "" for n in range(2000)}
    for changes, status, text in [
        ({"blog": None}, 200, "Missing required field: blog."),
        ({"user_ip": None}, 200, "Missing required field: user_ip."),
        ({"blog_charset": "中\r\nX: y"}, 422, "bad_charset"),
        ({"blog_charset": "zip"}, 422, "bad_charset"),
        ({"headers": {"Content-Type": "application/json"}}, 415, "not_form"),
        (crowded, 413, "too_large"),
    ]:
        reply = blog.call("comment-check", **changes)
        assert (reply.status, reply.text, bool(reply.help)) == (status, text, True)
    assert blog.api.request("/1.1/comment-check")[0] == 405
    assert blog.check(comment_content="x" * (MAX_TEXT_BYTES + 1)) == "true"
    assert blog.call("submit-ham", comment_content="x" * (MAX_TEXT_BYTES + 1)).status == 413


def test_test_values_and_is_test_are_answered_and_leave_nothing_behind(site, blog):
    assert blog.check(comment_author="akismet-guaranteed-spam") == "true"
    assert blog.check(comment_author="viagra-test-123") == "true"
    assert blog.check(comment_author_email="akismet-guaranteed-spam@example.com") == "true"
    assert blog.check(user_role="administrator", comment_content="forbidden") == "false"
    assert blog.check(is_test="true", comment_content="doubtful") == "true"
    assert {blog.check(is_test=1) for _ in range(20)} == {"false"}
    blog.submit("spam", is_test=1)
    blog.submit("spam", comment_author="viagra-test-123")
    stored = everything_stored(site)
    assert not any(word in stored for word in ("lunch", "doubtful", "forbidden"))
    assert not site.workers[0].metric("streamnb_messages_total", action="allow")
    assert blog.check(is_test="false") == "false"  # and so the twenty were no flood
    assert "lunch" in everything_stored(site)


def test_only_a_rule_or_an_exact_copy_says_discard(site, blog):
    spam = "Cheap replica watches and handbags, worldwide delivery, order from our outlet today"
    blog.submit("spam", comment_content=spam, comment_author_email=None)
    site.wait_settled()
    answers = {
        LUNCH: "false",
        "doubtful": "true",
        "forbidden": "discard",
        spam: "discard",
        spam + " please": "true",
    }
    assert {text: blog.check(comment_content=text) for text in answers} == answers


@pytest.mark.parametrize(("cap", "answer"), [("allow", "false"), ("review", "true")])
def test_a_cap_on_actions_holds_for_the_answer_and_the_hint(site, cap, answer):
    site.configure(f'[decision]\nmax_action = "{cap}"' + WITH_TOKENS + RULES)
    assert Blog(site.start_worker()).check(comment_content="forbidden") == answer


def test_a_submission_finds_its_verdict_counts_once_and_can_be_corrected(site, blog):
    checked = blog.call("comment-check", comment_content="doubtful\r\nwords ", permalink="/1")
    as_saved = {"comment_content": "doubtful\nwords", "user_ip": "", "comment_type": "comment"}
    for label in ("spam", "spam", "ham"):
        blog.submit(label, **as_saved)
    ((label_id, act),) = standing(site).items()
    assert [d["result"] for d in site.read("decisions")] == ["learned", "repeat", "relabelled"]
    assert (label_id, act.label, act.by, act.issued.action) == (
        checked.id,
        "ham",
        "forum",
        "review",
    )
    assert site.client.hlen(site.key("queue")) == 0


def test_a_submission_is_learned_when_its_check_is_no_longer_kept(site, blog):
    checked = blog.call("comment-check")
    site.client.delete(*map(site.key, ("direct", "queue", *LOOKUPS)))
    blog.submit("spam")
    assert standing(site)[checked.id].text == LUNCH


def test_one_comment_posted_again_and_again_is_a_flood_but_rechecks_are_not(blog):
    assert {blog.check(recheck_reason="edit") for _ in range(20)} == {"false"}
    answers = [blog.check() for _ in range(20)]
    assert (answers[0], set(answers[10:])) == ("false", {"true"})
    by_address = {"comment_author_email": None, "user_ip": "203.0.113.5"}
    answers = [blog.check(**by_address) for _ in range(20)]
    assert (answers[0], set(answers[10:])) == ("false", {"true"})


def test_fields_are_mapped_and_nothing_personal_is_kept_or_logged(site, blog, caplog):
    caplog.set_level(logging.DEBUG)
    more = {
        "comment_content": "doubtful",
        "comment_author_url": "https://ann.example/",
        "comment_type": "forum-post",
        "HTTP_COOKIE": "session=crumbs",
        "user_agent": "Browser/1.0",
    }
    checked = blog.call("comment-check", **more)
    blog.submit("spam", **more)
    message = standing(site)[checked.id].message()
    assert (message.author, message.author_name) == (ANN, "Ann")
    assert message.author_url == "https://ann.example/"
    assert message.attrs == {"comment_type": "forum-post"}
    assert ids_of_authors(site.database(), [ANN]) == {checked.id}
    kept = everything_stored(site) + caplog.text
    assert "ann.example" in kept
    for secret in (KEY, "mail.example", "203.0.113", "crumbs", "Browser"):
        assert secret not in kept


def test_signups_private_messages_honeypots_and_other_charsets(site, blog):
    assert blog.check(honeypot_field_name="fax", fax="") == "false"
    assert blog.check(honeypot_field_name="fax", fax="1") == "true"
    blog.submit("spam", comment_type="signup", comment_content=None, comment_author="Casino")
    blog.submit("spam", comment_type="message", comment_content="psst")
    blog.submit("spam", blog_charset="GB2312", comment_content="加微信領紅包".encode("gbk"))
    assert {(act.text, act.author_name, act.private) for act in standing(site).values()} == {
        ("", "Casino", False),
        ("psst", "Ann", True),
        ("加微信領紅包", "Ann", False),
    }


def test_a_worker_that_is_not_ready_gives_no_verdict_and_keeps_labels(site):
    site.configure(WITH_TOKENS)
    with serving(Worker(site.database(), site.sources({"http.address": "127.0.0.1:0"}))) as url:
        blog = Blog(SimpleNamespace(address=url))
        reply = blog.call("comment-check")
        assert (reply.status, reply.text) == (503, "unavailable")
        blog.submit("spam")
    site.start_worker()
    wait_until(lambda: list(site.ledger().values()) == ["spam"])


def test_pypis_client_works(site, blog):
    worker = httpx.URL(blog.api.address)

    class ToWorker(httpx.HTTPTransport):
        """The client has no setting for its host."""

        def handle_request(self, request):
            request.url = worker.copy_with(path=request.url.path)
            return super().handle_request(request)

    with httpx.Client(transport=ToWorker(), trust_env=False) as http:
        client = akismet.SyncClient.validated_client(akismet.Config(KEY, COMMENT["blog"]), http)
        answers = [
            client.comment_check("203.0.113.1", comment_content=text).name
            for text in (LUNCH, "doubtful 你好", "forbidden")
        ]
        assert answers == ["HAM", "SPAM", "DISCARD"]
        assert client.submit_spam("203.0.113.1", comment_content=LUNCH)
        assert client.submit_ham("203.0.113.1", comment_content="doubtful 你好")
        assert client.submit_spam("203.0.113.1", comment_content="a test", is_test=True)
        stranger = akismet.SyncClient(akismet.Config("wrong", COMMENT["blog"]), http)
        assert not stranger.verify_key()
        with pytest.raises(akismet.APIKeyError):
            stranger.comment_check("203.0.113.1", comment_content=LUNCH)
    assert_learned_from_both_mistakes(site)


NODE_SCRIPT = """
const [library, host, key, lunch] = process.argv.slice(1);
// The client puts its key before the host's name. Every name leads to this machine.
require("dns").lookup = (name, { all }, found) =>
  all ? found(null, [{ address: "127.0.0.1", family: 4 }]) : found(null, "127.0.0.1", 4);
const { AkismetClient } = require(library);
const blog = "https://blog.example/";
const connect = (key) => new AkismetClient({ key, host, protocol: "http", blog });
const comment = (content) => ({ ip: "203.0.113.1", content });
(async () => {
  const client = connect(key), stranger = connect("wrong");
  console.log(JSON.stringify([
    await client.verifyKey(),
    await client.checkSpam(comment(lunch)),
    await client.checkSpam(comment("doubtful 你好")),
    await stranger.verifyKey(),
    await stranger.checkSpam(comment(lunch)).catch((error) => error.message),
  ]));
  await client.submitSpam(comment(lunch));
  await client.submitHam(comment("doubtful 你好"));
  await client.submitSpam({ ...comment("a test"), isTest: true });
})();
"""


@pytest.mark.skipif(
    not (shutil.which("node") and NODE_CLIENT.is_dir()), reason="run `make npm-client`"
)
def test_npms_client_works(site, blog):
    host = f"localhost:{httpx.URL(blog.api.address).port}"
    command = [shutil.which("node"), "-e", NODE_SCRIPT, NODE_CLIENT, host, KEY, LUNCH]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, env={})
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout) == [True, False, True, False, "Invalid API key"]
    assert_learned_from_both_mistakes(site)


def assert_learned_from_both_mistakes(site):
    learned = {act.text: (act.issued.action, act.label) for act in standing(site).values()}
    assert learned == {LUNCH: ("allow", "spam"), "doubtful 你好": ("review", "ham")}
