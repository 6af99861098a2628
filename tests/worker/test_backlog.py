"""Messages and labels that are both behind."""

from streamnb.storage.lease import LEDGER, holding
from tests.support.servers import wait_until
from tests.support.traffic import as_messages, make_rows

SMALL_LOOKUP = "[lookup]\nmegabytes = 1\n[review]\nmax_items = 1"  # some 4,000 messages


def answered(site):
    return site.client.xlen(site.key("verdicts"))


def test_messages_stop_before_a_label_that_is_held_up_loses_its_own(site, caplog):
    site.configure(SMALL_LOOKUP)
    site.start_worker()
    first, *later = as_messages(make_rows(8000))
    with holding(site.database(), LEDGER):
        site.client.hset(site.key("state"), "lease_until", 2**50)  # however slow the test is
        site.add("messages", first)
        site.add("labels", {"id": first["id"], "label": "spam"})
        site.add("messages", *later)
        wait_until(lambda: "messages wait" in caplog.text or answered(site) == 8000)
        assert 1000 < answered(site) < 8000
    site.wait_settled()
    assert site.ledger() == {first["id"]: "spam"}
    assert answered(site) == 8000
