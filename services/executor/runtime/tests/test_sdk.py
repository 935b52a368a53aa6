"""What the SDK makes of the values and arguments that it is given. The end-to-end tests cover the calls themselves."""

from __future__ import annotations

import datetime
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from genesis_sdk import ConfigurationError, Genesis, InvalidRequestError
from genesis_sdk.artifacts import Artifacts
from genesis_sdk.progress import Progress


class Recorder:
    """Stands where the transport would."""

    def send(self, method, path, parameters, body):
        self.sent = body.decode()
        return b"{}"

    def post(self, path, payload):
        self.sent = payload
        return {"recorded": True}


def written(method, *arguments, **options):
    recorder = Recorder()
    getattr(Artifacts(recorder), method)("a", *arguments, **options)
    return recorder.sent


def reported(method, *arguments, **options):
    recorder = Recorder()
    assert getattr(Progress(recorder), method)(*arguments, **options)
    return recorder.sent["step"], recorder.sent["message"], recorder.sent["data"]


FRAME = pd.DataFrame(
    {
        "at": pd.to_datetime(["2025-03-01 10:00", None]),
        "n": pd.array([2**53 + 1, None], dtype="Int64"),
        "x": [0.5, np.nan],
    }
)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (FRAME, [{"at": "2025-03-01T10:00:00", "n": 2**53 + 1, "x": 0.5}, {"at": None, "n": None, "x": None}]),
        (pd.DataFrame({"k": ["a", "a"], "v": [1, 2]}).groupby("k").sum(), [{"k": "a", "v": 3}]),
        ([pd.Series([1, 2]), pd.Series({"a": 1}), pd.Index(["i"])], [[1, 2], {"a": 1}, ["i"]]),
        ({np.int64(1): np.float32(0.1), datetime.date(2025, 1, 2): np.bool_(True)}, {"1": 0.1, "2025-01-02": True}),
        ([np.array([[1.5, np.inf]]), np.array(3), np.str_("s")], [[[1.5, None]], 3, "s"]),
        (np.array(["2025-01-02", "NaT"], dtype="datetime64[D]"), ["2025-01-02", None]),
        ([np.timedelta64(1500, "ms"), pd.Timedelta("1.5s"), datetime.timedelta(seconds=1.5)], [1.5] * 3),
        (
            [Decimal("0.10"), Decimal("NaN"), b"\xff", {1}, Path("p"), "\udc80"],
            ["0.10", None, "/w==", [1], "p", "\udc80"],
        ),
    ],
)
def test_the_values_of_data_work_become_strict_json(value, expected):
    assert json.loads(written("write_json", value), parse_constant=pytest.fail) == expected


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (FRAME, {}, "at,n,x|2025-03-01T10:00:00,9007199254740993,0.5|,,|"),
        (FRAME, {"columns": ["x", "index"], "index": True}, "x,index|0.5,0|,1|"),
        (pd.Series(["a", "a"], name="k").value_counts(), {}, "k,count|a,2|"),
        ([{"a": Decimal("1.10")}, {"b": [1]}], {}, "a,b|1.10,|,[1]|"),
        ([{"a": 1}], {"fieldnames": ["b", "a"]}, "b,a|,1|"),
        ({"a": np.arange(2), "b": ["x", "y"]}, {"delimiter": ";"}, "a;b|0;x|1;y|"),
        (np.eye(2, dtype=int), {"columns": ["p", "q"]}, "p,q|1,0|0,1|"),
        ([], {"columns": ["p"]}, "p|"),
    ],
)
def test_each_shape_of_table_becomes_csv(rows, options, expected):
    assert written("write_csv", rows, **options).replace("\r\n", "|") == expected


def test_what_would_lose_data_is_refused():
    for method, value, error in [
        ("write_json", {1: "a", "1": "b"}, ValueError),
        ("write_json", object(), TypeError),
        ("write_csv", {"a": [1], "b": [1, 2]}, InvalidRequestError),
        ("write_csv", "a,b", TypeError),
        ("write_bytes", 5, TypeError),
    ]:
        with pytest.raises(error):
            written(method, value)


def test_progress_takes_the_arguments_that_one_would_guess():
    assert reported("message", "Hi", level="info") == ("", "Hi", {"level": "info"})
    assert reported("update", "load", "Nearly", percent=np.int64(90)) == ("load", "Nearly", {"percent": 90})
    assert reported("update", "load", 3, total=9) == ("load", "", {"current": 3, "total": 9})
    assert reported("update", 50, message="Half") == ("", "Half", {"percent": 50})
    assert reported("complete", "load", {"rows": 2}) == ("load", "", {"rows": 2})
    assert reported("fail", KeyError("k")) == reported("fail", error=KeyError("k")) == ("", "KeyError: 'k'", None)
    assert reported("artifact", Path("a.csv"), data={"rows": 2}) == ("", "", {"path": "a.csv", "rows": 2})


def test_a_long_report_is_cut_with_a_warning_and_not_within_a_secret(monkeypatch):
    monkeypatch.setitem(os.environ, "SECRET_A", "opensesame")
    with pytest.warns(RuntimeWarning) as caught:
        assert reported("message", "x" * 3995 + "opensesame", big="y" * 40_000) == ("", "x" * 3995, None)
    assert len(caught) == 2


def test_a_missing_setting_is_named(monkeypatch):
    for name in ("GENESIS_API_BASE_URL", "GENESIS_API_TOKEN", "GENESIS_RUNTIME_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    for given, complaint in [
        ({}, "GENESIS_API_BASE_URL"),
        ({"base_url": "http://gateway.invalid"}, "GENESIS_API_TOKEN"),
        ({"base_url": "gateway.invalid:1", "token": "t"}, "must begin with http"),
    ]:
        with pytest.raises(ConfigurationError, match=complaint):
            Genesis.from_environment(**given)


def test_importing_it_loads_nothing_slow():
    code = "import sys, genesis_sdk; print({'ssl', 'http.client', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-S", "-c", code], cwd=Path(__file__).parent.parent) == b"set()\n"
