import sys

import pytest

from wasabi.parallel.progress import Progress


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr("wasabi.parallel.progress.time", clock := Clock())
    return clock


def work(clock, show, seconds, replayed=0):
    """A job of 100 estimated seconds that really takes `seconds`."""
    progress = Progress(show)
    progress.expected = 100
    progress.begin("calibrating", 100)
    progress.skip(replayed)
    for _ in range(100 - replayed):
        clock.now += seconds / 100
        progress.advance(1)
    progress.close(finished=True)


def test_a_log_gets_few_plain_lines_with_the_time_left(clock, capsys):
    work(clock, True, seconds=50)
    output, errors = capsys.readouterr()
    lines = errors.splitlines()
    assert not output and "\r" not in errors and len(lines) == 11
    assert lines[2] == "calibrating: 21%, 00:10 elapsed, 00:40 left"
    assert lines[-1] == "done: 100%, 00:50 elapsed"


def test_replayed_work_does_not_flatter_the_time_left(clock, capsys):
    work(clock, True, seconds=100, replayed=80)
    assert capsys.readouterr().err.splitlines()[:2] == [
        "Resuming from the saved progress.",
        "calibrating: 81%, 00:01 elapsed, 00:19 left",
    ]


@pytest.mark.parametrize(
    ("show", "seconds", "shown"), [(None, 3, 0), (None, 60, 1), (False, 60, 0)]
)
def test_only_long_jobs_speak_unasked(show, seconds, shown, clock, capsys):
    work(clock, show, seconds)
    assert bool(capsys.readouterr().err) == shown


def test_a_terminal_gets_a_bar(clock, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    work(clock, True, seconds=100)
    errors = capsys.readouterr().err
    assert errors.count("\n") == 1 and "\r 50% |" in errors and "00:50 left" in errors
