"""Stored counts are found by their hashes, so no compiler or processor may change one."""

from zlib import crc32

import numpy as np

from streamnb.models.adaptive.attribute_codes import encode
from streamnb.text.features import VERSION, extract
from streamnb.text.fold import fold
from streamnb.text.sketch import sketch

TEXTS = ["WIN £500 now, my good friend: call 0800 555 0100", "加微信领取奖品，名额有限先到先得"]


def checksum(hashes):
    return crc32(hashes.astype("<u8").tobytes())


def test_the_hashes_of_a_text_change_only_with_the_version():
    [(_, features)] = extract(fold(TEXTS), 30, 1000)
    keys = sketch(fold(TEXTS)).keys
    assert (VERSION, checksum(features.slots), checksum(keys)) == (5, 3950682360, 3238223554)


def test_the_hashes_of_attrs_do_not_change():
    _, levels, hashes = encode([{"country": "nz", "age": 41.5, "verified": True}])
    used = np.arange(hashes.shape[1]) < levels[:, None]
    assert checksum(hashes[used]) == 696357695
