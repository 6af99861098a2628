"""The review page, in Chromium. Most tests share one worker, and each has ids of its own."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from typing import get_args

import pytest
from playwright.sync_api import expect, sync_playwright

from streamnb.engine.causes import Cause
from streamnb.engine.findings import Kind
from streamnb.events import REASONS
from streamnb.models.adaptive.explanation import _SIGNALS
from streamnb.review.rows import State
from streamnb.storage.keys import QUEUES
from tests.review.support import unrelated
from tests.support.http import RULES, TOKENS, WITH_TOKENS, hold
from tests.support.servers import free_port, wait_until
from tests.support.site import Site
from tests.support.traffic import make_rows

SETTINGS = f"[model]\nstarter = false\n[review]\naudit_share = 0\nclaim_seconds = 3\n{RULES}"
SELECTED = '.row[aria-current="true"]'
DESKTOP, PHONE = {"width": 1200, "height": 1600}, {"width": 360, "height": 640}
OFFER = "Earn money from home every day, no experience needed, just call"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    offline = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        yield browser
        browser.close()


class Forum(Site):
    """Its worker comes back at the same address."""

    port = free_port()

    def sources(self, flags=None):
        return super().sources({"http.address": f"127.0.0.1:{self.port}"})

    def labels_of(self, prefix):
        return {i: label for i, label in self.ledger().items() if i.startswith(prefix)}


@pytest.fixture(scope="module")
def taught(server, tmp_path_factory):
    with Forum(server.client, server.url, tmp_path_factory.mktemp("forum")) as forum:
        forum.configure(WITH_TOKENS + SETTINGS)
        forum.start_worker()
        forum.teach(make_rows(300))
        yield forum


@pytest.fixture
def forum(taught):
    """With its queues empty."""
    taught.client.unlink(*map(taught.key, ("queue", "claims", *(f"queue:{q}" for q in QUEUES))))
    return taught


@pytest.fixture
def visit(browser):
    """Opens a site's page. It must throw nothing, and ask no other host for anything."""
    contexts, faults = [], []

    def open_page(site, locale="en-GB", viewport=DESKTOP, token=TOKENS["mei"]):
        address = site.workers[-1].address
        contexts.append(browser.new_context(locale=locale, viewport=viewport))
        page = contexts[-1].new_page()
        page.add_init_script(f"sessionStorage.token ??= {json.dumps(token)}")
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


def read(page, rows=None):
    """Look for as long as the page asks before it takes a label."""
    if rows is not None:
        expect(page.locator(".row")).to_have_count(rows)
    page.wait_for_timeout(450)


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def says(page, text):
    expect(page.locator("#status")).to_contain_text(text)


def shown_ids(page):
    return page.locator(".variant > .facts .id").all_inner_texts()


def search(page, query):
    page.fill("#find input", query)
    page.keyboard.press("Enter")


def meaningless(count, prefix):
    """However these are labelled, the shared model learns nothing that another test relies on."""
    return [{"id": f"{prefix}{n}", "text": f"{prefix} {chr(97 + n) * 20}"} for n in range(count)]


@contextmanager
def delaying(page, operation):
    """Calls wait until the block ends. Yields what waits for one to be made."""
    routes, is_over = [], False
    page.route(
        f"**/{operation}", lambda route: route.fallback() if is_over else routes.append(route)
    )
    yield lambda: wait_until(lambda: page.wait_for_timeout(1) or routes)
    is_over = True
    for route in routes:
        route.fallback()


@contextmanager
def losing_replies(page, operation):
    """The worker does as it is asked, and the page never hears so."""
    is_over = False
    page.route(
        f"**/{operation}",
        lambda route: route.fallback() if is_over else route.fetch() and route.abort(),
    )
    yield
    is_over = True


def test_a_new_site_is_told_what_to_do_and_keys_label_skip_and_undo(site, visit):
    site.configure(SETTINGS.replace("[review]", "[review]\nmax_items = 12"))
    site.start_worker()
    hold(site, *unrelated(15, "k"))
    page = visit(site, token="")
    expect(page.locator("#welcome")).to_contain_text("no labels yet")
    expect(page.locator("#dropped")).to_contain_text("dropped 3 older messages")
    page.fill("#name", "mei")
    read(page, 10)
    first, second, third = shown_ids(page)[:3]
    press(page, ["Escape", *"2n1u"])
    says(page, "Undone")
    expect(page.locator(f"{SELECTED} .id")).to_have_text(third)
    expect(page.locator("#warm-up")).to_contain_text("9 more spam")
    assert site.ledger() == {first: "spam"}
    assert site.read("decisions")[-1]["by"] == "mei"
    read(page)
    press(page, "1" * 8)
    read(page, 2)
    press(page, "11")
    expect(page.locator("#empty")).to_contain_text("1 message waiting, but skipped")
    page.click("#unskip")
    expect(page.locator(".id")).to_have_text(second)


