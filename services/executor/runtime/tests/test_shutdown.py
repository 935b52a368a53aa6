"""A run winds up as a script does, whatever state the code leaves behind."""

from __future__ import annotations

import gzip
import zipfile

import pytest
from harness import Runner


def test_threads_end_then_the_result_is_taken_then_handlers_run_then_globals_go(run: Runner) -> None:
    outcome = run("""
        import atexit, threading
        from concurrent.futures import ThreadPoolExecutor
        result = []
        class Last:
            def __del__(self): print("dropped", result)
        last = Last()
        def late():
            threading.main_thread().join()
            result.append("thread")
        ThreadPoolExecutor().submit(result.append, "pool")
        threading.Thread(target=late).start()
        atexit.register(result.append, "handler")
    """)
    assert outcome.result == ["pool", "thread"]
    assert (outcome.stdout, outcome.stderr) == ("dropped ['pool', 'thread', 'handler']\n", "")


@pytest.mark.parametrize("ending", ["result = 1", "1 / 0", "exit(2)"])
def test_files_left_open_are_written(run: Runner, ending: str) -> None:
    outcome = run(f"""
        import gzip, json, zipfile
        plain = open("plain", "w"); plain.write("kept")
        packed = gzip.open("packed", "wt"); packed.write("kept")
        beneath = open("zip", "wb"); archive = zipfile.ZipFile(beneath, "w"); archive.writestr("a", "kept")
        cycle = [open("cycle", "w")]; cycle.append(cycle); cycle[0].write("kept")
        json.elsewhere = open("elsewhere", "w"); json.elsewhere.write("kept")
        class Holder:
            file = gzip.open("held", "wt")
        Holder.file.write("kept")
        def work():
            local = open("local", "w"); local.write("kept")
            {ending}
        work()
    """)
    assert [(run.folder / name).read_text() for name in ("plain", "cycle", "elsewhere", "local")] == ["kept"] * 4
    assert [gzip.decompress((run.folder / name).read_bytes()) for name in ("packed", "held")] == [b"kept"] * 2
    with zipfile.ZipFile(run.folder / "zip") as archive:
        assert archive.read("a") == b"kept"
    assert outcome.stderr == ""


def test_a_daemon_thread_is_neither_awaited_nor_robbed_of_its_globals(run: Runner) -> None:
    outcome = run("""
        import threading, time
        shared = [0]
        log = open("log", "w"); log.write("kept")
        class Slow:
            def __del__(self): print("dropped")
        slow = Slow()
        def spin():
            while True:
                shared[0] += 1
                time.sleep(0)
        threading.Thread(target=spin, daemon=True).start()
        result = 1
    """)
    assert (outcome.result, outcome.stdout, outcome.stderr) == (1, "", "")
    assert (run.folder / "log").read_text() == "kept"


@pytest.mark.parametrize(("failure", "kind"), [("{}['missing']", "KeyError"), ("exit(3)", "SystemExit")])
@pytest.mark.parametrize(
    "stuck",
    [
        "Thread(target=jobs.get).start()",
        "Thread(target=lambda: jobs.get()).start()",
        "ThreadPoolExecutor().submit(jobs.get)",
        "worker = Thread(target=jobs.get); worker.start(); atexit.register(worker.join)",
        "worker = Thread(target=jobs.get); worker.start(); owner = Owner(); owner.stop = worker.join",
    ],
)
def test_a_failure_does_not_wait_for_threads(run: Runner, stuck: str, failure: str, kind: str) -> None:
    outcome = run(f"""
        import atexit, queue
        from concurrent.futures import ThreadPoolExecutor
        from threading import Thread
        class Owner:
            def __del__(self): self.stop()
        log = open("log", "w"); log.write("kept")
        atexit.register(print, "handler")
        jobs = queue.Queue()
        {stuck}
        {failure}
    """)
    assert (outcome.error["type"], outcome.stdout) == (kind, "handler\n")
    assert (run.folder / "log").read_text() == "kept"


def test_a_busy_exit_handler_is_left_to_end_after_a_failure(run: Runner) -> None:
    outcome = run("""
        import atexit, threading, time
        @atexit.register
        def save():
            end = time.monotonic() + 0.5
            while time.monotonic() < end: pass
            print("saved")
        threading.Thread(target=threading.Event().wait).start()
        1 / 0
    """)
    assert (outcome.error["type"], outcome.stdout) == ("ZeroDivisionError", "saved\n")


def test_a_clean_exit_waits_for_threads(run: Runner) -> None:
    assert run("import threading; result = []; threading.Timer(0.3, result.append, [1]).start(); exit()").result == [1]


def test_only_the_codes_own_exit_handlers_run(run: Runner) -> None:
    zygote = """
        import atexit, logging, weakref
        atexit.register(print, "zygote handler")
        weakref.finalize(logging, print, "zygote finalizer")
    """
    code = """
        import atexit, logging.handlers, sys, weakref
        logging.root.addHandler(logging.handlers.MemoryHandler(9, target=logging.StreamHandler(sys.stdout)))
        logging.warning("buffered")
        weakref.finalize(logging, print, "finalizer")
        atexit.register(lambda: 1 / 0)
        result = 1
    """
    outcome = run(code, zygote=zygote)
    assert (outcome.result, outcome.stdout) == (1, "finalizer\nbuffered\n")
    assert "ZeroDivisionError" in outcome.stderr
    assert "coilpen_runtime" not in outcome.stderr


def test_a_replaced_stdout_is_flushed(run: Runner) -> None:
    outcome = run("import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print('held'); result = 1")
    assert (outcome.result, outcome.stdout) == (1, "held\n")


@pytest.mark.parametrize(
    "damage",
    [
        "sys.stdout = sys.stderr = None",
        "sys.stdout.close(); del sys.stderr",
        "json.dumps = json.loads = json.JSONEncoder = json.encoder.encode_basestring = None",
        "builtins.len = builtins.isinstance = builtins.type = builtins.str = builtins.__import__ = None",
        "builtins.__dict__.clear()",
        "sys.path.clear(); sys.modules.clear()",
        "sys.setrecursionlimit(12)",
        "linecache.clearcache()",
    ],
)
def test_a_damaged_interpreter_still_reports(run: Runner, damage: str) -> None:
    start = f"import builtins, json, linecache, sys\n{damage}\n"
    assert run(start + "result = {'a': [[[[[[[[[[[[{1}]]]]]]]]]]]]}").result_json == '{"a":[[[[[[[[[[[[[1]]]]]]]]]]]]]}'
    error = run(start + "1 / 0").error
    assert (error["type"], error["message"]) == ("ZeroDivisionError", "division by zero")
    assert 'File "<code>", line 3, in <module>\n    1 / 0\n' in error["traceback"]
