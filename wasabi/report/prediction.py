"""The page of a prediction."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from wasabi import plot
from wasabi.checks.predicted import AGREE, OPPOSE, agreement, changed_fates, real_shares
from wasabi.data import LIKELY
from wasabi.data.names import amount
from wasabi.loading import AnyResult
from wasabi.plot.predictions import MOST_PANELS, time_label
from wasabi.prediction.effects import Prediction
from wasabi.prediction.types import UNLIKE
from wasabi.report.findings import MOST, Finding, explained
from wasabi.report.inline import inline

_NAMED = 5
_NOTABLE_SHARE = 0.1


def values(prediction: Prediction) -> dict[str, Any]:
    """For the template."""
    result, largest = prediction.result, prediction.largest
    names = ["courses", *["fates", "shift"] * (result is not None)]
    others = largest[~largest["gene"].isin(prediction.perturbed_genes)]
    fates = changed_fates(prediction) if result else pd.DataFrame()
    unit = getattr(result and result.data, "time_unit", None)
    return {
        "prediction": prediction,
        "figures": {name: inline(getattr(plot, name)(prediction), name) for name in names},
        "findings": list(_findings(prediction, others)),
        "others": others["gene"].tolist(),
        "agreed": others["gene"][agreement(others) == AGREE].tolist(),
        "genes": _records(largest),
        "fates": _records(fates),
        "clock": time_label(result),
        "unit": f" {unit}" if unit else "",
        "timed": prediction.effects["time"].nunique() > 1,
        "most": MOST_PANELS,
    }


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return (
        table.assign(agreement=agreement(table), agreed=agreement(table) == AGREE).to_dict(
            "records"
        )
        if len(table)
        else []
    )


def _findings(prediction: Prediction, others: pd.DataFrame) -> Iterator[Finding]:
    if (result := prediction.result) is None:
        yield Finding(None, "This is a simulation of the network that you gave.", "")
        return
    yield from (_targets(result, gene) for gene in prediction.perturbed_genes)
    if len(others) and len(result.candidates) > 1:
        sure, split = ((agreement(others) == words).sum() for words in (AGREE, OPPOSE))
        weak = len(others) - sure - split
        yield Finding(
            bool(sure >= MOST * len(others)),
            f"The candidate networks agree on {f'{sure:,}' if sure else 'none'} of the "
            f"{amount(len(others), 'other gene')} that may move.",
            f"For {weak:,}, some show no effect. " * bool(weak)
            + f"For {split:,}, some show the opposite. " * bool(split)
            + "Measuring those would tell the networks apart." * bool(weak or split),
        )
    if result.kind == "time-course" and (finding := explained(result)):
        yield finding
    yield from _baseline(prediction)


def _targets(result: AnyResult, gene: str) -> Finding:
    """Whether the gene's effect was measured, or is inferred through its edges."""
    if result.kind == "time-course" and any(gene in c.genes for c in result.conditions.values()):
        detail = "The networks were fitted to that arm; the result's report shows how closely."
        return Finding(True, f"{gene} was perturbed in your experiment.", detail)
    edges = result.edges
    own = edges[(edges["regulator"] == gene) & (edges["target"] != gene)]
    likely = own[own["score"] > LIKELY]
    named = ", ".join(f"{e.target} ({e.score:.2f})" for e in likely.head(_NAMED).itertuples())
    if likely.empty:
        detail = (
            "None of its edges scores above 0.5. A small effect here means that your cells do not "
            "reveal its targets, not that it has none."
        )
    else:
        rest = "; edges.csv has the others" * (len(likely) > _NAMED)
        detail = f"Its effect rests on inferred edges, to {named}{rest}. Test those first."
    return Finding(False, f"{gene} was never perturbed in your cells.", detail)


def _baseline(prediction: Prediction) -> Iterator[Finding]:
    fates = prediction.fates
    simulated = fates.pivot(index="time", columns="group", values="baseline")
    gaps = (simulated - real_shares(prediction)).abs().stack().dropna()
    if len(gaps):
        yield Finding(
            bool(gaps.max() <= _NOTABLE_SHARE),
            "Without the perturbation, the simulation misses the shares of your cell types by at "
            f"most {100 * gaps.max():.0f} percentage points.",
            f"The widest gap is for {gaps.idxmax()[1]}. Read a smaller predicted change as a "
            "direction, not as an amount.",
        )
    if (unlike := fates["perturbed"][fates["group"] == UNLIKE].max()) > _NOTABLE_SHARE:
        yield Finding(
            False,
            f"Up to {unlike:.0%} of the perturbed cells are unlike any of yours.",
            "There the networks extrapolate: such cells may be a new state, or may die.",
        )
