import numpy as np
import pandas as pd
import pytest

import wasabi
from wasabi import InputError, TimeCourse
from wasabi.inference.arms import arm_settings, read_arms
from wasabi.model.condition import BEFORE, Condition

GENES = ("JAK2", "NKX2-1", "STAT1", "WT1")


def labelled(*labels, kind="knockout", **fields):
    values = np.ones((len(labels), len(GENES)))
    return TimeCourse(values, GENES, np.zeros(len(labels)), arms=labels, arm_kind=kind, **fields)


@pytest.mark.parametrize(
    ("arm", "labels"),
    [
        ("control", ["WT", "ctrl", "NTg5", "non-targeting_0012", "sgNT", "Neg Ctrl", "NT-1"]),
        ("STAT1", ["stat1", "STAT1g2", "STAT1_1", "STAT1-sg2", "sgSTAT1", "STAT1-3", "STAT1+ctrl"]),
        ("JAK2+STAT1", ["STAT1+JAK2", "JAK2 + STAT1g1", "STAT1_JAK2"]),
        ("IRF1", ["IRF1", "IRF1g4", "IRF1_KO"]),
        *((gene, [gene]) for gene in ("NKX2-1", "NKX2-5", "WT1", "Atg5", "ATG5", "g105", "NT5E")),
    ],
)
def test_spellings_of_one_arm_are_one_arm(arm, labels):
    data, conditions = read_arms(labelled(*labels))
    assert set(data.arms) == {arm} == set(conditions)
    assert conditions[arm].knockdown == dict.fromkeys(set(arm.split("+")) - {"control"}, 0.0)


def test_the_control_comes_first_and_unmeasured_genes_are_named():
    data, conditions = read_arms(labelled("ABL1", "NT", kind="knockdown", timed=False), stimulus=0)
    assert list(conditions.items()) == [
        ("control", Condition(stimulus={})),
        ("ABL1", Condition({"ABL1": 0.2}, stimulus={}, start=BEFORE)),
    ]
    assert "'ABL1'" in data.notes[-1]


def test_a_design_describes_any_arm(tmp_path):
    (tmp_path / "design.csv").write_text(
        'condition,stimulus,knockdown,start\ntreated,1,NA,NA\nDMSO,0,,\npulse,"0=1,24=0",,\n'
        'dox,,STAT1=0.3,"12,5"\nabsent,2,,\n'
    )
    cells = labelled("dox", "dmso", "pulse", "treated", kind=None)
    assert list(read_arms(cells, tmp_path / "design.csv")[1].items()) == [
        ("treated", Condition()),
        ("dmso", Condition(stimulus={})),
        ("pulse", Condition(stimulus={0: 1, 24: 0})),
        ("dox", Condition({"STAT1": 0.3}, start=12.5)),
    ]


def test_a_design_adds_to_the_labels_of_a_screen():
    design = pd.DataFrame(
        {"condition": ["JAK2", "PBS", "GFP"], "start": ["before", "", ""], "stimulus": ["", 0, 1]}
    )
    conditions = read_arms(labelled("JAK2", "PBS", "GFP", "STAT1"), design)[1]
    assert conditions == {
        "GFP": Condition(),
        "PBS": Condition(stimulus={}),
        "JAK2": Condition({"JAK2": 0}, start=BEFORE),
        "STAT1": Condition({"STAT1": 0}),
    }


@pytest.mark.parametrize(
    ("cells", "design", "message"),
    [
        (labelled("STAT1", "unassigned", "drug A"), None, "'drug A', 'unassigned'.*--pool"),
        (labelled("STAT1", "control", kind=None), None, "head the column knockout"),
        (labelled("on", "control", kind=None), {"condition": ["on"], "stimulus": [1]}, "same"),
        (labelled("a", kind=None), {"arm": ["a"], "stimulus": [1]}, "column 'condition'"),
        (labelled("a", kind=None), {"condition": ["a", "a"], "stimulus": [1, 0]}, "several rows"),
        (labelled("a", kind=None), {"condition": ["a"], "stimulus": ["0=0,5"]}, "as 0.5"),
        (labelled("a", kind=None), {"condition": ["a"], "knockdown": ["WT1=0,3"]}, "GENE=0.3"),
    ],
)
def test_what_is_unknown_is_refused(cells, design, message):
    with pytest.raises(InputError, match=message):
        read_arms(cells, design and pd.DataFrame(design))


def test_the_marginal_method_refuses_other_conditions():
    cells = wasabi.simulate(wasabi.examples.tree(2), [0, 8, 24, 48], 30)
    with pytest.raises(InputError, match="have no stimulus"):
        wasabi.infer(cells, method="marginal", stimulus=0)


def test_a_plain_experiment_adds_no_setting():
    assert arm_settings(read_arms(labelled("WT"))[1]) == {}
    assert arm_settings(read_arms(labelled("WT", "JAK2"))[1])["conditions"][1]["label"] == "JAK2"
