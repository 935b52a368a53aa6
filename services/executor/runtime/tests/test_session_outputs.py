"""What a cell shows, and in what order."""

import json

import pytest


def test_preparing_leaves_nothing_behind(light_zygote, full_zygote, session):
    for zygote in (light_zygote, full_zygote):
        assert (zygote.left["threads"], zygote.left["descriptors"], zygote.left["files"]) == (0, [], [])
    assert not {"jedi", "matplotlib", "numpy", "pandas", "plotly", "zmq"} & set(light_zygote.left["modules"])
    cell = session("len(In), Out, _, _i, get_ipython().run_line_magic('who_ls', '')")
    assert (cell.result, cell.report["execution_count"]) == ("(2, {}, '', '', [])", 1)
    assert list(session.home.iterdir()) == []


def test_every_cell_is_counted(session):
    counts = [session(code).report["execution_count"] for code in ("1", "", "(", "exit()", "5")]
    assert counts == [1, 2, 3, 4, 5]
    assert session("In[5], Out[5]").result == "('5', 5)"


def test_python_c_and_children_write_in_order(session):
    cell = session("""
        import ctypes, os, subprocess
        print("a")
        os.write(1, b"b\\n")
        subprocess.run(["echo", "c"])
        display(1)
        ctypes.CDLL(None).printf(b"d");
    """)
    assert (cell.kinds, cell.stdout) == (["stdout", "display", "stdout"], "a\nb\nc\nd")


def test_the_streams_keep_their_order_for_a_bounded_number_of_switches(session):
    code = "import sys\nfor n in range({}): print(n); print(n, file=sys.stderr)"
    cell = session(code.format(1500))
    assert cell.syncs == 2000
    assert cell.stdout == cell.stderr == "".join(f"{n}\n" for n in range(1500))
    assert session(code.format(50)).kinds == ["stdout", "stderr"] * 50


def test_images_travel_as_bytes_and_json_as_strict_text(session):
    cell = session("""
        from IPython.display import JSON, Image
        display(Image(b"\\x89PNG\\r\\n\\x1a\\n\\xff", width=5), JSON({"gap": float("nan"), "odd": "\\ud800"}))
    """)
    image, tree = cell.displays
    assert (image["data"]["image/png"], image["metadata"]) == (b"\x89PNG\r\n\x1a\n\xff", {"image/png": {"width": 5}})
    assert json.loads(tree["data"]["application/json"]) == {"gap": None, "odd": "\ufffd"}


def test_an_update_names_its_display(session):
    cell = session("display(1, display_id='bar').update(2)")
    assert [(each["kind"], each["display_id"]) for each in cell.displays] == [("display", "bar"), ("update", "bar")]


def test_a_display_that_is_too_large_becomes_a_note(session):
    (shown,) = session("display({'text/html': 'x' * 2**25}, raw=True)").displays
    assert list(shown["data"]) == ["text/plain"]
    assert b"33,554,432 bytes" in shown["data"]["text/plain"]


def test_threads_display_whole_frames(session):
    cell = session("""
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda n: display({"text/plain": str(n % 10) * 300_000}, raw=True), range(20)))
    """)
    assert sorted(each["data"]["text/plain"] for each in cell.displays) == sorted(
        str(n % 10).encode() * 300_000 for n in range(20)
    )


def test_help_is_output_without_colours(session):
    (shown,) = session("len?").displays
    assert b"Return the number of items" in shown["data"]["text/plain"]
    assert b"\x1b" not in shown["data"]["text/plain"]
    assert "Return the number of items" in session("help(len)").stdout
    session("def twice(n):\n    return n * 2")
    assert b"return n * 2" in session("twice??").displays[0]["data"]["text/plain"]


def test_a_broken_representation_does_not_fail_the_cell(session):
    cell = session("class Odd:\n    def __repr__(self): return 'odd'\n    def _repr_html_(self): 1 / 0\nOdd()")
    assert cell.result == "odd"
    assert "ZeroDivisionError" in cell.stderr


def test_tables_and_plotly_figures_are_as_in_a_notebook(either_session):
    (table,) = either_session("import pandas as pd\npd.DataFrame([range(30)])").displays
    assert table["data"]["text/html"].count(b"<td>") == 21
    (chart,) = either_session("import plotly.graph_objects as go\ngo.Figure(go.Bar(y=[4, 5])).show()").displays
    assert list(chart["data"]) == ["application/vnd.plotly.v1+json"]
    assert json.loads(chart["data"]["application/vnd.plotly.v1+json"])["data"][0]["y"] == [4, 5]


def test_charts_draw_chinese_japanese_and_korean_in_any_style(either_session):
    either_session("import io, warnings, matplotlib.pyplot as plt, seaborn\nwarnings.filterwarnings('error', 'Glyph')")
    styles = ("", "seaborn.set_theme()", "plt.style.use('classic')", "plt.rcParams['font.family'] = 'SimHei'")
    for style in styles:
        cell = either_session(f"{style}\nplt.bar(['销售额', '臺灣', 'ひらがな', '매출'], [1, -2, 3, 4]);")
        assert (cell.report["ending"], cell.stderr) == ("completed", ""), style
        assert cell.displays[0]["data"]["image/png"].startswith(b"\x89PNG")
    saved = either_session(
        "plt.rcdefaults(); plt.title('销售额')\nfor kind in ('pdf', 'svg'): plt.savefig(f'a.{kind}')"
    )
    assert (saved.report["ending"], saved.stderr) == ("completed", "")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("a, (b, _c) = 'xyz', ({1: 2}, 3)", [("a", "str", [3]), ("b", "dict", [1])]),
        ("kept = 1", [("kept", "int", None)]),
        ("if not kept: kept = 2", []),
        ("kept: int", []),
        ("first = []; 1 / 0; kept = 1", [("first", "list", [0])]),
        ("def bind():\n    global far; far = ()\nbind()", [("bind", "function", None), ("far", "tuple", [0])]),
        ("grid = __import__('numpy').zeros((2, 3))", [("grid", "ndarray", [2, 3])]),
    ],
)
def test_a_report_has_the_variables_that_the_cell_bound(session, code, expected):
    session("kept = 1")
    assert [(each["name"], each["type"], each["shape"]) for each in session(code).report["variables"]] == expected


def test_describing_variables_runs_none_of_their_code(session):
    cell = session("""
        class _Loud(list):
            shape = property(print)
            __len__ = __getattribute__ = lambda *_: print("called")
        loud = _Loud([1, 2])
    """)
    assert (cell.stdout, cell.report["variables"]) == ("", [{"name": "loud", "type": "_Loud", "shape": [2]}])


def test_variables_past_two_hundred_are_counted(session):
    report = session("globals().update({f'v{n}': n for n in range(230)})").report
    assert (len(report["variables"]), report["more_variables"]) == (200, 30)
