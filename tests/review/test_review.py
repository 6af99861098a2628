"""The review queue, through the calls that its page makes."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from streamnb.review import moderation
from streamnb.storage.lease import LEDGER, holding
from tests.review.support import hand, ids, items, label, posts, standing, unrelated
from tests.support.http import Api, hold
from tests.support.servers import wait_until
from tests.support.traffic import make_rows


def test_what_the_model_doubts_now_comes_first(site, open_desks):
    mei, _ = open_desks()
    doubtful = {"id": "doubtful", "text": "the you and today for now please your with this"}
    hold(site, *unrelated(20, "before"), doubtful, *unrelated(20, "after"))
    site.teach(make_rows(300))
    first, *rest = hand(mei)
    assert ids(first) == ["doubtful"]
    assert all(row["opinion"]["evidence"] for row in rest)


def test_copies_share_a_row_and_one_label_reaches_each(site, open_desks):
    mei, _ = open_desks()
    copies = [{"id": f"c{number}", "text": "Claim your prize today"} for number in range(30)]
    hold(site, *copies, {"id": "other", "text": "lunch at noon?"})
    campaign, other = hand(mei)
    assert sorted(ids(campaign)) == sorted(copy["id"] for copy in copies)
    label(mei, campaign, "spam")
    assert site.ledger() == {copy["id"]: "spam" for copy in copies}
    assert ids(*hand(mei)) == ids(other)


def test_a_label_is_about_the_edit_that_was_on_screen(site, open_desks):
    mei, _ = open_desks()
    hold(site, {"id": "a", "text": "innocent"})
    (row,) = hand(mei)
    hold(site, {"id": "a", "text": "now with casino links"})
    undo = label(mei, row, "ham")["undo"]
    assert standing(site, "a") == ("ham", "mei", "innocent")
    mei.review("undo", undo=undo)
    assert [row["variants"][0]["text"] for row in hand(mei)] == ["now with casino links"]
    newer, older = (row["variants"][0] for row in mei.review("find", id="a")["rows"])
    assert (newer["edited"], older["edited"], older["text"]) == (False, True, "innocent")


def test_no_two_moderators_are_handed_the_same_message(site, open_desks):
    mei, _ = open_desks()
    ana = Api(site.start_worker(), "ana")
    hold(site, *unrelated(70))
    desks = [(moderator, str(tab)) for moderator in (mei, ana) for tab in range(3)]
    with ThreadPoolExecutor(len(desks)) as pool:
        hands = list(pool.map(lambda desk: hand(desk[0], desk=desk[1]), desks))
    assert [len(rows) for rows in hands] == [10] * 6
    handed = [item_id for rows in hands for item_id in ids(*rows)]
    assert len(set(handed)) == len(handed)


def test_a_claim_can_be_renewed_or_given_up(site, open_desks):
    mei, ana = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    assert hand(mei, skipped=["a"]) == []
    assert ids(*hand(mei)) == ["a"]
    assert mei.review("claims", rows=[["a"]]) == [0]
    assert hand(ana) == []
    mei.review("claims", rows=[])
    assert ids(*hand(ana)) == ["a"]
    assert mei.review("claims", rows=[["a"]]) == []


def test_a_claim_lapses(site, open_desks):
    mei, ana = open_desks("audit_share = 0\nclaim_seconds = 0.2")
    hold(site, {"id": "a", "text": "hello"})
    assert ids(*hand(mei)) == ["a"]
    assert ids(*wait_until(lambda: hand(ana))) == ["a"]


def test_undo_takes_the_label_back_and_returns_the_message(site, open_desks):
    mei, ana = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    (row,) = hand(mei)
    site.client.xtrim(site.key("messages"), maxlen=0, approximate=False)  # the queue has its own
    undo = label(mei, row, "spam")["undo"]
    assert (site.ledger(), hand(mei)) == ({"a": "spam"}, [])
    assert ana.refusal("/v1/review/undo", {"undo": undo}) == (409, "cannot_undo")
    assert mei.review("undo", undo=undo)[0]["result"] == "forgotten"
    assert (site.ledger(), hand(mei)) == ({}, [row])
    assert mei.refusal("/v1/review/undo", {"undo": undo}) == (409, "cannot_undo")


def test_undo_restores_the_label_that_was_replaced(site, open_desks):
    mei, _ = open_desks()
    hold(site, {"id": "a", "text": "first draft"})
    site.label({"id": "a", "label": "ham", "by": "ana"})
    hold(site, {"id": "a", "text": "second draft"})
    (row,) = hand(mei)
    undos = [label(mei, row, name)["undo"] for name in ("spam", "spam", None)]
    for expected in [("spam", "mei", "second draft")] * 2 + [("ham", "ana", "first draft")]:
        mei.review("undo", undo=undos.pop())
        assert standing(site, "a") == expected
    assert items(*hand(mei)) == items(row)
    site.wait_settled()
    site.assert_counts_equal_ledger()


def test_undo_leaves_a_later_label_by_someone_else(site, open_desks):
    mei, ana = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    (row,) = hand(mei)
    undo = label(mei, row, "spam")["undo"]
    label(ana, row, "ham")
    assert mei.refusal("/v1/review/undo", {"undo": undo}) == (409, "cannot_undo")
    assert site.ledger() == {"a": "ham"}


def test_blocked_messages_can_be_browsed_and_released(site, open_desks):
    mei, _ = open_desks()
    messages = unrelated(35)
    hold(site, *messages, author="banned")
    rows, page = [], {"next": None}
    while not rows or page["next"]:
        page = mei.review("blocked", start=page["next"])
        rows += page["rows"]
    assert sorted(ids(*rows)) == sorted(message["id"] for message in messages)
    assert hand(mei) == []
    label(mei, rows[0], "ham")
    decision = site.read("decisions")[-1]
    assert (decision["id"], decision["label"], decision["by"]) == (*ids(rows[0]), "ham", "mei")
    assert mei.review("summary")["queued"]["blocked"] == 34


def test_a_full_queue_says_how_many_it_dropped(site, open_desks):
    mei, _ = open_desks("audit_share = 0\nmax_items = 5")
    mei.post("/v1/classify", [message | {"author": "watched"} for message in unrelated(12)])
    summary = mei.review("summary")
    assert (summary["queued"]["review"], summary["dropped"]["review"]) == (5, 7)
    assert len(ids(*hand(mei))) == 5


def test_an_audit_item_hides_the_opinion_until_labelled_and_feeds_its_metrics(site, open_desks):
    mei, _ = open_desks("audit_share = 1")
    hold(site, {"id": "a", "text": "hello"}, author="banned")
    (row,) = hand(mei)
    assert row.keys() == {"variants", "audit"}
    assert mei.review("find", id="a")["rows"] == [row]
    assert mei.review("blocked")["rows"] == []
    undo = label(mei, row, "ham")["undo"]
    assert mei.review("find", id="a")["rows"][0]["opinion"]["action"] == "block"
    assert site.workers[0].metric("streamnb_accuracy_sample_size", sample="audit") == 1
    assert site.workers[0].metric("streamnb_clean_blocked_ratio", sample="audit") == 1
    mei.review("undo", undo=undo)
    assert mei.review("find", id="a")["rows"] == hand(mei, queue="audit") == [row]


def test_audit_rows_have_fixed_places_among_the_others(site, open_desks):
    mei, _ = open_desks("audit_share = 0.5")
    hold(site, *unrelated(80))
    assert [place for place, row in enumerate(hand(mei), 1) if row.get("audit")] == [5, 10]


def test_a_blocked_message_says_so_though_it_was_drawn_for_an_audit(site, open_desks):
    mei, _ = open_desks("audit_share = 1e-9")
    hold(site, *unrelated(3), author="banned")
    assert any(row.get("audit") for row in hand(mei))
    assert [post.get("state") for post in posts(*mei.review("blocked")["rows"])] == ["blocked"] * 3


def test_a_private_message_is_scored_and_never_shown(site, open_desks):
    mei, _ = open_desks("audit_share = 1")
    secret = {"text": "my secret", "private": 1, "author": "banned"}
    assert site.send(secret | {"id": "a"})[0]["action"] == "block"
    assert mei.post("/v1/classify", secret | {"id": "b", "private": True})["action"] == "block"
    mei.post("/v1/labels", [{"id": "b", "label": "ham"}, secret | {"id": "c", "label": "ham"}])
    site.client.xtrim(site.key("direct"), maxlen=0, approximate=False)
    found = [mei.review("find", id=message_id) for message_id in "abc"]
    assert all(result["private"] for result in found)
    assert "secret" not in json.dumps([found, hand(mei), mei.review("blocked")])
    assert not any(mei.review("summary")["queued"].values())


def test_a_past_label_can_be_found_and_changed_without_its_message(site, open_desks):
    mei, _ = open_desks()
    site.label({"id": "a", "text": "from long ago", "label": "spam", "by": "ana"})
    (row,) = mei.review("find", id="a")["rows"]
    hold(site, {"id": "a", "text": "not on screen"})
    label(mei, row, "ham")
    assert standing(site, "a") == ("ham", "mei", "from long ago")
    history = [(past["label"], past["by"]) for past in mei.review("find", id="a")["labels"]]
    assert history == [("ham", "mei"), ("spam", "ana")]
    assert mei.review("find", id="never") == {"rows": [], "labels": [], "private": False}


def test_blocked_pages_do_not_repeat_a_campaigns_copies(site, open_desks):
    mei, _ = open_desks()
    for number, message in enumerate(unrelated(25)):
        hold(site, message, {"id": f"copy{number}", "text": "Claim your prize"}, author="banned")
    seen, page = [], {"next": None}
    while not seen or page["next"]:
        page = mei.review("blocked", start=page["next"])
        seen += ids(*page["rows"])
    assert len(seen) == len(set(seen)) == 50


def test_a_label_is_refused_if_the_message_changed_since_it_was_seen(site, open_desks):
    mei, ana = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    (row,) = hand(mei)

    def careful(post):
        return {"items": items(row), "label": "spam", "seen": {"a": post["stamp"]}}

    label(ana, row, "ham")
    assert mei.refusal("/v1/review/label", careful(*posts(row)))[1] == "changed"
    (post,) = mei.review("posts", items=items(row))
    assert (post["label"], post["by"], post["state"]) == ("ham", "ana", "published")
    mei.review("label", **careful(post))
    mei.review("undo", undo=mei.review("label", **careful(post))["undo"])  # sent twice
    assert standing(site, "a") == ("ham", "ana", "hello")
    hold(site, {"id": "a", "text": "edited"})
    assert mei.refusal("/v1/review/label", careful(post))[1] == "changed"


def test_a_label_that_is_still_queued_can_be_undone(site, open_desks, monkeypatch):
    mei, _ = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    (row,) = hand(mei)
    monkeypatch.setattr(moderation, "_PATIENCE_SECONDS", 0)
    with holding(site.database(), LEDGER):
        reply = label(mei, row, "spam")
        assert reply["decisions"][0]["result"] == "queued"
        mei.review("undo", undo=reply["undo"])
    site.wait_settled()
    assert (site.ledger(), ids(*hand(mei))) == ({}, ["a"])


@pytest.mark.parametrize("own", [{}, {"text": "hello again"}], ids=["bare", "with text"])
def test_undo_restores_a_label_that_was_still_queued(site, open_desks, monkeypatch, own):
    mei, _ = open_desks()
    hold(site, {"id": "a", "text": "hello"})
    (row,) = hand(mei)
    monkeypatch.setattr(moderation, "_PATIENCE_SECONDS", 0)
    with holding(site.database(), LEDGER):
        site.add("labels", {"id": "a", "label": "ham", "by": "ana", **own})
        undo = label(mei, row, "spam")["undo"]
    site.wait_settled()
    mei.review("undo", undo=undo)
    site.wait_settled()
    assert standing(site, "a") == ("ham", "ana", own.get("text", "hello"))


def test_a_row_gives_the_reason_that_was_issued(site, open_desks):
    mei, _ = open_desks()
    site.send(
        *({"id": f"f{n}", "text": "see my channel for more", "author": "x"} for n in range(6))
    )
    site.teach(make_rows(100, spam_share=1))
    first, last = (mei.review("find", id=i)["rows"][0]["opinion"] for i in ("f0", "f5"))
    assert (first["reason"], first["issued_score"]) == ("warmup", 0.5)
    assert (last["reason"], last["finding"]["count"]) == ("flood", 6)
    hold(site, {"id": "a", "text": "hello"})
    assert mei.review("find", id="a")["rows"][0]["opinion"]["cause"] == {"kind": "rule", "rule": 3}


def test_wrong_labels_are_doubted_until_they_have_had_a_second_look(site, open_desks):
    mei, _ = open_desks()
    rows = make_rows(600)
    for row in rows[:3]:
        row["label"] = "ham" if row["label"] == "spam" else "spam"
    site.teach(rows)
    doubted = {ids(row)[0]: row for row in mei.review("doubtful")["rows"]}
    assert doubted.keys() >= {"m0", "m1", "m2"}
    label(mei, doubted["m0"], rows[0]["label"])
    undo = label(mei, doubted["m1"], rows[1]["label"])["undo"]
    mei.review("undo", undo=undo)
    site.cli("rebuild")
    left = set(ids(*mei.review("doubtful")["rows"]))
    assert "m0" not in left and left >= {"m1", "m2"}
    assert mei.review("progress")["doubtful"] >= 2
