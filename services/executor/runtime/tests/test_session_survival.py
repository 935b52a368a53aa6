"""A session lives on, with its variables, after whatever a cell raises or is interrupted in."""

import os
import signal
import threading

import pytest


def assert_alive(session):
    cell = session("import sys\nprint('out'); print('err', file=sys.stderr)\nkept")
    assert (cell.stdout, cell.stderr, cell.result) == ("out\n", "err\n", "5")


@pytest.fixture(autouse=True)
def keep_a_variable(session):
    session("import asyncio, io, os, signal, sys, time\nkept = 5")


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("exit()", "SystemExit"),
        ("quit(3)", "SystemExit"),
        ("sys.exit(0)", "SystemExit"),
        ("await asyncio.sleep(0); exit(1)", "SystemExit"),
        ("input()", "EOFError"),
        ("import getpass; getpass.getpass()", "EOFError"),
        ("breakpoint()", "EOFError"),
        ("def down(): down()\ndown()", "RecursionError"),
        ("sys.setrecursionlimit(50)\ndef down(): down()\ndown()", "RecursionError"),
        ("x = (", "SyntaxError"),
        ("return 1", "SyntaxError"),
        ("if 1:\nx", "IndentationError"),
        ("del sys.stdout; sys.stdout", "AttributeError"),
        ("%nothing", "UsageError"),
        ("raise GeneratorExit", "GeneratorExit"),
        ("raise StopIteration", "StopIteration"),
        ("raise asyncio.CancelledError", "CancelledError"),
        ("class Odd(Exception):\n    __str__ = None\nraise Odd", "Odd"),
        ("files = []\nwhile True: files.append(open(os.devnull))", "OSError"),
    ],
)
def test_it_outlives_an_exception(session, code, kind):
    cell = session(code)
    assert (cell.error["type"], cell.stderr) == (kind, "")
    assert_alive(session)


@pytest.mark.parametrize(
    "code",
    [
        "sys.stdout.close()",
        "sys.stdout = sys.stderr = None",
        "sys.stdout = io.StringIO(); sys.stdout.close()",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach())",
        "os.closerange(0, 128)",
        "import socket; socket.setdefaulttimeout(0.001)",
        "signal.signal(signal.SIGINT, signal.SIG_DFL)",
    ],
)
def test_it_outlives_changes_to_its_streams_and_signals(session, code):
    assert session(code).report["ending"] == "completed"
    session.interrupt()
    assert_alive(session)


def test_it_outlives_running_out_of_memory_more_than_once(session):
    session("import resource\nresource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))")
    for size in (10**6, 100, 10**4):
        cell = session(f"hoard = None\nwhile True: hoard = (hoard, bytes({size}))")
        assert (cell.error["type"], cell.report["limit"]) == ("MemoryError", "memory")
        assert session("del hoard").report["ending"] == "completed"
    assert_alive(session)


def test_a_traceback_shows_the_cells_and_nothing_of_the_shell(session):
    session("def load():\n    open('absent')")
    cell = session("try:\n    load()\nexcept OSError as error:\n    raise ValueError('\\x1b[31mred') from error")
    text = cell.error["traceback"]
    assert [line.strip() for line in text.splitlines() if "File " in line] == [
        'File "<cell 3>", line 2, in <module>',
        'File "<cell 2>", line 2, in load',
        'File "<cell 3>", line 4, in <module>',
    ]
    assert "open('absent')" in text
    assert (cell.error["message"], cell.report["errno"]) == ("red", 2)


@pytest.mark.parametrize(
    "code",
    [
        "print('now')\nwhile True: pass",
        "print('now'); time.sleep(600)",
        "while True: print('now'); display(1); print(file=sys.stderr)",
        "!echo now; exec sleep 600",
        "print('now')\nlines = !sleep 600",
        "%%bash\ntrap '' INT; echo now; exec sleep 600",
        "print('now'); await asyncio.sleep(600)",
        "print('now')\nwhile True: await asyncio.sleep(0)",
        "async def spin():\n    print('now')\n    while True: pass\nawait asyncio.create_task(spin())",
        "async def block():\n    !echo now; exec sleep 600\nawait asyncio.create_task(block())",
        "print('now'); asyncio.run(asyncio.sleep(600))",
        "class Slow:\n    def __repr__(self): print('now'); time.sleep(600)\nSlow()",
    ],
)
def test_an_interrupt_ends_the_cell_and_keeps_the_variables(session, code):
    assert session(code, interrupt_on="now").error["type"] == "KeyboardInterrupt"
    assert session("await asyncio.sleep(0.01)").outputs == []
    assert_alive(session)


def test_an_interrupt_in_the_midst_of_a_frame_waits_for_its_end(session):
    session.before_taking_a_frame = session.interrupt
    cell = session("display({'text/plain': 'x' * 2**23}, raw=True); time.sleep(600)")
    assert (len(cell.displays[0]["data"]["text/plain"]), cell.error["type"]) == (2**23, "KeyboardInterrupt")
    del session.before_taking_a_frame
    assert_alive(session)


def test_an_alarm_in_the_midst_of_a_frame_breaks_nothing(session):
    pid = int(session("def ring(*_): raise TimeoutError\nsignal.signal(signal.SIGALRM, ring)\nos.getpid()").result)
    session.before_taking_a_frame = lambda: os.kill(pid, signal.SIGALRM)
    cell = session("display({'text/plain': 'x' * 2**23}, raw=True); time.sleep(600)")
    assert (len(cell.displays[0]["data"]["text/plain"]), cell.error["type"]) == (2**23, "TimeoutError")
    del session.before_taking_a_frame
    assert_alive(session)


def test_a_storm_of_interrupts_never_breaks_the_protocol(session):
    done = threading.Event()

    def storm():
        while not done.wait(0.0005):
            session.interrupt()

    thread = threading.Thread(target=storm)
    thread.start()
    try:
        codes = ("print(1); display(2); 3", "await asyncio.sleep(0)", "1 / 0") * 100
        reports = [session(code).report for code in codes]
    finally:
        done.set()
        thread.join()
    assert [report["execution_count"] for report in reports] == list(range(2, 302))
    assert {report["error"]["type"] for report in reports if "error" in report} <= {
        "KeyboardInterrupt",
        "ZeroDivisionError",
    }
    assert_alive(session)
