"""The sentences that open a page: how far to believe a result, and what would help most."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from wasabi.checks.edges import arm_tests, own_arms
from wasabi.checks.simulated import FitCheck
from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import amount
from wasabi.model.network import rate_at
from wasabi.plot import style
from wasabi.plot.genes import statuses

if TYPE_CHECKING:
    from wasabi.inference.result import TimeCourseResult
    from wasabi.snapshot.result import SnapshotResult

MOST = 0.7  # the share from which "most" is said
_IN_STEP = 100  # the shape at which delays differ by a tenth
_IN_DOUBT = 0.1, 0.9  # scores
_FEW_GENES = 10  # among which a list of factors rules out little
_NAMED = 3  # genes
_UNCONVERGED = 1.1  # R-hat


class Finding(NamedTuple):
    """`good` is False for a reason to doubt, and None for a plain fact."""

    good: bool | None
    headline: str
    detail: str


def of_time_course(check: FitCheck) -> list[Finding]:
    found = [_causes(check), explained(check.result), _covariation(check)]
    return [each for each in (*found, *_hidden_state(check.result)) if each]


def _causes(check: FitCheck) -> Finding | None:
    edges = check.result.edges
    likely = edges[(edges["score"] > LIKELY) & (edges["regulator"] != STIMULUS)]
    if likely.empty:
        return None
    verdicts = arm_tests(likely, check.observed)["verdict"]
    if verdicts.empty:
        return Finding(
            False,
            "No edge between genes has been tested by a perturbation.",
            "They rest on timing and on how genes vary together, which a shared cause can mimic. "
            "Use them to choose experiments, not as results.",
        )
    agree, oppose = (verdicts > 0).sum(), (verdicts < 0).sum()
    untested = len(likely) - len(verdicts)
    return Finding(
        bool(agree >= MOST * len(likely)),
        f"Your perturbations support {agree:,} of the {amount(len(likely), 'edge')} between genes.",
        "There the target clearly moved as the edge implies when its regulator was perturbed."
        + f" For {oppose:,} it moved the other way." * bool(oppose)
        + f" For {untested:,}, the regulator was never perturbed." * bool(untested)
        + " The table of edges says which are which.",
    )


def explained(result: TimeCourseResult) -> Finding | None:
    status = statuses(result)
    changing = ~status.isin(["flat", "constant", "silent"])
    if not changing.any():
        return None
    if "explained" in result.genes and result.genes["explained"][changing].notna().any():
        share = result.genes["explained"][changing].mean()
        headline = f"The edges explain {share:.0%} of the average changing gene's response."
    else:
        share = (whole := (status == "regulated").sum()) / changing.sum()
        headline = (
            f"Likely edges explain the response of {whole:,} of the "
            f"{amount(changing.sum(), 'changing gene')}."
        )
    replayed = any("drift" in node for node in result.best.nodes.values())
    detail = (
        "Simulations replay the rest from your data, and no knock-out changes it: expect predicted "
        "effects to be too small, or missing, for genes with no regulator or a partial one."
        if replayed
        else "Believe predictions less for the genes whose regulator is uncertain or was not found."
    )
    return Finding(bool(share >= MOST), headline, detail if share < 0.995 else "")


def _covariation(check: FitCheck) -> Finding | None:
    pairs = check.correlations
    if pairs.empty:
        return None
    share, missed = check.covariation_reproduced(), pairs[pairs["missed"]]
    detail = ""
    if len(missed):
        worst = missed.loc[(missed["real"] - missed["simulated"]).abs().idxmax()]
        data = check.result.data
        when = f" at {style.moment(worst['time'], data)}" if data.timed else ""
        detail = (
            f"The largest miss: {worst['first']} and {worst['second']}{when} correlate at "
            f"{worst['real']:+.2f} in your cells and {worst['simulated']:+.2f} in simulated ones."
        )
    if share is None:
        headline = "Correlations between genes are too faint to check the simulation against."
        return Finding(None, headline, "Judge it by the means, in the plots below.")
    if share < MOST:
        detail += " Rely on predicted means more than on predicted shares of cell types."
    headline = f"Simulated cells reproduce {share:.0%} of how your genes vary together."
    if share < 0.05:
        headline = "Simulated cells do not reproduce how your genes vary together."
    return Finding(share >= MOST, headline, detail)


def _hidden_state(result: TimeCourseResult) -> Iterator[Finding]:
    graph, data = result.best.graph, result.data
    if (delay := graph.get("delay")) and delay["shape"] < _IN_STEP:
        late = f"{style.number(delay['mean'], 2)} {data.time_unit or 'units of time'}"
        yield Finding(
            None,
            f"Cells are out of step: on average they respond {late} late.",
            "That alone makes genes vary together, so it was not counted as evidence for edges. "
            "cells.csv gives each cell's own time.",
        )
    if never := graph.get("unresponsive"):
        yield Finding(
            None,
            f"About {never:.0%} of the cells never respond to the stimulus.",
            "They stay as they began, in predictions too, and were not counted as evidence for "
            "edges. cells.csv gives each cell's probability of being one.",
        )
    if others := graph.get("populations"):
        share = sum(rate_at(each["share"], data.times).mean() for each in others)
        typical = pd.Series(data.values.mean(axis=0), list(data.genes))
        largest = max(others, key=lambda each: rate_at(each["share"], data.times).mean())
        markers = (np.log1p(pd.Series(largest["mean"])) - np.log1p(typical)).nlargest(_NAMED)
        high = ", ".join(markers.index[markers > 0])
        yield Finding(
            None,
            f"{share:.0%} of the cells do not follow the response, and were set apart.",
            f"Most are high in {high}. " * bool(high)
            + "cells.csv names them: check that they are not cells that you meant to study.",
        )
    if relays := graph.get("relays"):
        edges = result.best.edges(data="relay")
        targets = {name: [b for _, b, relay in edges if relay == name] for name in relays}
        name = max(targets, key=lambda name: len(targets[name]))
        yield Finding(
            None,
            f"The best network needs {amount(len(relays), 'regulator')} that you did not measure.",
            f"{'The largest' if len(relays) > 1 else 'It'} lies between "
            f"{relays[name]['source']} and "
            f"{', '.join(targets[name][:_NAMED])}. Look there for a factor to add to your panel.",
        )
    nodes = result.best.nodes
    loadings = pd.DataFrame({g: nodes[g]["loadings"] for g in nodes if "loadings" in nodes[g]})
    # Along some factors only perturbations move cells, and none has a score.
    scores = np.vstack(graph["factors"]["scores"]) if graph.get("factors") else np.zeros(0)
    if scores.any() and len(loadings):
        loadings = loadings[scores.any(axis=0)]
        groups = (", ".join(row.abs().nlargest(_NAMED).index) for _, row in loadings.iterrows())
        yield Finding(
            None,
            f"No measured gene explains why {amount(len(loadings), 'group')} of genes moved "
            "together.",
            f"They are led by {'; by '.join(groups)}. The cause may be the cell cycle, a lineage "
            "or a factor outside your panel. If you know it, add its gene, or give it with "
            "--covariates.",
        )


def advice(check: FitCheck) -> list[str]:
    """What would sharpen the result most, of the things that the user has not yet given."""
    result, lines = check.result, []
    settings = result.provenance.get("settings", {})
    free = not settings.get("regulators") and not settings.get("directed")
    if free and len(result.data.genes) > _FEW_GENES:
        lines.append(
            "Give a list of transcription factors with --regulators. Now any gene may regulate, "
            "and an abundant marker can stand in for the factor that drives it."
        )
    if experiment := _experiment(check):
        lines.append(experiment)
    if settings.get("known_rates") == 0 and len(result.data.sampling_times) > 1:
        lines.append(
            "Give measured half-lives with --rates. Now they are estimated, and a slow response "
            "may be either a stable mRNA or a late regulator."
        )
    return lines


def _experiment(check: FitCheck) -> str | None:
    """The regulator with the most doubt in its edges, which needs no simulation."""
    edges = check.result.edges
    done = [STIMULUS, *own_arms(check.observed)]
    edges = edges[~edges["regulator"].isin(done) & (edges["regulator"] != edges["target"])]
    edges = edges[edges["score"] > _IN_DOUBT[0]]
    if edges.empty:
        return None
    # Even a high score is a hypothesis until its regulator is perturbed.
    score = edges["score"].clip(upper=_IN_DOUBT[1])
    gene = (score * (1 - score)).groupby(edges["regulator"]).sum().idxmax()
    targets = edges["target"][edges["regulator"] == gene].head(4)
    return (
        f"Knock out {gene} and read {', '.join(targets)}: no other gene has so many untested or "
        "uncertain targets. wasabi suggest ranks all experiments, with their times."
    )


def of_snapshot(result: SnapshotResult, misfits: pd.Series) -> list[Finding]:
    if result.cells["pseudotime"].isna().all():
        detail = "Add genes that change along your process, or give an order with --pseudotime."
        return [Finding(False, "These cells show no trajectory, and so no edge.", detail)]
    findings = [
        Finding(
            False,
            "Every edge rests on the order of the cells, which was not measured.",
            "Colour the cells below by a stage or type that you know. If early cells come late, "
            "run again with another --root, or give --pseudotime.",
        )
    ]
    models = result.models
    if genes := models["target"].nunique():
        tied = models["target"][(models["rank"] > 1) & models["tied"]].nunique()
        findings.append(
            Finding(
                bool(tied <= (1 - MOST) * genes),
                f"One logic stands out for {genes - tied:,} of the {amount(genes, 'gene')}.",
                "For the others, rival regulators fit as well: go by the edges' scores, not by the "
                "best network." * bool(tied),
            )
        )
    if len(misfits := misfits.dropna()):
        typical = float(np.median(misfits))
        findings.append(
            Finding(
                None,
                f"The model's curves lie {typical:.2f} standard deviations from a typical gene's "
                "trend.",
                f"{misfits.index[0]} fits worst, at {misfits.iloc[0]:.2f}.",
            )
        )
    if rough := int((result.diagnostics["rhat"] > _UNCONVERGED).sum()):
        findings.append(
            Finding(
                False,
                f"The sampler has not settled on {amount(rough, 'parameter')}.",
                "Their intervals are rough. Fix known rates with --prior, or use fewer genes.",
            )
        )
    return findings