def test_an_unticked_text_stays_spared(forum, visit):
    texts = {"a": f"{OFFER} 555 0101", "b": f"{OFFER} 555 0199", "c": f"Beware: {OFFER} 555 0101"}
    hold(forum, *({"id": f"spare-{name}", "text": text} for name, text in reversed(texts.items())))
    page = visit(forum)
    read(page, 1)
    assert set(page.locator(".text").all_inner_texts()) == set(texts.values())
    expect(page.locator(".row ins").first).to_be_visible()
    page.locator(".variant", has_text="Beware").get_by_role("checkbox").uncheck()
    press(page, "2")
    expect(page.locator(".text")).to_have_text([texts["c"]])
    read(page)
    press(page, "2")
    says(page, "nothing in this row is ticked")
    assert forum.labels_of("spare") == {"spare-a": "spam", "spare-b": "spam"}
    press(page, "x1")
    wait_until(lambda: forum.ledger().get("spare-c") == "ham")


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_double_click_gives_one_label(forum, visit, viewport):
    prefix = f"click{viewport['width']}-"
    hold(forum, *({"id": f"{prefix}{n}", "text": f"{n}"} for n in range(3)), author="banned")
    page = visit(forum, viewport=viewport)
    page.click("[data-tab=blocked]")
    read(page, 3)
    first = shown_ids(page)[0]
    page.get_by_role("button", name="Release").first.dblclick()
    says(page, "Labelled 1 message")
    read(page, 2)
    # Two taps need not count as a double click.
    tap = "document.querySelector('.row button.against').click();"
    page.evaluate(tap * 2)
    says(page, "Labelled 1 message spam")
    read(page, 1)
    labels = forum.labels_of(prefix)
    assert (labels.pop(first), [*labels.values()]) == ("ham", ["spam"])


def test_nothing_out_of_sight_is_labelled(forum, visit):
    hold(forum, *unrelated(10, "sight"))
    page = visit(forum, viewport=PHONE)
    read(page, 10)
    first = shown_ids(page)[0]
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    press(page, "1")
    says(page, "you had not seen all of it")
    expect(page.locator(SELECTED)).to_be_in_viewport()
    assert forum.labels_of("sight") == {}
    press(page, "1")
    wait_until(lambda: forum.labels_of("sight") == {first: "ham"})


def test_a_campaign_longer_than_the_screen_must_be_seen_to_its_end(forum, visit):
    hold(forum, *({"id": f"long{n}", "text": f"{OFFER} 555 01{n:02}"} for n in range(12)))
    page = visit(forum, viewport=PHONE)
    read(page, 1)
    press(page, "2")
    says(page, "you had not seen all of it")
    assert forum.labels_of("long") == {}
    while page.locator(".row").count():
        read(page)
        press(page, "2")
    wait_until(lambda: len(forum.labels_of("long")) == 12)


def test_an_edit_or_a_colleagues_label_shows_and_overriding_is_deliberate(forum, visit):
    hold(forum, {"id": "both", "text": "hello there"})
    page = visit(forum)
    read(page, 1)
    page.route("**/posts", lambda route: route.abort())  # so that only the worker knows
    forum.label({"id": "both", "label": "ham", "by": "ana"})
    press(page, "2")
    expect(page.locator(".row")).to_have_count(1)
    page.unroute("**/posts")
    says(page, "Not saved. It has been edited or labelled meanwhile")
    expect(page.locator(".row .notice")).to_contain_text("Labelled ham by ana")
    press(page, "uj2")
    says(page, "it has changed")
    assert forum.ledger()["both"] == "ham"
    press(page, "o2")
    wait_until(lambda: forum.ledger()["both"] == "spam")

    hold(forum, {"id": "edited", "text": "innocent"})
    expect(page.locator(".text")).to_have_text("innocent")
    hold(forum, {"id": "edited", "text": "now with casino links"})
    expect(page.locator(".row .notice")).to_contain_text("Edited since")
    page.locator(".notice .link").click()
    expect(page.locator(".text")).to_have_text(["now with casino links", "innocent"])


