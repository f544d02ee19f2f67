import errno
import itertools
import os
import signal
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from toys import ToyResult, load, start, toy_result, two_steps

from wasabi import InputError
from wasabi.results.journal import Journal

JOURNAL = ".wasabi-unfinished/journal"


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def complete(out, run=(), **options):
    with start(out=out, jobs=1, **dict(run)) as started:
        return two_steps(started, **options)


def interrupt(out, run=(), error=KeyboardInterrupt):
    with pytest.raises(error):
        complete(out, run, fail_at=15, error=error, seconds=100)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def expected(tmp_path):
    complete(tmp_path / "straight")
    return contents(tmp_path / "straight")


def test_a_resumed_run_skips_finished_tasks_and_saves_the_same_bytes(out, expected, tmp_path):
    interrupt(out)
    with pytest.raises(InputError, match="not finished"):
        load(out)
    resumed = complete(out, log=tmp_path / "log")
    assert len((tmp_path / "log").read_text().split()) < 40
    assert repr(resumed.extra) == repr(complete(None).extra)
    assert contents(out) == expected


def test_a_journal_cut_or_garbled_anywhere_keeps_only_whole_records(tmp_path):
    path = tmp_path / "journal"
    records = [([0, 1], b"first\n"), ([2], b"second")]
    journal = Journal(path)
    for record in records:
        journal.append("step", *record)
    journal.close()
    whole = path.read_bytes()
    for cut, tail in itertools.product(range(len(whole)), [b"", b"\xff" * 99, bytes(99)]):
        path.write_bytes(whole[:cut] + tail)
        journal = Journal(path)
        journal.append("step", [9], b"after")
        journal.close()
        journal = Journal(path)
        *kept, last = journal.replay("step")
        journal.close()
        assert kept == records[: cut > whole.index(b"first\n") + 5]
        assert last == ([9], b"after")


def test_a_folder_is_locked_until_its_run_is_killed(out, launch, wait_for, expected):
    process = launch(run={"out": str(out), "jobs": 1}, seconds=100, pause=0.5)
    wait_for(lambda: (out / JOURNAL).exists() and (out / JOURNAL).stat().st_size)
    with pytest.raises(InputError, match="Another run is using"):
        complete(out, {"overwrite": True})
    process.kill()
    process.wait()
    complete(out)
    assert contents(out) == expected


