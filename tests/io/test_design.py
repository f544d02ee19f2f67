"""The roles of the cells' annotations: arms, batches, depth and covariates."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

import wasabi

ARMS = ["control", "Sox2", "Gata1+T"] * 20


def refusal(source, **keywords):
    with pytest.raises(wasabi.InputError) as caught:
        wasabi.read(source, **keywords)
    return str(caught.value)


def by_name(data, field):
    return pd.Series(list(getattr(data, field)), data.cells)[[f"c{n}" for n in range(60)]].tolist()


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        ("knockout", "knockout"),
        ("Knock-down", "knockdown"),
        ("overexpression", "overexpress"),
        ("Condition", None),
        ("treatment", None),
        ("perturbation", None),
        ("genotype", None),
    ],
)
def test_a_column_of_arms_is_never_pooled_unasked(column, kind, counts):
    table = counts.assign(**{column: ARMS})
    course = wasabi.read(table)
    assert (by_name(course, "arms"), course.arm_kind) == (ARMS, kind)
    sizes = Counter(zip(course.times, course.arms, strict=True))
    assert course.samples["cells"].tolist() == [sizes[sample] for sample in sorted(sizes)]
    assert len(course.samples) == 9
    for pooled in (table, course):
        assert wasabi.read(pooled, pool=column).digest() == wasabi.read(counts).digest()


def test_two_columns_of_arms_are_refused_with_the_ways_on(counts):
    table = counts.assign(knockout=ARMS, treatment=["RA", "vehicle"] * 30)
    assert "--where treatment=LABEL" in refusal(table)
    assert "--pool treatment" in refusal(table, condition="knockout")
    assert wasabi.read(table, pool="treatment").arm_kind == "knockout"
    assert len(wasabi.read(table, where="treatment=RA").cells) == 30


@pytest.mark.parametrize("labels", [["RA"] * 3, ["untreated", "RA", "RA"], ["d0", "d0.1", "d1"]])
def test_labels_that_only_describe_the_course_are_no_arms(labels, counts):
    assert wasabi.read(counts.assign(condition=np.repeat(labels, 20))).arms is None


def test_cells_without_a_label(counts):
    course = wasabi.read(counts.assign(knockout=["NT", "Sox2", None] * 20))
    assert len(course.cells) == 40
    assert "Left out 20 cells with no label in 'knockout'." in course.notes
    assert "write 'control'" in refusal(counts.assign(knockout=["", "Sox2"] * 30))


def test_a_screen_needs_no_times(counts):
    screen = counts.drop(columns="time").assign(knockout=ARMS)
    course = wasabi.read(screen)
    assert (course.timed, set(course.times)) == (False, {0})
    assert wasabi.read(course.to_anndata()).digest() == course.digest()
    assert wasabi.read(screen.assign(time=120)).timed
    assert "perhaps 'library'" in refusal(screen.assign(library=["D2", "D4"] * 30))


def test_batches(counts):
    replicates = ["a", "b"] * 30
    assert by_name(wasabi.read(counts.assign(Replicate=replicates)), "batches") == replicates
    assert set(wasabi.read(counts.assign(k=[1, 2] * 30), batch="k").batches) == {"1", "2"}
    assert wasabi.read(counts.assign(batch=counts["time"])).batches is None
    assert wasabi.read(counts.assign(batch=replicates), pool="batch").batches is None


@pytest.mark.parametrize("reader", [wasabi.read, wasabi.read_snapshot])
def test_depth(reader, counts):
    own = counts.iloc[:, 2:].sum(axis=1)
    for column in ("total", "total_counts", "n_counts", "nCount_RNA"):
        assert by_name(reader(counts.assign(**{column: own + 90})), "depth") == list(own + 90)
    assert reader(counts.assign(total_counts=own)).depth is None  # the panel's own sum
    assert reader(counts.assign(total_counts=np.log1p(own))).depth is None
    assert by_name(reader(counts.assign(size=0.5), depth="size"), "depth") == [0.5] * 60


@pytest.mark.parametrize("reader", [wasabi.read, wasabi.read_snapshot])
def test_covariates_and_groups(reader, counts):
    table = counts.assign(cycle=np.linspace(-1, 1, 60), sex=["f", "m"] * 30, kind=ARMS)
    data = reader(table, covariates="sex,cycle", groups="Kind")
    assert data.covariates.loc["c59"].to_dict() == {"cycle": 1, "sex=m": 1}
    assert (data.groups, len(data.genes)) == ("kind", 4)
    again = data.from_saved(data.to_saved())
    assert again.digest() == data.digest() != reader(table, covariates="cycle").digest()
    assert "'' for the cell 'c0'" in refusal(counts.assign(x=[None, 1] * 30), covariates="x")


def test_equal_cells_are_ordered_by_all_else_that_is_known(counts):
    table = counts.assign(Gata1=1, NA=0, Sox2=counts["Sox2"] % 2, T=0, knockout=ARMS)
    table = table.assign(batch=["a", "b"] * 30, total=100 + np.arange(60) % 4).drop(columns="cell")
    assert wasabi.read(table).digest() == wasabi.read(table.sample(frac=1, random_state=0)).digest()


def test_failed_wells_are_left_out_and_counted():
    cycles = pd.DataFrame(np.random.default_rng(0).normal(18, 2, (60, 30))).add_prefix("G")
    cycles.iloc[[3, 40], 2:] = 999
    course = wasabi.read(cycles.assign(time=[0, 8] * 30), values="ct")
    assert {str(row) for row in range(60)} - set(course.cells) == {"3", "40"}
    assert "Left out 2 cells with almost no gene detected." in course.notes


def test_one_label_in_several_spellings_is_one_arm(counts):
    typed = counts.assign(condition=["Vehicle", "vehicle.", *["vehicle", "RA"] * 29])
    assert set(wasabi.read(typed).arms) == {"vehicle", "RA"}
    flies = counts.rename(columns={"T": "dl", "NA": "Dl"}).assign(knockout=["dl", "Dl"] * 30)
    assert set(wasabi.read(flies).arms) == {"dl", "Dl"}
