"""Published messages come to the queue: by a spam label on a copy or an author, or by reports."""

import pytest

from streamnb.client import Client
from streamnb.errors import InvalidEntryError
from tests.review.support import hand, ids, items, label, publish, unrelated, wait_flagged
from tests.support.http import Api, hold
from tests.support.servers import wait_until
from tests.support.traffic import as_messages, make_rows

JOB = "招聘兼职刷单，在家就能做，工资日结，加微信 job{} 了解详情"


def report(site, message_id, *readers, **fields):
    site.add("reports", *({"id": message_id, "by": reader, **fields} for reader in readers))
    wait_flagged(site)


def label_spam(site, *message_ids):
    site.label(*({"id": message_id, "label": "spam"} for message_id in message_ids))
    wait_flagged(site)


def test_a_spam_label_brings_published_copies_and_its_authors_posts(site, open_desks):
    mei, _ = open_desks()
    publish(
        site,
        *({"id": f"c{n}", "text": JOB.format(n), "author": f"bot{n}"} for n in range(3)),
        *({"id": text, "text": text, "author": "bot0"} for text in ("hello", "nice post")),
        {"id": "secret", "text": JOB.format(7), "author": "bot0", "private": 1},
        *unrelated(40),
    )
    mei.post("/v1/classify", {"id": "http", "text": JOB.format(9), "attrs": {"trusted": True}})
    label_spam(site, "c0")
    copies, others = hand(mei)
    assert (sorted(ids(copies)), copies["why"]) == (["c1", "c2", "http"], "copy")
    assert (sorted(ids(others)), others["why"]) == (["hello", "nice post"], "author")
    assert copies["published"] and others["published"]
    assert copies["original"] == {"id": "c0", "label": "spam", "text": JOB.format(0)}
    decisions = label(mei, copies, "spam")["decisions"]
    assert [(d["id"], d["edit"]) for d in decisions] == [
        (i["id"], i["entry"]) for i in items(copies)
    ]
    undo = label(mei, others, "ham")["undo"]
    wait_flagged(site)
    assert hand(mei) == []
    mei.review("undo", undo=undo)
    assert sorted(ids(*hand(mei))) == sorted(ids(others))


def test_what_a_label_brought_goes_when_it_is_taken_back(site, open_desks):
    mei, _ = open_desks()
    publish(site, *({"id": f"c{n}", "text": JOB.format(n)} for n in range(3)))
    label_spam(site, "c0")
    report(site, "c1", "reader")
    site.label({"id": "c0", "forget": 1})
    assert ids(*hand(mei)) == ["c1"]
    assert mei.review("summary")["queued"]["flagged"] == 1


def test_a_shared_name_an_import_and_a_replaced_edit_bring_nothing(site, open_desks):
    mei, _ = open_desks()
    publish(site, *({"id": text, "text": text, "author": "Guest"} for text in ("buy", "hello")))
    publish(site, {"id": "fixed", "text": "buy"}, {"id": "fixed", "text": "sorry"})
    publish(site, {"id": "copy", "text": JOB.format(1)})
    site.cli("train", site.write_rows([{"id": "old", "text": JOB.format(2), "label": "spam"}]))
    label_spam(site, "buy")
    assert hand(mei) == []


def test_reports_rank_by_distinct_readers_and_teach_nothing(site, open_desks):
    mei, _ = open_desks()
    publish(site, *unrelated(3))
    report(site, "q0", *["ann"] * 5)
    forum = Api(site.workers[0], "forum")
    forum.post("/v1/reports", [{"id": "q1", "by": reader} for reader in range(3)])
    with Client(site.url, namespace=site.namespace) as client:
        client.report("q2", by="ann")
        client.report("q2")
        with pytest.raises(InvalidEntryError):
            client.report("")
    wait_flagged(site)
    rows = hand(mei)
    assert [(*ids(row), row["reports"]) for row in rows] == [("q1", 3), ("q2", 2), ("q0", 1)]
    assert all(row["why"] == "reported" and row["published"] for row in rows)
    assert (site.ledger(), site.read("decisions")) == ({}, [])
    assert forum.refusal("/v1/reports", {"id": ""}) == (422, "no_id")


