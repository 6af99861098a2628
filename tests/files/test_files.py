import csv
import io
import json
import random
import tracemalloc

import pytest

from streamnb.errors import InputError
from streamnb.events import MAX_TEXT_BYTES, Message
from streamnb.files.examples import read_examples
from streamnb.files.options import FileOptions
from streamnb.files.source import Unusable
from tests.support.files import CLASSES, ids, messages, pairs, read, summary

ROWS = [("ham", "See you at noon, ok?"), ("spam", "加微信 领大奖"), ("ham", "thanks; bye")]


@pytest.mark.parametrize(
    "content",
    [
        'label,text\nham,"See you at noon, ok?"\nspam,加微信 领大奖\nham,thanks; bye\n',
        "\ufeffText;CLASS\r\nSee you at noon, ok?;Ham\r\n\r\n"
        '加微信 领大奖;SPAM\r\n;\r\n"thanks; bye";ham',
        "0\tSee you at noon, ok?\r1\t加微信 领大奖\r0\tthanks; bye\r",
        "Export, March\n\nv1,v2,,\nham,See you at noon, ok?,\n"
        "spam,加微信 领大奖,,\nham,thanks; bye,,\n",
        "SMS\nham\tSee you at noon, ok?\nspam\t加微信 领大奖\nham\tthanks; bye\n",
        "text,spam\nSee you at noon, ok?,0\n加微信 领大奖,1\ntext,spam\nthanks; bye,false\n",
        ',Kind,Words\n5,ham,"See you at noon, ok?"\n6,spam,加微信 领大奖\n7,ham,thanks; bye\n',
        "sep=|\n内容|标签\nSee you at noon, ok?|正常\n加微信 领大奖|垃圾\nthanks; bye|正常\n",
        '{"Message": "See you at noon, ok?", "spam": false}\n\n'
        '{"text": "加微信 领大奖", "label": 1}\n{"text": "thanks; bye", "label": "Ham"}\n',
    ],
)
def test_common_layouts_need_no_option(write, content):
    path = write(content, "data.txt")
    assert pairs(path) == ROWS


@pytest.mark.parametrize("seed", range(30))
def test_whatever_a_csv_writer_writes_is_read_back(write, seed):
    rng = random.Random(seed)
    pieces = ["a", "bb", "中", " ", ",", ";", '"', '""', "\n", "'", "\\", "|"]
    rows = [
        (rng.choice(CLASSES), f"{''.join(rng.choices(pieces, k=rng.randrange(9))).lstrip()}w {n}")
        for n in range(40)
    ]
    order = slice(None, None, rng.choice([1, -1]))
    header = [("label", "text")] if rng.random() < 0.5 else []
    file = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    writer = csv.writer(file, delimiter=rng.choice(",;\t"), quoting=quoting)
    writer.writerows(row[order] for row in header + rows)
    assert pairs(write(file.getvalue())) == rows


def test_a_stray_quote_swallows_no_rows(write):
    rows = [("ham", '"Keep it'), ("spam", "win now"), ("ham", 'up"'), ("ham", '"all quoted"')]
    assert pairs(write("".join(f"{a}\t{b}\n" for a, b in rows), "sms")) == rows
    path = write('label,text\nham,"Keep it\nspam,"win, now"\nham,"So" he said\n')
    assert pairs(path) == [("ham", '"Keep it'), ("spam", "win, now"), ("ham", '"So" he said')]
    assert "2 with a stray quote (first: data.csv, line 2)" in summary(path)


def test_quotes_that_read_two_ways_are_not_guessed(write):
    path = write('label,text\nham,"one\nspam,two"\n')
    with pytest.raises(InputError, match=r"line 2.*--quotes.*--no-quotes"):
        read(path)
    assert pairs(path, quotes=True) == [("ham", "one\nspam,two")]
    assert pairs(path, quotes=False) == [("ham", '"one'), ("spam", 'two"')]


def test_a_quoted_text_with_tabs_on_each_line_is_not_cut_into_rows(write):
    path = write('"a\t\nb"\tham\nc\tspam\n')
    with pytest.raises(InputError, match="--quotes"):
        read(path)
    assert pairs(path, quotes=True) == [("ham", "a\t\nb"), ("spam", "c")]


def test_a_last_column_with_no_name_is_not_joined_to_the_text(write):
    assert pairs(write("label,text,\nham,hi,17\nspam,win,18\n")) == [("ham", "hi"), ("spam", "win")]


