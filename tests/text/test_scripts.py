"""Which script a text is written in."""

from streamnb.text.reading import read
from streamnb.text.scripts import HAN_SCRIPT, LATIN_SCRIPT, NO_SCRIPT, OTHER_SCRIPT, scripts


def test_a_text_is_in_the_script_of_its_prose():
    expected = {
        "": NO_SCRIPT,
        "ok 666 👍": NO_SCRIPT,
        "https://example.com/a/rather/long/path": NO_SCRIPT,
        "Shall we have lunch at noon?": LATIN_SCRIPT,
        "Vіagrа for sаle, very chеаp": LATIN_SCRIPT,
        "We had 饺子 for dinner at the new place": LATIN_SCRIPT,
        "好": HAN_SCRIPT,
        "我的 MacBook Pro 坏了 https://example.com/a/rather/long/path": HAN_SCRIPT,
        "Hello " + "今天天气很好" * 500: HAN_SCRIPT,
        "Добрый день, как ваши дела?": OTHER_SCRIPT,
    }
    assert dict(zip(expected, scripts(read(list(expected))).tolist(), strict=True)) == expected


def test_look_alike_letters_do_not_move_a_text_to_their_script():
    text = "please accept a cheap poster from peace corp"
    disguised = [
        text.translate(str.maketrans("aeopc", each)) for each in ("аеорс", "αεορc", "430pc")
    ]
    assert scripts(read(disguised)).tolist() == [LATIN_SCRIPT] * 3