def test_a_crowd_of_false_reports_displaces_no_held_message(site, open_desks):
    mei, _ = open_desks("audit_share = 0\nmax_items = 10")
    hold(site, *unrelated(10, "held"))
    publish(site, *unrelated(30))
    site.add("reports", {"no": "id"}, *({"id": f"q{number}"} for number in range(30)))
    wait_flagged(site)
    assert [row["why"] for row in hand(mei)] == ["reported", "held"] * 5
    assert site.read("decisions") == []


def test_reports_bring_a_clean_label_back_only_once(site, open_desks):
    mei, _ = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    label(mei, *hand(mei), "ham")
    report(site, "a", "ann")
    label(mei, *hand(mei), "ham")
    report(site, "a", "bo", "cy")
    assert hand(mei) == []
    publish(site, {"id": "a", "text": "now with casino links"})
    report(site, "a", "bo")
    assert [row["variants"][0]["text"] for row in hand(mei)] == ["now with casino links"]


@pytest.mark.parametrize("earlier", [None, "ham"])
@pytest.mark.parametrize("is_handed_out", [False, True])
def test_undo_returns_a_message_with_its_reports(site, open_desks, earlier, is_handed_out):
    mei, _ = open_desks()
    publish(site, {"id": "a", "text": "hello"})
    if earlier:
        site.label({"id": "a", "label": earlier})
    report(site, "a", "ann", "bo")
    (row,) = hand(mei) if is_handed_out else mei.review("find", id="a")["rows"]
    mei.review("undo", undo=label(mei, row, "spam")["undo"])
    assert [(*ids(row), row["reports"]) for row in hand(mei)] == [("a", 2)]


def test_a_report_waits_for_its_message_and_names_its_edit(site, open_desks):
    mei, _ = open_desks()
    mei.post("/v1/reports", {"id": "late"})
    _, first, _ = publish(site, *({"id": i, "text": t} for i, t in [("late", "x"), "ab", "ac"]))
    report(site, "a", "ann", entry=first["entry"])
    shown = {row["variants"][0]["text"]: row["variants"][0]["edited"] for row in hand(mei)}
    assert shown == {"x": False, "b": True}


def test_a_report_shows_no_private_message(site, open_desks):
    mei, _ = open_desks()
    publish(site, *({"id": name, "text": "secret"} for name in "ab"))
    report(site, "a", "ann")
    publish(site, *({"id": name, "text": "secret", "private": 1} for name in "ab"))
    publish(site, {"id": "b", "text": "secret"})
    report(site, "b", "ann")
    assert hand(mei) == []


def test_a_reported_message_is_not_released_and_a_released_one_can_be_reported(site, open_desks):
    mei, _ = open_desks()
    site.send(*as_messages(make_rows(2, prefix="c", spam_share=0)))
    report(site, "c0", "ann")
    site.teach(make_rows(200))
    released = wait_until(lambda: [d for d in site.read("decisions") if d["result"] == "released"])
    assert [decision["id"] for decision in released] == ["c1"]
    report(site, "c1", "ann")
    states = {post["id"]: post["state"] for r in hand(mei) for post in r["variants"][0]["posts"]}
    assert states == {"c0": "held", "c1": "published"}


def test_erasing_leaves_nothing_of_a_flagged_message(site, open_desks):
    mei, _ = open_desks()
    publish(site, *({"id": f"needle{n}", "text": JOB.format(n), "author": "x"} for n in range(3)))
    label_spam(site, "needle0")
    report(site, "needle1", "ann")
    hand(mei)
    label(mei, *mei.review("find", id="needle0")["rows"], "spam")
    site.cli("erase", "--author", "x")
    for name in ("queue", "queue:flagged", "offers", "confirmed"):
        assert not site.client.exists(site.key(name))
