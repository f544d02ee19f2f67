import pandas as pd
import pytest

import wasabi
from wasabi.io.times import labels_in_names, to_hours

HOURS = {
    "0": 0,
    "0h": 0,
    "-2 h": -2,
    "6min": 0.1,
    "90 s": 0.025,
    "1h30min": 1.5,
    "2,5 hrs": 2.5,
    "t=8h": 8,
    "D3": 72,
    "day 2.5": 60,
    "Day_10": 240,
    "day -1": -24,
    "1 week": 168,
}


def test_labels():
    hours, notes = to_hours(HOURS, "time")
    assert hours.tolist() == list(HOURS.values())
    assert "6min = 0.1, 1h30min = 1.5" in notes[0]


def test_bare_numbers_stay():
    hours, notes = to_hours(["3", "0.5", "1e1"], "time")
    assert (hours.tolist(), notes) == ([3, 0.5, 10], [])
    assert to_hours(["T0", "T24"], "time")[0].tolist() == [0, 24]


@pytest.mark.parametrize("labels", [["E7.5"], ["01:30"], ["inf"], ["S1"], ["T1", "T2", "T3"]])
def test_what_is_not_clearly_a_time_is_refused_by_name(labels):
    with pytest.raises(wasabi.InputError, match=labels[0]):
        to_hours(labels, "time")


@pytest.mark.parametrize(
    ("names", "hours"),
    [
        (["2015-01-08 0H Ct.txt", "2015-01-08 120H Ct.txt"], [0, 120]),
        (["3D_day2.5_rep1.csv.gz", "3D_day10_rep2.csv.gz"], [60, 240]),
        (["E14-30min.h5ad", "E14-1.5h.h5ad", "E14_-2h.h5ad"], [0.5, 1.5, -2]),
        (["E14 day 1.csv", "E14_day_2.csv", "E14 1h30min 2015.csv"], [24, 48, 1.5]),
        (["t0.csv", "time_0.5.csv", "cells_t12.csv"], [0, 0.5, 12]),
        (["0.csv", "2.5.csv", "24.csv"], [0, 2.5, 24]),
        (["cells_0.csv", "cells_8.csv", "cells_24.csv"], [0, 8, 24]),
    ],
)
def test_file_names(names, hours):
    assert to_hours(labels_in_names(names), "time")[0].tolist() == hours


@pytest.mark.parametrize(
    "names",
    [["1.csv", "2.csv", "3.csv"], ["plate_7.csv", "plate_9.csv"], ["d1 2h.csv", "d2 4h.csv"]],
)
def test_file_names_that_do_not_tell(names):
    with pytest.raises(wasabi.InputError, match="in its name"):
        labels_in_names(names)


def test_what_is_assumed_about_the_stimulus(counts):
    late = wasabi.read(counts.assign(time=counts["time"] + 2))
    assert any("first sample is at time 2" in note for note in late.notes)
    early = wasabi.read(counts.assign(time=counts["time"] - 2))
    assert early.sampling_times.tolist() == [-2, -1.5, 22]
    assert any("before the stimulus" in note for note in early.notes)


@pytest.mark.parametrize(
    ("column", "labels", "hours"),
    [
        ("day", ["0", "0.3333333", "2"], [0, 8, 48]),
        ("Days post induction", ["0", "2"], [0, 48]),
        ("timeInMinutes", ["0", "90"], [0, 1.5]),
        ("h", ["0", "2"], [0, 2]),
        ("time", ["0 min", "120 min", "1,440 min"], [0, 2, 24]),
        ("time (s)", ["0", "86,400"], [0, 24]),
        ("time", ["0,5 h", "1,125 h"], [0.5, 1.125]),
        ("time", ["day-0", "day-0.5", "day-3"], [0, 12, 72]),
        ("time", ["0", "t-8h", "t-24h"], [0, 8, 24]),
        ("time", ["D-1", "D0", "D3"], [-24, 0, 72]),
        ("time", ["0.1", "0.10000000149011612", "0.699999988079071"], [0.1, 0.1, 0.7]),
    ],
)
def test_units_separators_and_precision(column, labels, hours):
    assert to_hours(labels, column)[0].tolist() == hours


@pytest.mark.parametrize("label", ["1,440 h", "1.440 min", "1,440"])
def test_a_mark_that_could_be_either_is_refused(label):
    with pytest.raises(wasabi.InputError, match="thousands separator"):
        to_hours(["0", label], "time")


@pytest.mark.parametrize(
    "names",
    [["EB_0h", "EB_0_5h", "EB_1_5h"], ["a_0_5h", "a_1_5h"], ["d2", "d2_5"], ["0h", "1-25h.csv"]],
)
def test_a_decimal_time_without_its_point_is_refused(names):
    with pytest.raises(wasabi.InputError, match="decimal time"):
        labels_in_names(names)


@pytest.mark.parametrize(
    "names", [["rep_1_5h", "rep_2_24h"], ["01_5h", "02_24h"], ["E14_5h_1", "E14_24h_2"]]
)
def test_numbers_beside_a_time_are_not_its_decimals(names):
    assert labels_in_names(names) == ["5h", "24h"]


def test_the_unit_is_known_or_stated(counts):
    bare = wasabi.read(counts)
    assert (bare.time_unit, any("taken to be hours" in note for note in bare.notes)) == (None, True)
    days = wasabi.read(counts.assign(day=counts.pop("time") / 24), time="day")
    assert (days.time_unit, days.digest()) == ("h", bare.digest())


def test_single_and_double_precision_are_one(counts):
    table = counts.assign(time=counts["time"] + 0.1, dose=0.1)
    mixed = pd.concat([table[::2].astype({"time": "f4", "dose": "f4"}), table[1::2]])
    assert wasabi.read(mixed, where="dose=0.1").digest() == wasabi.read(table).digest()