@pytest.mark.parametrize("limit", [50, 700, 3000])
def test_resuming_after_the_disk_filled(limit, out, expected):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        with pytest.raises(OSError, match="out"):
            complete(out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    complete(out)
    assert contents(out) == expected


def test_a_full_disk_at_the_final_save_keeps_the_progress(out, expected, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(pd.DataFrame, "to_csv", full)
        complete(out)
    complete(out, log=tmp_path / "log")
    assert not (tmp_path / "log").exists()
    assert contents(out) == expected


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_point_of_a_save_leaves_the_old_result_or_the_new(tmp_path):
    def killed_at(moment, out):
        if pid := os.fork():
            return os.waitpid(pid, 0)[1] != 0
        calls = itertools.count()

        def fatal(operation):
            return lambda *a, **k: os._exit(1) if next(calls) == moment else operation(*a, **k)

        try:
            for name in ("rename", "replace", "unlink"):
                setattr(Path, name, fatal(getattr(Path, name)))
            complete(out, {"overwrite": True}, tasks=2)
        finally:
            os._exit(0)

    complete(tmp_path / "straight", tasks=2)
    survivors = set()
    for moment in itertools.count():
        out = tmp_path / str(moment)
        toy_result(extra="old", rates=pd.DataFrame({"d0": [1]})).save(out)
        if not killed_at(moment, out):
            break
        survivors.add(load(out).extra == "old")
        complete(out, {"overwrite": True}, tasks=2)
        assert contents(out) == contents(tmp_path / "straight")
    assert survivors == {True, False}


OTHERS = [
    ({"inputs": {"data": "xyz"}}, r"other data \(data\)"),
    ({"settings": {"size": 2}}, "size 1, not 2"),
    ({"seed": 1}, "seed 0, not 1"),
]


@pytest.mark.parametrize("earlier", [complete, interrupt])
@pytest.mark.parametrize(("other", "message"), OTHERS)
def test_other_data_or_settings_need_overwrite(earlier, other, message, out, tmp_path):
    earlier(out)
    before = contents(out)
    with pytest.raises(InputError, match=f"{message}.*--overwrite"):
        complete(out, other)
    assert contents(out) == before
    complete(out, other | {"overwrite": True}, log=tmp_path / "log")
    assert len((tmp_path / "log").read_text().split()) == 40
    assert other.items() <= load(out).provenance.items()


def test_an_interrupted_overwrite_keeps_the_old_result_and_resumes(out, tmp_path):
    complete(out)
    interrupt(out, {"seed": 1, "overwrite": True})
    assert load(out).provenance["seed"] == 0
    complete(out, {"seed": 1, "overwrite": True}, log=tmp_path / "log")
    assert len((tmp_path / "log").read_text().split()) < 40
    assert load(out).provenance["seed"] == 1


def test_a_finished_folder_is_left_as_it_is(out):
    settings = {"settings": {"limit": float("nan"), "genes": ("A", "B")}}
    first = complete(out, settings)
    (out / "report.html").write_text("report")
    before = contents(out)
    with start(out=out, **settings) as run:
        assert repr(run.saved(ToyResult).extra) == repr(first.extra)
    assert repr(complete(out, settings).extra) == repr(first.extra)
    assert contents(out) == before


def test_a_table_that_the_user_edited_is_not_replaced_unasked(out):
    complete(out)
    (out / "edges.csv").write_text("my remarks")
    with pytest.raises(InputError, match=r"edges\.csv has changed"):
        complete(out)
    assert (out / "edges.csv").read_text() == "my remarks"


def test_other_files_survive_an_overwrite_and_a_stale_report_does_not(out):
    out.mkdir()
    (out / "cells.csv").write_text("mine")
    complete(out)
    (out / "report.html").write_text("of the old result")
    complete(out, {"seed": 1, "overwrite": True})
    assert (out / "cells.csv").read_text() == "mine"
    assert not (out / "report.html").exists()


@pytest.mark.parametrize("name", ["edges.csv", "rates.csv", "manifest.json", "report.html"])
@pytest.mark.parametrize("overwrite", [False, True])
def test_a_file_in_the_way_is_refused_before_any_work(name, overwrite, out):
    out.mkdir()
    (out / name).write_text("{}")
    with pytest.raises(InputError, match=name), start(out=out, overwrite=overwrite):
        pytest.fail("the run began")
    with suppress(FileNotFoundError):
        (out / ".wasabi.lock").unlink()
    assert contents(out) == {name: b"{}"}


def test_bad_input_leaves_no_folder(out):
    interrupt(out / "deeper", error=InputError)
    assert not out.exists()


def test_bad_input_does_not_cost_an_earlier_attempt_its_progress(out):
    interrupt(out)
    interrupt(out, error=InputError)
    assert (out / JOURNAL).stat().st_size


@pytest.mark.parametrize("below", ["", "run"])
def test_a_file_is_no_folder(below, out):
    out.write_text("mine")
    with pytest.raises(InputError, match="is a file"):
        complete(out / below)
    assert out.read_text() == "mine"


@pytest.mark.parametrize("disguise", [None, ImportError])
def test_a_task_that_swallows_ctrl_c_is_stopped_and_not_saved(disguise, out):
    def stubborn(shared, task):
        with suppress(BaseException):
            signal.raise_signal(signal.SIGINT)
        if disguise:
            raise disguise

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), start(out=out) as run:
            run.map(stubborn, None, [0], label="x", seconds=0)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert not out.exists()
    assert complete(out).extra