def test_labels_given_during_a_restart_are_sent_afterwards(forum, visit):
    hold(forum, *unrelated(3, "restart"))
    page = visit(forum)
    read(page, 3)
    first, second, third = shown_ids(page)
    press(page, "1")
    says(page, "Labelled 1 message")
    forum.workers.pop().stop()
    press(page, "22")
    says(page, "2 changes will be sent when it is back")
    press(page, "u")
    expect(page.locator(".id")).to_have_text(third)
    forum.start_worker()
    says(page, "Undone")
    assert forum.labels_of("restart") == {first: "ham", second: "spam"}


def test_a_row_does_not_come_again_while_its_label_is_on_its_way(forum, visit):
    hold(forum, *meaningless(2, "twice"))
    page = visit(forum)
    read(page, 2)
    with delaying(page, "summary") as wait_for_call:
        press(page, "1")
        wait_for_call()
        press(page, "2")
    expect(page.locator("#empty")).to_have_text("Nothing is waiting.")
    assert sorted(forum.labels_of("twice").values()) == ["ham", "spam"]


def test_undo_works_though_replies_are_lost(forum, visit):
    hold(forum, {"id": "unheard", "text": "hello"})
    page = visit(forum)
    read(page, 1)
    with losing_replies(page, "label"):
        press(page, "2")
        says(page, "will be sent when it is back")
        press(page, "u")
    says(page, "Undone")
    assert forum.labels_of("unheard") == {}
    press(page, "2")
    says(page, "Labelled 1 message")
    with losing_replies(page, "undo"):
        press(page, "u")
        says(page, "keep this tab open")
    says(page, "Undone")
    expect(page.locator(".row .notice")).to_have_count(0)
    assert (forum.labels_of("unheard"), shown_ids(page)) == ({}, ["unheard"])


def test_a_slow_undo_neither_drops_a_key_nor_moves_the_selection(forum, visit):
    hold(forum, *meaningless(3, "slow"))
    page = visit(forum)
    read(page, 3)
    first, second, _ = shown_ids(page)
    press(page, "1")
    says(page, "Labelled 1 message")
    with delaying(page, "undo"):
        press(page, "u2")
    says(page, "Labelled 1 message spam")
    with delaying(page, "undo"):
        press(page, "uj")
    says(page, "Undone")
    press(page, "1")
    wait_until(lambda: page.wait_for_timeout(1) or forum.labels_of("slow") == {second: "ham"})
    results = [each["result"] for each in forum.read("decisions") if each["id"] == first]
    assert results == ["learned", "forgotten"] * 2


def test_an_earlier_labels_news_does_not_hide_that_a_key_was_refused(forum, visit):
    hold(forum, *meaningless(2, "news"))
    page = visit(forum)
    read(page, 2)
    with delaying(page, "label"):
        press(page, "1x1")
    expect(page.locator("[data-tab=review] b")).to_have_text("1")
    says(page, "nothing in this row is ticked")


def test_a_fault_in_drawing_loses_no_label(forum, visit):
    hold(forum, *meaningless(2, "drawing"))
    page = visit(forum)
    read(page, 2)
    page.evaluate("onerror = () => true; document.querySelector('#undo').remove()")
    press(page, "12")
    wait_until(lambda: len(forum.labels_of("drawing")) == 2)


def test_what_was_only_scrolled_past_has_not_been_seen(forum, visit):
    hold(forum, *({"id": f"past{n}", "text": f"{OFFER} 555 01{n:02}"} for n in range(12)))
    page = visit(forum, viewport=PHONE)
    read(page, 1)
    page.evaluate("""() => {
        for (const text of document.querySelectorAll(".content")) {
            text.scrollIntoView();
            dispatchEvent(new Event("scroll"));
        }
    }""")
    read(page)
    press(page, "2")
    says(page, "you had not seen all of it")


def test_what_came_while_the_tab_was_hidden_has_not_been_seen(forum, visit):
    page = visit(forum)
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true, configurable: true })")
    hold(forum, {"id": "behind", "text": "hello"})
    read(page, 1)
    page.evaluate("""() => {
        delete document.hidden;
        dispatchEvent(new Event("visibilitychange"));
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "2", bubbles: true }));
    }""")
    says(page, "you had not seen all of it")


def test_a_spared_copy_stays_among_the_blocked_and_the_other_rows_stay_put(forum, visit):
    copies = ({"id": f"stay{n}", "text": f"{OFFER} 555 010{n}"} for n in range(2))
    hold(forum, {"id": "beside", "text": "hello"}, *copies, author="banned")
    page = visit(forum)
    page.click("[data-tab=blocked]")
    read(page, 2)
    page.locator(".variant", has_text="stay0").get_by_role("checkbox").uncheck()
    press(page, "2")
    expect(page.locator(".id")).to_have_text(["beside", "stay0"])
    expect(page.locator(f"{SELECTED} .id")).to_have_text("beside")
    assert forum.labels_of("stay") == {"stay1": "spam"}