def test_a_wrong_encoding_names_its_line_and_the_option(write):
    path = write("label,text\n" + "ham,plain words\n" * 3000 + "spam,中奖了\n", encoding="gb18030")
    with pytest.raises(InputError, match=r"data.csv, line 3002: .*--encoding"):
        read(path)
    assert pairs(path, encoding="gb18030")[-1] == ("spam", "中奖了")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_not_mistaken_for_utf_8(write, encoding):
    path = write("label,text\nham,hi\n", encoding=encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(path)
    assert pairs(path, encoding=encoding) == [("ham", "hi")]


@pytest.mark.parametrize(
    ("content", "hint", "options"),
    [
        ("label,before,after\nham,a b,c d\n", "--text-column", {"text_column": "AFTER"}),
        ("ham,a b,c d\nham,e f,g h\n", "--text-column", {"text_column": "3"}),
        (
            "label,day,words\nham,2024-01-01,c d\nham,x y,e f\n",
            "--text-column",
            {"text_column": "3"},
        ),
        ("text,seen,junk\nc d,1,0\n", "--label-column", {"label_column": "junk"}),
        ("text,label\nc d,good\n", "--label-map", {"label_map": {"Good": "ham"}}),
        ("c d\ne f\n", "--class", {"file_classes": ("ham",)}),
        ("text,label,by\nx,y,ham,me\nc d,ham,me\n", "--skip-bad-rows", {"skip_bad_rows": True}),
    ],
)
def test_what_is_unclear_names_a_line_and_an_option_that_works(write, content, hint, options):
    path = write(content)
    with pytest.raises(InputError, match=rf"data.csv, line \d.*{hint}"):
        read(path)
    assert pairs(path, **options)[0] == ("ham", "c d")


def test_a_column_of_dates_is_not_taken_for_a_missing_text(write):
    with pytest.raises(InputError, match="--text-column"):
        read(write("id,label,day\na,ham,2024-01-01 10:00\n"))


def test_every_row_is_accounted_for(write):
    path = write("Title\ntext,label\na,ham\n\nb,\n,spam\na,ham\nc,1\nc,0\n")
    assert summary(path).split("; ") == [
        "Read 4 labelled rows, giving 2 ham, 0 spam",
        "1 title",
        "1 header",
        "1 blank",
        "1 skipped for having no label (first: data.csv, line 5)",
        "1 skipped for having no text (first: data.csv, line 6)",
        "1 merged into a later row with the same id or text",
        "1 overruled by a later row with another label",
        "'0' read as ham",
        "'1' read as spam",
    ]
    assert len(pairs(path, merge=False)) == 4


def test_the_last_row_with_an_id_wins_across_files(write):
    first = write("id,text,label\nm1,old,ham\nm2,other,ham\n", "a.csv")
    second = write('{"id": "m1", "text": "new", "label": "spam"}\n', "b.jsonl")
    assert pairs(first, second) == [("ham", "other"), ("spam", "new")]
    assert ids(first, second) == ["m2", "m1"]


@pytest.mark.parametrize("name", ["id", ""])
def test_row_numbers_do_not_become_ids(write, name):
    first = write(f"{name},text,label\n1,a,ham\n2,b,spam\n", "a.csv")
    second = write(f"{name},text,label\n1,c,ham\n2,d,spam\n", "b.csv")
    assert ids(first) + ids(second) == [Message(text).fingerprint() for text in "abcd"]


def test_numeric_ids_are_kept_when_they_are_real_or_asked_for(write):
    assert ids(write("id,text,label\n90211,a,ham\n90212,b,ham\n")) == ["90211", "90212"]
    path = write("id,text,label\n1,a,ham\n2,b,ham\n")
    assert ids(path, id_column="id") == ids(path, merge=False) == ["1", "2"]


@pytest.mark.parametrize("lost", ["4.93521E+15", "1e+18", "NULL", r"\N", "nan", "#N/A"])
def test_rows_are_not_merged_under_an_id_that_an_export_has_lost(write, lost):
    path = write(f"id,text,label\n{lost},a,ham\n{lost},b,spam\n1e18,c,ham\n")
    assert ids(path) == [Message("a").fingerprint(), Message("b").fingerprint(), "1e18"]
    assert "2 with a null or rounded id, which is not kept (first: data.csv, line 2)" in summary(
        path
    )


def test_equal_rows_of_a_table_stay_separate_under_stable_ids(write):
    path = write("links,new,label\n2,TRUE,spam\n2,TRUE,spam\n,x,ham\n")
    rows, _ = read(path, attr_columns=("*",))
    assert [row.message.attrs for row in rows] == [{"links": 2, "new": True}] * 2 + [{"new": "x"}]
    assert len({row.message.id for row in rows}) == 3
    assert ids(path, path, attr_columns=("*",)) == [row.message.id for row in rows]


def test_other_columns_are_attributes_only_on_request(write):
    path = write("text,label,links,zip\nhi,ham,3,007\n")
    assert read(path)[0][0].message.attrs is None
    assert read(path, attr_columns=("zip",))[0][0].message.attrs == {"zip": "007"}
    path = write('text,label,attrs\nhi,ham,"{""links"": 3}"\n')
    assert read(path)[0][0].message.attrs == {"links": 3}


def test_json_objects_may_lack_an_attribute(write):
    path = write('{"text": "a", "label": 0, "n": 1}\n{"text": "b", "label": 0}\n', "a.jsonl")
    assert [row.message.attrs for row in read(path, attr_columns=("n",))[0]] == [{"n": 1}, None]


def test_lines_and_folders_take_their_class_from_the_user_or_the_subfolder(write, tmp_path):
    lines = write('hello, "you\n\nbye\n', "clean.txt")
    write("win\nnow\n", "mail/spam/1.txt")
    write("hi", "mail/Ham/1.txt")
    write("junk", "mail/.DS_Store")
    assert pairs(lines, tmp_path / "mail/spam", file_classes=CLASSES) == [
        ("ham", 'hello, "you'),
        ("ham", "bye"),
        ("spam", "win\nnow"),
    ]
    assert pairs(tmp_path / "mail") == [("ham", "hi"), ("spam", "win\nnow")]
    assert ids(tmp_path / "mail/spam", file_classes=("spam",)) == [
        Message("win\nnow").fingerprint()
    ]


def test_a_subfolder_that_is_a_link_is_read(write, tmp_path):
    write("hi", "mail/ham/1.txt")
    (tmp_path / "mail/spam").symlink_to(write("win", "elsewhere/1.txt").parent)
    assert pairs(tmp_path / "mail") == [("ham", "hi"), ("spam", "win")]


@pytest.mark.parametrize("target", ["gone", "."])
def test_a_link_that_leads_nowhere_is_not_passed_over_in_silence(write, tmp_path, target):
    write("hi", "mail/ham/1.txt")
    (tmp_path / "mail/ham/link").symlink_to(target)
    with pytest.raises(InputError, match=r"cannot read .*link"):
        read(tmp_path / "mail")


@pytest.mark.parametrize("cell", ["1,200", "NaN", "#DIV/0!", "１２"])
def test_words_in_a_column_of_numbers_are_counted(write, cell):
    path = write(f"label;links;via\nham;1;web\nspam;{cell};app\nham;;7\nham;2.5;web\nham;3;app\n")
    assert "1 with words among an attribute's numbers (first: data.csv, line 3)" in summary(
        path, attr_columns=("*",)
    )


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ("1 0", CLASSES),
        ("Spam HAM spam", CLASSES),
        ("abuse OK", ("OK", "abuse")),
        ("spam toxic", ("toxic", "spam")),
        ("2 1 0", ("0", "1", "2")),
    ],
)
def test_classes_are_found_with_the_clean_one_first(write, labels, classes):
    path = write("text,label\n" + "".join(f"a,{label}\n" for label in labels.split()))
    assert read(path, classes=None)[1].classes == classes


