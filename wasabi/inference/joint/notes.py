"""What the joint method found and assumed, in sentences for the user."""

import numpy as np
import pandas as pd

from wasabi.data.cells import STIMULUS
from wasabi.data.names import amount, listed
from wasabi.estimation.depth import Depth
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.problem import Problem

_NOTABLE_LIBRARY_SD = 0.1


def on_fit(
    problem: Problem, particles: Particles | None, genes: pd.DataFrame, depth: Depth
) -> list[str]:
    """On the lifetimes, the nuisances, the hidden state and what the edges leave unexplained."""
    varying = {STIMULUS, *(particles.context.observed.genes if particles else ())}
    required = [(a, b) for b in problem.prior.genes for a in problem.prior.required_of(b)]
    lines = []
    if idle := [f"{a} -> {b}" for a, b in required if not varying >= {a, b}]:
        lines.append(f"Required, but left out as a gene in them never varies: {listed(idle)}.")
    if particles is None:
        return lines
    context, hyper = particles.context, particles.hyper
    if not context.responds.any():
        return [
            *lines,
            "No gene responds: none differs between the samples by more than sampling and "
            "libraries explain, so there is no evidence for any edge. Check the times and labels.",
        ]
    unit = problem.data.time_unit or "units of time"
    for rate, molecule in (("d0", "mRNA"), ("d1", "Protein")) * problem.data.timed:
        fitted = genes.loc[sorted(varying - {STIMULUS, *getattr(problem.known, rate)}), rate]
        if len(fitted):
            lines.append(
                f"{molecule} half-lives were estimated from the cells for "
                f"{amount(len(fitted), 'gene')}: the median is {np.log(2) / fitted.median():.3g} "
                f"{unit}. --rates sets them."
            )
    if depth.sd:
        source = "the genes at hand" if problem.data.depth is None else "all genes"
        lines.append(
            f"Cells differ in depth (sd {depth.sd:.2f} in the logarithm, judged from {source}), "
            "which was allowed for."
        )
    if hyper.library_sd > _NOTABLE_LIBRARY_SD:
        lines.append(
            f"A library misreads a gene by about {hyper.library_sd:.0%}, so smaller changes count "
            "for little. More replicates, named with --batch, would sharpen the edges."
        )
    mean_delay, _ = hyper.delay_distribution
    late = f"{mean_delay * context.timeline.unit:.3g} {unit} after the stimulus"
    if hyper.delay:
        lines.append(
            f"Cells start to respond at different times, {late} on average. cells.csv has each "
            "cell's own_time."
        )
    elif hyper.latency:
        lines.append(f"All cells start to respond about {late}, and so do simulated ones.")
    if hyper.unresponsive:
        lines.append(
            f"About {hyper.unresponsive:.0%} of the fitted cells never respond to the stimulus, "
            "nor do as many simulated ones. cells.csv has each cell's probability, as unresponsive."
        )
    for number, loadings in enumerate(hyper.loadings.T, 1):
        leading = np.argsort(-np.abs(loadings), kind="stable")[:3]
        lines.append(
            f"Hidden factor{number} moves {listed([context.observed.genes[g] for g in leading])} "
            "most. Their correlation along it is not taken as evidence of edges."
        )
    if hyper.loadings.size:
        lines.append("If a factor is a known nuisance, such as the cycle, name it: --covariates.")
    if len(poor := genes["explained"].loc[lambda shares: shares < 0.5]):
        lines.append(
            f"Edges explain under half of the change in {amount(len(poor), 'gene')}, such as "
            f"{listed(poor.nsmallest(3).index)} (genes.csv has every share). Predictions replay "
            "the rest of such a change, and no knock-out alters it."
        )
    return [*lines, *context.prior.trust_notes(hyper.trust)]


def on_arms(arms: pd.DataFrame | None) -> list[str]:
    """On the arms without an effect, and the others' efficiency."""
    if arms is None:
        return []
    lines, treated = [], arms.iloc[1:]
    if idle := treated.index[~treated["effect"]].tolist():
        lines.append(
            f"Beside {arms.index[0]}, these arms have no effect on the other genes: "
            f"{', '.join(idle)}. Either the perturbation failed, or its targets were not measured."
        )
    if len(shares := treated["efficiency"].dropna()):
        lines.append(
            f"In the arms with an effect, {shares.median():.0%} of the cells seem perturbed in the "
            "median. arms.csv has each arm's share, and cells.csv each cell's probability."
        )
    return lines