def test_ticking_one_copy_ticks_no_other(forum, visit):
    hold(forum, {"id": "alike", "text": "thank you"})
    page = visit(forum)
    read(page, 1)
    press(page, "x")
    with delaying(page, "next"):
        press(page, "n")
        hold(forum, *({"id": f"alike{n}", "text": "thank you"} for n in range(3)))
    page.get_by_text("3 copies, 0 ticked").click()
    page.get_by_label("alike1").check()
    read(page)
    press(page, "2")
    says(page, "Labelled")
    assert forum.labels_of("alike") == {"alike1": "spam"}


def test_a_search_keeps_its_rows_and_says_why_a_key_did_nothing(forum, visit):
    hold(forum, *({"id": "kept", "text": text} for text in ("one edit", "another")))
    page = visit(forum)
    search(page, "kept")
    read(page, 2)
    press(page, "nn")
    expect(page.locator(f"{SELECTED} .text")).to_have_text("one edit")
    with delaying(page, "label"):
        press(page, "12")
        says(page, "still being sent")
    expect(page.locator("#history li")).to_have_count(1)
    press(page, "u")
    says(page, "Undone")
    expect(page.locator("#history li")).to_have_count(2)
    expect(page.locator(".row .notice")).to_have_count(0)


def test_a_label_that_has_not_been_shown_is_not_taken_back(forum, visit):
    forum.label({"id": "unshown", "text": "see you", "label": "spam"})
    page = visit(forum)
    search(page, "unshown")
    read(page, 1)
    forum.label({"id": "unshown", "label": "ham", "by": "ana"})
    page.click("#forget")
    says(page, "Not saved. It has been edited or labelled meanwhile")
    expect(page.locator("#history li").first).to_contain_text("ana")
    assert forum.labels_of("unshown") == {"unshown": "ham"}


def test_an_appeal_releases_one_persons_copy_and_can_be_taken_back(forum, visit):
    forum.label({"id": "ad", "text": "周末一起吃饭，欢迎大家带上家人朋友", "label": "spam"})
    copy = {"text": "周末一起吃饭，欢迎大家带上家人朋友"}
    forum.send(*(copy | {"id": f"appeal-{name}", "author": name} for name in ("li", "bo")))
    page = visit(forum)
    search(page, "吃饭 家人")
    read(page, 3)
    page.get_by_role("button", name="@li").click()
    read(page, 1)
    expect(page.locator(".reason")).to_contain_text("a copy of a message labelled spam")
    press(page, "1")
    expect(page.locator(".state")).to_have_text("Published")
    page.click("[data-tab=blocked]")
    expect(page.locator(".id")).to_have_text("appeal-bo")
    page.get_by_text("Show the original").click()
    expect(page.locator(".id")).to_have_text(["appeal-li", "ad"])
    search(page, "appeal-li")
    page.click("#forget")
    expect(page.locator(".state")).to_have_text("Blocked")
    page.click("[data-tab=blocked]")
    page.get_by_text("2 copies").click()
    page.get_by_label("appeal-li").uncheck()
    read(page)
    press(page, "1")
    expect(page.locator(".id")).to_have_text("appeal-li")
    assert forum.labels_of("appeal") == {"appeal-bo": "ham"}


def test_a_wrong_label_is_corrected_with_one_key(forum, visit):
    forum.teach([row | {"label": "ham"} for row in make_rows(5, prefix="wrong", spam_share=1)])
    page = visit(forum)
    page.click("[data-tab=doubtful]")
    row = page.locator(".row", has_text="wrong").first
    expect(row.get_by_role("button", name="Confirm ham")).to_be_visible()
    wrong = row.locator(".id").inner_text()
    row.locator(".text").click()
    read(page)
    press(page, "2")
    wait_until(lambda: forum.ledger()[wrong] == "spam")