def test_a_label_cannot_put_control_characters_on_the_terminal(write):
    with pytest.raises(InputError) as caught:
        read(write("text,label\na,\x1b[2Jx\n"), classes=None)
    assert str(caught.value).isprintable()


@pytest.mark.parametrize(
    ("labels", "is_sorted"),
    [("0" * 50 + "1" * 5, True), (("0" * 200 + "1" * 200) * 2, True), ("0001" * 20, False)],
)
def test_long_runs_of_one_class_count_as_sorted(write, labels, is_sorted):
    path = write("".join(f"{label}\ttext {n}\n" for n, label in enumerate(labels)))
    assert read(path)[1].sorted_by_class == is_sorted


def test_a_large_file_is_not_held_in_memory(write):
    path = write("text,label\n" + "".join(f"{n} {'x' * 2000},ham\n" for n in range(10_000)))
    tracemalloc.start()
    with read_examples([path], FileOptions(), CLASSES) as examples:
        assert sum(1 for _ in examples.interleaved()) == 10_000
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2


def test_a_row_that_cannot_be_scored_keeps_its_place(write):
    rows = [
        {"id": "a"},
        {"id": "b", "text": "half an emoji \ud83d"},
        {"id": "c", "text": "中" * (MAX_TEXT_BYTES // 3 + 1)},
        {"id": "d", "text": ["x"]},
        {"id": 5, "text": "fine"},
        {"id": "f", "attrs": {"n": {}}},
    ]
    found = messages(write("\n".join([*map(json.dumps, rows), "{broken"]), "a.jsonl"))
    assert [row.id for row in found] == ["a", "b", "c", "d", "5", "f", ""]
    assert [n for n, row in enumerate(found) if not isinstance(row, Unusable)] == [1, 4]
    assert "line 7" in found[6].error


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('hi, you\n"so" it is\nmessage\n', ["hi, you", '"so" it is', "message"]),
        ("ham\thi, you\nspam\twin\n", ["hi, you", "win"]),
        ('id,text\na,"hi, you"\n', ["hi, you"]),
        ("", []),
    ],
)
def test_a_file_to_classify_is_a_table_only_if_it_plainly_is(write, content, texts):
    assert [message.text for message in messages(write(content, "in.txt"))] == texts


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("SMSSpamCollection", {}, 5574),
        ("sms-kaggle.csv", {"encoding": "latin-1"}, 5572),
        ("cold-test.csv", {}, 300),
        ("sms-zh.txt", {}, 299),  # and one with no text
    ],
)
def test_public_files_as_found(corpora, name, options, rows):
    assert len(pairs(corpora / "as-found" / name, merge=False, **options)) == rows


def test_sms_spam_collection_is_read_to_the_letter(corpora):
    path = corpora / "as-found" / "SMSSpamCollection"
    lines = path.read_text().strip().split("\n")
    assert pairs(path, merge=False) == [tuple(map(str.strip, line.split("\t"))) for line in lines]
