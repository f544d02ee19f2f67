"""The tables of a result."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from wasabi.arrays import Array
from wasabi.model.edge_prior import EdgePrior
from wasabi.model.trust import Trust
from wasabi.results.edges import edge_table
from wasabi.snapshot.fit.emulators import TIMES, PseudoSeries
from wasabi.snapshot.fit.evidence import cost, integrate_evidence
from wasabi.snapshot.fit.likelihoods import Model
from wasabi.snapshot.fit.priors import KINETIC
from wasabi.snapshot.fit.sampling import diagnose, unsettled
from wasabi.snapshot.fit.selection import Alternative
from wasabi.snapshot.scoring.bagging import unsigned
from wasabi.snapshot.tasks import Runner

TIED_ODDS = 20
LISTED = 20  # models of each gene
EVIDENCE_SECONDS = 0.6


def edge_scores(best: nx.DiGraph, edges: Array, known: EdgePrior, trust: Trust) -> pd.DataFrame:
    """Every ordered pair of `best`'s genes; `edges` are those among the genes of `known`."""
    genes = [*known.genes, *(gene for gene in best if gene not in known.genes)]
    probability, activation = unsigned(edges)
    matrices = {"probability": probability, "activation": activation}
    if known.support.any():
        matrices["prior_gain"] = known.gain(probability, activation, trust)
    padded = {name: np.pad(m[:, :-1], (0, len(genes) - len(m))) for name, m in matrices.items()}
    in_best = nx.to_numpy_array(best, genes, weight=None).T > 0
    return edge_table(genes, weighed=np.ones_like(in_best), in_best=in_best, **padded)


def model_table(
    alternatives: list[list[Alternative]], genes: Sequence[str], run: Runner, seed: int
) -> pd.DataFrame:
    """Each gene's likeliest models, and the other gates of its best."""
    integrated = _integrate(alternatives, run, seed)
    rows = []
    for gene, own in zip(genes, alternatives, strict=True):
        best = own[0]
        for rank, (logic, model, probability) in enumerate(own, 1):
            if rank > LISTED and logic not in best.logic.other_gates():
                continue
            fit = model.fit
            evidence, error = integrated.get(id(model), (fit["log_evidence"], np.nan))
            # Like is compared with like: both by integration, or both by Laplace.
            top = (
                best.model.fit["log_evidence"] if np.isnan(error) else integrated[id(best.model)][0]
            )
            deviance = -2 * fit["log_likelihood"] / model.dispersion
            rows.append(
                {
                    "target": gene,
                    "rank": rank,
                    "logic": logic.describe(genes),
                    "gate": logic.gate,
                    "probability": probability,
                    "tied": probability * TIED_ODDS > best.probability,
                    "log_likelihood": fit["log_likelihood"],
                    "parameters": fit["size"],
                    "aic": deviance + 2 * fit["size"],
                    "bic": deviance + np.log(max(model.observations, 8)) * fit["size"],
                    "log_evidence": evidence,
                    "evidence_error": error,
                    "evidence_method": "Laplace" if np.isnan(error) else "thermodynamic",
                    "log_bayes_factor": top - evidence,
                }
            )
    table = pd.DataFrame(rows)
    table["tied"] &= table.groupby("target")["tied"].transform("sum") > 1
    return table


def _integrate(
    alternatives: list[list[Alternative]], run: Runner, seed: int
) -> dict[int, list[float]]:
    """By a model's id. Each gene's best meets its runner-up and its likeliest other gate, the
    closest contests first, for as long as the budget lasts.
    """
    contests = []
    for best, *others in alternatives:
        gates = [rival for rival in others if rival.logic in best.logic.other_gates()]
        contests += [(best, rival) for rival in others[:1] + gates[:1]]
    chosen: dict[int, Model] = {}
    for best, rival in sorted(contests, key=lambda pair: -pair[1].probability):
        chosen |= {id(best.model): best.model, id(rival.model): rival.model}
        if sum(cost(model) for model in chosen.values()) > EVIDENCE_SECONDS:
            break
    return dict(zip(chosen, integrate_evidence(list(chosen.values()), run, seed), strict=True))


def posterior_tables(
    blocks: Sequence[Model], chains: Array, genes: Sequence[str], branches: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The parameters and the diagnostics, from the modes and (chains, draws, parameters)."""
    logs = {key: x for block in blocks for key, x in block.logs.items()}
    table = pd.DataFrame(
        {
            "target": [genes[key.target] for key in logs],
            "regulator": [genes[key.source] if key.sign else "" for key in logs],
            "branch": [branches[key.source] if key.name == "bias" else "" for key in logs],
            "parameter": [key.name for key in logs],
        }
    )
    mode = np.array(list(logs.values()))
    low, high = np.quantile(chains, [0.025, 0.975], axis=(0, 1))
    rhat, ess = diagnose(chains)
    # A chain that mixed poorly has seen too little, so the curvature may widen its interval.
    spread = 1.96 * np.concatenate([_deviations(block) for block in blocks]) * unsettled(rhat, ess)
    parameters = table.drop(columns="branch").assign(
        estimate=np.exp(mode),
        low=np.exp(np.minimum(low, mode - spread)),
        high=np.exp(np.maximum(high, mode + spread)),
    )
    kinetic = parameters[table["parameter"].isin(KINETIC)].reset_index(drop=True)
    return kinetic, table.assign(rhat=rhat, ess=ess)


def _deviations(model: Model) -> Array:
    posterior = model.posterior()
    return np.sqrt(posterior.covariance(posterior.free(model.fit["logs"])).diagonal())[
        posterior.slots
    ]


def curve_table(
    series: PseudoSeries,
    fitted: Array,
    genes: Sequence[str],
    branches: Sequence[str],
    duration: float,
) -> pd.DataFrame:
    """The emulators beside the `fitted` curves, which have the same shape."""
    index = pd.MultiIndex.from_product(
        [genes, branches, np.linspace(0, duration, TIMES)], names=["gene", "branch", "time"]
    )
    columns = {"emulator": series.curves.ravel(), "model": fitted.ravel()}
    return pd.DataFrame(columns, index).reset_index()
