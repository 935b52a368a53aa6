"""The JSON form of each sort of value."""

from __future__ import annotations

import array
import collections
import dataclasses
import datetime as dt
import enum
import json
import random
import types
import uuid
from decimal import Decimal
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

from coilpen_runtime.standins import ConversionError
from coilpen_runtime.values import OverBudgetError, Writer

NAN = float("nan")


class Pair(NamedTuple):
    x: int
    y: int


@dataclasses.dataclass
class Box:
    item: object


class Colour(enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    HIGH = 3


def converted(value: object) -> tuple[str, bool]:
    writer = Writer(1 << 24)
    return writer.convert(value).decode(), writer.non_finite


def tides() -> Any:
    return pd.DataFrame({"port": ["Wick", "Oban", "Oban", "Wick"], "cm": [70, 380, 120, 240]})


def numbered(cases: list[Any]) -> list[str]:
    return [f"{n}-{type(value).__name__}" for n, (value, _) in enumerate(cases)]


EXACT = [
    ([None, True, -0.0, 1e300, 2**64, 'é"\n', (), {}], '[null,true,-0.0,1e+300,18446744073709551616,"é\\"\\n",[],{}]'),
    ({"\ud800": ["a\udfff"] * 16}, '{"\ufffd":[' + ",".join(['"a\ufffd"'] * 16) + "]}"),
    ([{"b", "c", "a"}, frozenset(), range(2), collections.deque([1])], '[["a","b","c"],[],[0,1],[1]]'),
    ([{"a": 1}.keys(), {"a": 1}.values(), {"a": 1}.items(), array.array("i", [2])], '[["a"],[1],[["a",1]],[2]]'),
    ([Pair(1, 2), Box(Box(1)), Colour.RED, Level.HIGH], '[{"x":1,"y":2},{"item":{"item":1}},"red",3]'),
    ([collections.Counter("aa"), types.MappingProxyType({"a": 1})], '[{"a":2},{"a":1}]'),
    ([b"\xff\x00", bytearray(b"a"), memoryview(b"abcd")[::2]], '["/wA=","YQ==","YWM="]'),
    ([Decimal("19.90"), PurePosixPath("/a/b"), collections.UserString("s")], '["19.90","/a/b","s"]'),
    (uuid.UUID(int=1), '"00000000-0000-0000-0000-000000000001"'),
    ([dt.date(2024, 1, 2), dt.time(3, 4)], '["2024-01-02","03:04:00"]'),
    (dt.datetime(2024, 1, 2, tzinfo=dt.timezone.utc), '"2024-01-02T00:00:00+00:00"'),
    ([dt.timedelta(0), dt.timedelta(1), dt.timedelta(1, 3723.5)], '["PT0S","P1D","P1DT1H2M3.5S"]'),
    (dt.timedelta(microseconds=-1), '"-PT0.000001S"'),
    ({2: 0, 1.5: 0, True: 0, None: 0, float("inf"): 0}, '{"2":0,"1.5":0,"true":0,"null":0,"Infinity":0}'),
    ({("a", 1): 0, Colour.RED: 0, np.int8(1): 0}, '{"[\\"a\\",1]":0,"red":0,"1":0}'),
    ({pd.Timestamp("2024-01-02"): 0}, '{"2024-01-02T00:00:00":0}'),
    ([np.uint64(2**64 - 1), np.bool_(1), np.str_("a"), np.bytes_(b"a")], '[18446744073709551615,true,"a","YQ=="]'),
    ([np.float32(0.1), np.float16(0.1), np.float64(0.1), np.longdouble(0.5)], "[0.1,0.1,0.1,0.5]"),
    (np.array([[0.1, 0.2]], dtype="float32"), "[[0.1,0.2]]"),
    ([np.array(3), np.zeros((2, 0)), np.zeros((0, 10**9)), np.array([{1}, None])], "[3,[[],[]],[],[[1],null]]"),
    (np.eye(2, dtype=int).view(np.matrix), "[[1,0],[0,1]]"),
    (np.array([(1, 0.1)], dtype=[("n", "i4"), ("x", "f4")]), '[{"n":1,"x":0.1}]'),
    (np.array(["2024-01-02"], dtype="datetime64[ns]"), '["2024-01-02T00:00:00"]'),
    ([np.datetime64("2024-01-02"), np.datetime64("2024-01-02T03")], '["2024-01-02","2024-01-02T03:00:00"]'),
    (np.datetime64("2024-01-02T00:00:00.5"), '"2024-01-02T00:00:00.500000"'),
    ([np.timedelta64(90, "m"), np.timedelta64(-3, "M"), pd.Timedelta(1)], '["PT1H30M","-P3M","PT0.000000001S"]'),
    ([np.dtype("int8"), pd.Int64Dtype(), pd.CategoricalDtype()], '["int8","Int64","category"]'),
    (pd.Timestamp("2024-01-02 00:00:00.000000001+01:00"), '"2024-01-02T00:00:00.000000001+01:00"'),
    ([pd.Period("2024Q1"), pd.Interval(0, 5), pd.Categorical(["a"]), pd.Index([1])], '["2024Q1","(0, 5]",["a"],[1]]'),
    (pd.MultiIndex.from_tuples([("a", 1)]), '[["a",1]]'),
    (tides().query("cm > 300"), '[{"port":"Oban","cm":380}]'),
    (tides().groupby("port").sum(), '[{"port":"Oban","cm":500},{"port":"Wick","cm":310}]'),
    (tides().groupby("port")["cm"].sum(), '{"Oban":500,"Wick":310}'),
    (tides().groupby(["port", "cm"]).size().head(1), '{"[\\"Oban\\",120]":1}'),
    (tides().groupby("port").agg(["min", "max"]).head(1), '[{"port":"Oban","cm.min":120,"cm.max":380}]'),
    (tides().groupby("port").agg(["min"]).reset_index().head(1), '[{"port":"Oban","cm.min":120}]'),
    (tides().set_index("port", drop=False).head(1), '[{"index.port":"Wick","port":"Wick","cm":70}]'),
    (tides().describe().head(1), '[{"index":"count","cm":4.0}]'),
    (pd.DataFrame([[1]], index=pd.MultiIndex.from_tuples([(2, 3)])), '[{"level_0":2,"level_1":3,"0":1}]'),
    (pd.DataFrame({"n": [2**53 + 1], "x": np.float32(0.1)}), '[{"n":9007199254740993,"x":0.1}]'),
    (pd.DataFrame({"at": pd.to_datetime(["2024-01-02"], utc=True)}), '[{"at":"2024-01-02T00:00:00+00:00"}]'),
    ([pd.DataFrame(), pd.DataFrame(index=[0]), pd.Series([], dtype=float)], "[[],[{}],{}]"),
]

WITH_NULLS = [
    ([NAN, float("-inf"), Decimal("sNaN"), np.float32("inf")], "[null,null,null,null]"),
    ([0.5] * 20 + [NAN], "[" + "0.5," * 20 + "null]"),
    (
        [pd.NaT, pd.NA, np.datetime64("NaT", "s"), np.timedelta64("NaT", "s"), np.ma.masked],
        "[null,null,null,null,null]",
    ),
    (np.ma.array([[1, 2]], mask=[[False, True]]), "[[1,null]]"),
    (np.ma.array([(1, 2)], mask=[(False, True)], dtype=[("a", int), ("b", int)]), '[{"a":1,"b":null}]'),
    (pd.Series([2**53 + 1, None], dtype="Int64"), '{"0":9007199254740993,"1":null}'),
    (pd.Series([0.1, None], dtype="Float32"), '{"0":0.1,"1":null}'),
    (pd.DataFrame({"at": pd.to_datetime([None]), "kind": pd.Categorical([None])}), '[{"at":null,"kind":null}]'),
]

REFUSED = [
    ({"a": {7: Box(iter(""))}}, 'v["a"][7]["item"] is of type str_'),
    ([0] * 2000 + [object()], "v[2000] is of type object"),
    (Box, "v is of type type"),
    (np.array([1j]), "v[0] is of type numpy.complex128"),
    (pd.DataFrame({"a": [1, len]}), 'v[1]["a"] is of type builtin_function_or_method'),
    ({1j: 0}, "v has a key that is of type complex"),
    ([{1: 0, "1": 0}] * 20, 'v[0] has two keys that both become "1"'),
    (dict.fromkeys("\ud800\ud801"), 'v has two keys that both become "\ufffd"'),
    (pd.Series([1, 2], index=["a", "a"]), 'v has two keys that both become "a"'),
    (pd.DataFrame([[1, 2]], columns=["a", "a"]), 'v is a DataFrame with two columns that both become "a"'),
]


@pytest.mark.parametrize(("value", "expected"), EXACT, ids=numbered(EXACT))
def test_a_value_converts(value: object, expected: str) -> None:
    assert converted(value) == (expected, False)


@pytest.mark.parametrize(("value", "expected"), WITH_NULLS, ids=numbered(WITH_NULLS))
def test_a_missing_number_becomes_null_and_is_flagged(value: object, expected: str) -> None:
    assert converted(value) == (expected, True)


@pytest.mark.parametrize(("value", "start"), REFUSED, ids=numbered(REFUSED))
def test_anything_else_is_refused_with_its_path(value: object, start: str) -> None:
    with pytest.raises(ConversionError) as refusal:
        converted(value)
    assert refusal.value.explain("v").startswith(start)


@pytest.mark.parametrize(
    ("index", "flagged"),
    [
        (pd.RangeIndex(3), False),
        (pd.Index([0, 1, 2], dtype="uint8"), False),
        (pd.Index([0, 1, 2], dtype="Int64"), False),
        (pd.Index([], dtype="int64"), False),
        (pd.Index([2020, 2021], name="year"), False),
        (pd.Index(["a", "b"]), False),
        (pd.Index([2020, 2021]), True),
        (pd.RangeIndex(1, 4), True),
        (pd.RangeIndex(0, 6, 2), True),
        (pd.Index([0, 2, 1, 3]), True),
        (pd.Index([0, 0, 2]), True),
        (pd.Index([0, None, 2], dtype="Int64"), True),
        (pd.Index([None], dtype="Int64"), True),
    ],
)
def test_a_dropped_index_is_flagged_unless_it_counts_from_zero(index: Any, flagged: bool) -> None:
    writer = Writer(1 << 10)
    writer.convert({"nested": [pd.DataFrame({"a": 1}, index=index)]})
    assert writer.index_dropped is flagged


def test_a_cycle_is_refused_and_a_repeat_is_not() -> None:
    inner: list[object] = []
    assert converted([inner, inner])[0] == "[[],[]]"
    inner.append({"back": inner})
    with pytest.raises(ConversionError) as refusal:
        converted(inner)
    assert refusal.value.explain("v") == 'v[0]["back"] is a circular reference to the list that contains it'


def test_integers_of_any_length_are_exact() -> None:
    rng = random.Random(1)
    for bits in (1999, 2001, 4097, 15_000, 70_001):
        number = rng.getrandbits(bits)
        assert (
            converted([number, -number] * 8)[0] == "[" + ",".join([f"{Decimal(number)},-{Decimal(number)}"] * 8) + "]"
        )


def test_data_longer_than_a_batch_keeps_every_row() -> None:
    numbers = np.arange(6000)
    assert json.loads(converted(numbers.reshape(2, -1))[0]) == numbers.reshape(2, -1).tolist()
    frame = pd.DataFrame({"n": numbers, "text": numbers.astype(str)})
    assert json.loads(converted(frame)[0]) == frame.to_dict("records")
    assert json.loads(converted(frame.set_index("text")["n"])[0]) == {str(n): n for n in range(6000)}


def random_value(rng: random.Random, depth: int) -> object:
    if depth == 0 or rng.random() < 0.2:
        text = "".join(rng.choices('a"\\\n\0é\u2028😀', k=rng.randrange(4)))
        return rng.choice([None, True, rng.getrandbits(70), rng.uniform(-1, 1) * 10.0 ** rng.randint(-30, 30), text])
    if rng.random() < 0.2:
        return [{"a": random_value(rng, 0), "é": random_value(rng, 0)} for _ in range(20)]
    items = [random_value(rng, depth - 1) for _ in range(rng.choice([0, 1, 3, 20]))]
    return items if rng.random() < 0.5 else {f"k{n}": item for n, item in enumerate(items)}


def test_plain_data_matches_the_json_module_and_fits_a_budget_of_exactly_its_size() -> None:
    rng = random.Random(2)
    for _ in range(200):
        value = random_value(rng, 3)
        expected = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
        assert Writer(len(expected)).convert(value) == expected
        with pytest.raises(OverBudgetError):
            Writer(len(expected) - 1).convert(value)


def test_a_huge_value_is_turned_down_without_being_written() -> None:
    endless = np.broadcast_to(0.5, 10**7)
    frame = pd.DataFrame(endless[:, None], copy=False)
    for value in (endless, frame, frame[0], range(10**30), 1 << 10**7, ["x" * 10**5] * 1000, bytes(2 << 20)):
        writer = Writer(1 << 20)
        with pytest.raises(OverBudgetError):
            writer.convert(value)
        assert writer.written < 100


def test_an_estimate_gives_up_early_only_on_what_would_not_fit() -> None:
    value = np.broadcast_to(1 / 3, 10**6)
    writer = Writer(10**7, may_estimate=True)
    with pytest.raises(OverBudgetError):
        writer.convert(value)
    assert writer.written < 10**6
    size = len(converted(value[:50_000])[0])
    assert len(Writer(size, may_estimate=True).convert(value[:50_000])) == size