def test_text_stays_text_whatever_it_holds(forum, visit):
    markup = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    text, persian = f"😀😀 casino prize {markup}", "می\u200cخواهم"
    byline = {"title": f"{markup} loan", "author_name": markup, "author_url": "javascript:alert(3)"}
    hold(
        forum,
        {"id": markup, "text": f"{text}\u202e", "attrs": json.dumps({markup: markup}), **byline},
        {"id": "persian", "text": persian},
        {"id": "padded", "text": "nice" + "\n" * 100_000 + "pills"},
        {"id": "run", "text": "a" + "\u200b" * 80_000},
        {"id": "scattered", "text": "a\u200b" * 40_000},
    )
    page = visit(forum)
    row = page.locator(".row", has_text="😀")
    expect(row.locator(".text")).to_have_text(f"{text}202E")
    for shown in (f"{markup}={markup}", *byline.values()):
        expect(row).to_contain_text(shown)
    expect(page.locator("main img, main script, main a")).to_have_count(0)
    expect(row.locator(".text mark.against", has_text="casino")).to_have_count(1)
    texts = set(page.locator(".text").all_text_contents())
    assert {persian, "a200B +79,999", "nice\n\n\n\n000A +99,995pills"} < texts
    assert page.locator(".row *").count() < 1000
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>markup</b>'")


def test_the_chinese_page_on_a_phone_has_no_english_and_covers_nothing(forum, visit):
    texts = [f"中奖 贷款 {n} 加微 13800138000" if n else "周末吃饭" for n in range(2)]
    texts += [chr(0x4E00 + 50 * n) * 4 for n in range(12)]
    hold(forum, *({"id": f"帖{n}", "text": text} for n, text in enumerate(texts)), author="banned")
    page = visit(forum, locale="zh-CN", viewport=PHONE, token="")
    for token, refusal in [
        ("错误", "令牌无效"),
        (TOKENS["forum"], "应用的令牌"),
        ("x", "令牌无效"),
    ]:
        page.get_by_placeholder("审核员令牌").fill(token)
        page.keyboard.press("Enter")
        expect(page.locator("#refusal")).to_contain_text(refusal)
    page.get_by_placeholder("审核员令牌").fill(TOKENS["ana"])
    page.keyboard.press("Enter")
    expect(page.locator("#empty")).to_have_text("暂无消息。")
    page.get_by_role("button", name="已拦截").click()
    read(page, 10)
    seen, words = shown_ids(page), page.inner_text("body")
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    older, footer = (page.locator(name).bounding_box() for name in ("#older", "footer"))
    assert older["y"] + older["height"] <= footer["y"]
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    page.click("#older")
    read(page, 4)
    assert len({*seen, *shown_ids(page)}) == len(texts)
    page.route(
        "**/label", lambda route: route.fulfill(status=422, json={"error": "x", "detail": "No"})
    )
    press(page, "1")
    expect(page.locator(".row .notice")).to_contain_text("未保存")
    words = (words + page.inner_text("body")).replace(forum.namespace, "")
    assert set(re.findall("[A-Za-z]+", words)) == {"streamnb", "English", "ana", "banned"}


def test_both_languages_have_words_for_all_that_the_worker_says(forum, visit):
    load = """async (file) => {
        const words = (await import(`./page/${file}`)).default;
        const keys = (value) => (typeof value === "object" ? Object.keys(value) : []);
        return Object.fromEntries(Object.keys(words).map((name) => [name, keys(words[name])]));
    }"""
    page = visit(forum)
    english, chinese = (page.evaluate(load, name) for name in ("words-en.js", "words-zh.js"))
    assert set(chinese["signals"]) >= set(_SIGNALS)
    assert english | {"signals": [], "classes": []} == chinese | {"signals": [], "classes": []}
    assert english["reasons"] == list(REASONS)
    assert english["findings"] == list(get_args(Kind))
    assert english["causes"] == list(get_args(Cause.__annotations__["kind"]))
    assert english["states"] == list(get_args(State))


def test_another_site_can_neither_label_nor_read(site, browser, tmp_path):
    site.configure(SETTINGS)
    worker = site.start_worker()
    hold(site, {"id": "a", "text": "hello"})
    (tmp_path / "index.html").write_text(f'<iframe src="{worker.address}/"></iframe>')
    other = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=other.serve_forever, args=(0.05,), daemon=True).start()
    attempt = """([url, mode]) => fetch(url, {
        method: "POST", mode, headers: { "Content-Type": "application/json" },
        body: '{"id": "a", "label": "ham"}',
    }).then((response) => response.text(), () => "")"""
    with other, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        other.shutdown()
        assert page.frames[1].locator("#rows").count() == 0
        for path in ("/v1/labels", "/v1/review/find"):
            for mode in ("cors", "no-cors"):
                assert page.evaluate(attempt, [worker.address + path, mode]) == ""
        page.goto(worker.address.replace("127.0.0.1", "rebound.test") + "/healthz")
        for path in ("/v1/labels", "/v1/review/find"):
            assert "not_local" in page.evaluate(attempt, [path, "same-origin"])
    assert site.read("labels") == []
