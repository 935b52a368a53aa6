"""A checkpoint takes the place of a session whose cell has failed."""

import pytest


@pytest.mark.parametrize("failure", ["1 / 0", "import ctypes; ctypes.string_at(0)", "import os; os._exit(1)"])
def test_a_failure_is_undone_and_counted(session, failure):
    session("rows = [1]")
    for _ in range(2):
        assert session(f"rows.clear(); extra = 1; {failure}", rollback=True).report.get("ending") != "completed"
    cell = session("display(rows); 'extra' in globals(), len(In)")
    assert (cell.displays[0]["data"]["text/plain"], cell.result) == (b"[1]", "(False, 5)")
    assert cell.report["execution_count"] == 4


def test_an_interrupt_spares_the_checkpoint_and_works_after_it_resumes(session):
    session("import time; rows = [1]")
    for _ in range(2):
        cell = session("rows.clear(); print('now'); time.sleep(600)", rollback=True, interrupt_on="now")
        assert cell.error["type"] == "KeyboardInterrupt"
    assert session("rows").result == "[1]"


def test_successes_are_kept_and_leave_no_process_or_descriptor(session):
    count = "len(os.listdir('/proc/self/fd'))"
    before = session(f"import os; rows = []\n{count}").result
    for _ in range(20):
        session("rows.append(0)", rollback=True)
    assert (session("len(rows)").result, session(count).result) == ("20", before)
    assert int(session("len(open(f'/proc/self/task/{os.getpid()}/children').read().split())").result) <= 1


def test_random_generators_are_as_before_the_cell(session):
    session("import random, numpy")
    draw = "print(random.random(), numpy.random.rand())"
    session(draw)
    assert session(f"{draw}; 1 / 0", rollback=True).stdout == session(draw).stdout


def test_a_file_is_read_on_from_where_it_was(session):
    (session.home / "long.txt").write_text("x" * 100_000)
    session("file = open('long.txt'); file.read(10)")
    session("file.read(); 1 / 0", rollback=True)
    assert session("len(file.read())").result == "99990"


@pytest.mark.parametrize(("mode", "prefix"), [("w", ""), ("a", ""), ("wb", "b"), ("w+b", "b")])
def test_what_was_buffered_is_written_once(session, mode, prefix):
    session(f"file = open('log.txt', {mode!r}); file.write({prefix}'header,')")
    session(f"file.write({prefix}'row'); file.flush(); 1 / 0", rollback=True)
    session("file.close()")
    assert (session.home / "log.txt").read_text() == "header,row"


def test_the_event_loop_its_sockets_and_its_threads_work_afterwards(session):
    session("""
        import asyncio, socket
        near, far = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=near)
        await asyncio.to_thread(int)
    """)
    session("writer.close(); await writer.wait_closed(); 1 / 0", rollback=True)
    assert session("await asyncio.to_thread(far.send, b'hi\\n')\nawait reader.readline()").result == r"b'hi\n'"


def test_scripts_work_afterwards(session):
    session("%%bash\ntrue")
    session("1 / 0", rollback=True)
    assert session("%%bash\necho still").stdout == "still\n"


def test_with_no_descriptor_to_spare_the_cell_is_refused(session):
    session("files = []\nwhile True: files.append(open('/dev/null'))")
    assert session("ran = True", rollback=True).report == {
        "frame": "unforkable",
        "modules": [],
        "error": "the session has too many open files",
    }
    assert session("'ran' in globals()").result == "False"
