# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Parquet's footers, which is as far as the tests read without an engine."""

import io
import struct
from collections import Counter


def varint(data):
    value = shift = 0
    while (byte := data.read(1)[0]) & 0x80:
        value |= (byte & 0x7f) << shift
        shift += 7
    return value | byte << shift


def thrift(data, kind=12):
    if kind in (5, 6):
        value = varint(data)
        return value >> 1 ^ -(value & 1)
    if kind == 8:
        return data.read(varint(data))
    if kind == 9:
        head = data.read(1)[0]
        return [thrift(data, head & 15) for _ in range(head >> 4 if head < 0xf0 else varint(data))]
    assert kind == 12, kind
    fields, number = {}, 0
    while head := data.read(1)[0]:
        number += head >> 4
        fields[number] = thrift(data, head & 15)
    return fields


def footer(path):
    data = path.read_bytes()
    assert data[:4] == data[-4:] == b"PAR1", path
    return thrift(io.BytesIO(data[-8 - struct.unpack("<I", data[-8:-4])[0]:]))


def rows(folder):
    return sum(footer(path)[3] for path in folder.rglob("*-*.parquet"))


def rows_by_host(folder):
    counts = Counter()
    for path in folder.rglob("*-*.parquet"):
        counts[path.parent.name.removeprefix("host=")] += footer(path)[3]
    return +counts


def statistics(path):
    """For each column: its nulls, least and greatest."""
    return {chunk[3][3][0].decode(): tuple(chunk[3][12].get(number) for number in (3, 6, 5))
            for chunk in footer(path)[4][0][1]}
