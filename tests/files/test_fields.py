import json

import pytest

from streamnb.events import Message
from tests.support.files import pairs, read, summary

FIELDS = {
    "id": "m1",
    "text": "hi there",
    "title": "My day",
    "author": "u1",
    "author_name": "小王",
    "author_url": "https://example.com/w",
    "ip": "192.0.2.1",
}


def first(path, **options):
    return read(path, **options)[0][0].message


def test_every_field_of_a_message_is_read(write):
    row = FIELDS | {"time": "2024-01-01T08:00:00+08:00", "private": "1", "label": "ham"}
    table = write(f"{','.join(row).title()}\n{','.join(row.values())}\n")
    objects = write(json.dumps(row | {"time": 1704067200, "private": True}), "a.jsonl")
    assert first(table) == first(objects) == Message(**FIELDS, time=1704067200, private=True)


@pytest.mark.parametrize(
    "content", ["title,label\nMy day,ham\n", "id,Title,time,label\nm1,My day,2024-01-01,ham\n"]
)
def test_a_title_is_the_text_of_a_table_that_has_no_other(write, content):
    message = first(write(content))
    assert (message.text, message.title) == ("My day", "")


def test_a_title_and_a_nickname_do_not_hide_the_text(write):
    message = first(write("title,Author Name,words,label\nMy day,小王,hi there,ham\n"))
    assert (message.title, message.author_name, message.text) == ("My day", "小王", "hi there")


def test_an_object_may_have_only_a_title(write):
    path = write('{"title": "My day", "label": "ham"}\n', "a.jsonl")
    assert (first(path).text, first(path).title) == ("", "My day")
    assert first(path, text_column="title").text == "My day"


@pytest.mark.parametrize("wanted", [("*",), ("time", "title", "private")])
def test_a_column_asked_for_as_an_attribute_is_one_and_privacy_still_holds(write, wanted):
    message = first(write("time,title,private,label\n17,Dr,1,ham\n"), attr_columns=wanted)
    assert message.attrs == {"time": 17, "title": "Dr", "private": 1}
    assert (message.time, message.title, message.private) == (0, "", True)


@pytest.mark.parametrize(
    "content",
    [
        "label,text,time\nham,hi,yesterday\n",
        "label,text,time\nham,hi\n",
        "label,text,stands\nham,hi,0\n",
        '{"text": "hi", "label": "ham", "title": {"rendered": "x"}, "ip": [1]}\n',
    ],
)
def test_something_else_under_the_name_of_a_field_spoils_no_row(write, content):
    assert pairs(write(content)) == [("ham", "hi")]


def test_privacy_is_not_taken_for_a_label(write):
    assert first(write("text,private\nhi,1\nho,0\n"), file_classes=("ham",)).private


@pytest.mark.parametrize("wanted", [("*",), ("links", "*")])
def test_all_other_columns_are_attributes_but_for_the_address(write, wanted):
    row = {"text": "hi", "label": "ham", "links": 2, "age": 3, "IP": "192.0.2.1"}
    table = write(f"{','.join(row)}\n{','.join(map(str, row.values()))}\n")
    for path in (table, write(json.dumps(row), "a.jsonl")):
        message = first(path, attr_columns=wanted)
        assert (message.attrs, message.ip) == ({"links": 2, "age": 3}, "192.0.2.1")


@pytest.mark.parametrize("time", ["2024/3/13 10:00", "1710324000000"])
def test_times_that_cannot_be_read_are_counted(write, time):
    rows = [{"text": "a", "label": "ham", "time": each} for each in ("", time, "1710324000")]
    table = write("text,label,time\n" + "".join(",".join(row.values()) + "\n" for row in rows))
    for path in (table, write("\n".join(map(json.dumps, rows)), "a.jsonl")):
        assert "1 with a time that is not past Unix seconds or ISO 8601" in summary(path)
