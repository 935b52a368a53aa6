"""What a run returns, and what it leaves out."""

from __future__ import annotations

from harness import Runner


def test_return_var_wins_over_result_and_leaves_all_variables_alone(run: Runner) -> None:
    outcome = run("result = 1; total = None", return_var="total", all_variables=True)
    assert (outcome.result_json, outcome.variables_json) == ("null", '{"result":1,"total":null}')


def test_a_missing_return_var_is_named(run: Runner) -> None:
    outcome = run("result = 1", return_var="total")
    assert (outcome.summary["ending"], outcome.summary["exit_code"]) == ("export_failed", 0)
    assert outcome.error["type"] == "NameError"
    assert "'total'" in outcome.error["message"]


def test_a_result_that_does_not_convert_is_located(run: Runner) -> None:
    outcome = run("result = {'a': [0, 1, 2, 1j]}")
    message = 'result["a"][3] is of type complex, which has no JSON form'
    assert outcome.summary["ending"] == "export_failed"
    assert outcome.error == {"type": "TypeError", "message": message, "traceback": f"TypeError: {message}\n"}


def test_an_exception_during_conversion_shows_the_codes_frame(run: Runner) -> None:
    error = run("class Lazy(dict):\n def items(self): return 1 / 0\nresult = [Lazy()]").error
    assert error["message"].startswith("result[0] is of type Lazy, and reading it raised ZeroDivisionError")
    assert "line 2, in items" in error["traceback"]
    assert "coilpen_runtime" not in error["traceback"]


def test_a_result_over_the_budget_is_a_limit(run: Runner) -> None:
    assert run("result = 'é' * 49", result_bytes=100).result == "é" * 49
    outcome = run("result = 'é' * 50", result_bytes=100)
    assert (outcome.summary["ending"], outcome.summary["limit"]) == ("export_failed", "result_size")


def test_depth_is_limited_by_a_stated_number(run: Runner) -> None:
    code = "result = []\nfor _ in range({}): result = [result]"
    assert run(code.format(999)).result_json == "[" * 1000 + "]" * 1000
    assert "more than 1000 levels" in run(code.format(1000)).error["message"]


def test_without_a_result_every_public_variable_but_a_module_is_returned_or_named(run: Runner) -> None:
    code = """
        import os
        def f(): pass
        class C: pass
        _private = 1
        lazy = (print("consumed") for _ in "a")
        partly = [math.nan, C()]
        total = given + 1
    """
    outcome = run(code, variables_json='{"given": 1}', preloaded_names=["math"], libraries=["re"])
    assert (outcome.result_json, outcome.variables_json, outcome.stdout) == ("", '{"given":1,"total":2}', "")
    assert outcome.skipped == {
        "f": "f is a function",
        "C": "C is a class",
        "lazy": "lazy is of type generator, which has no JSON form",
        "partly": "partly[1] is of type C, which has no JSON form",
    }
    assert outcome.summary["non_finite"] is False


def test_all_variables_come_with_the_result(run: Runner) -> None:
    outcome = run("big = 'x' * (2 << 20); result = float('inf')", all_variables=True)
    assert (outcome.result, outcome.summary["non_finite"]) == (None, True)
    assert outcome.variables == {"big": "x" * (2 << 20), "result": None}


def test_large_variables_give_way_to_small_ones(run: Runner) -> None:
    outcome = run("greedy = 'x' * (2**20 - 20); fits = 'y' * 600_000; next = fits; small = 'z' * 100")
    assert list(outcome.variables) == ["fits", "small"]
    assert list(outcome.skipped) == ["greedy", "next"]


def test_the_list_of_skipped_variables_is_bounded(run: Runner) -> None:
    outcome = run("globals().update({f'v{n}' + 'x' * 999: object() for n in range(300)})")
    assert len(outcome.summary["skipped"]) == 200
    assert max(len(text) for pair in outcome.summary["skipped"] for text in pair) <= 240


def test_a_dropped_index_is_reported_only_for_what_is_returned(run: Runner) -> None:
    code = "import pandas as pd\nyearly = pd.DataFrame({'a': [1, 2, 3]}).groupby([2020, 2021, 2021]).sum()\n"
    outcome = run(code, return_var="yearly")
    assert (outcome.result, outcome.summary["index_dropped"]) == ([{"a": 1}, {"a": 5}], True)
    assert run(code).summary["index_dropped"] is True
    assert "index_dropped" not in run(code + "yearly = [yearly, object()]; kept = yearly[0].reset_index()").summary


def test_an_analysis_with_pandas_returns_its_variables(run: Runner) -> None:
    code = """
        import numpy as np, pandas as pd
        df = pd.DataFrame(orders)
        df["tier"] = pd.cut(df["spend"], bins=[0, 10, float("inf")], labels=["low", "high"])
        df["day"] = pd.to_datetime(df["day"]).dt.date
        by_tier = df.groupby("tier", observed=True).agg({"spend": "sum"}).to_dict()
        checks = {"repeats": df.duplicated().sum(), "any": df["spend"].mean() > 0, "gaps": df.isnull().sum().to_dict()}
        growth = df.assign(growth=df["spend"].pct_change()).to_dict("records")
        huge = np.broadcast_to(0.5, (10**6, 10**6))
    """
    orders = '{"orders": [{"day": "2024-01-01", "spend": 5}, {"day": "2024-01-02", "spend": 20}]}'
    outcome = run(code, variables_json=orders)
    assert outcome.variables["by_tier"] == {"spend": {"low": 5, "high": 20}}
    assert outcome.variables["checks"] == {"repeats": 0, "any": True, "gaps": {"day": 0, "spend": 0, "tier": 0}}
    assert outcome.variables["growth"][0] == {"day": "2024-01-01", "spend": 5, "tier": "low", "growth": None}
    assert (list(outcome.skipped), outcome.summary["non_finite"]) == (["huge"], True)
