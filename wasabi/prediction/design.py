"""`suggest`: the experiments that would best tell the candidates apart."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wasabi.arrays import Array, Indices
from wasabi.data.names import several
from wasabi.errors import names_keywords
from wasabi.model.condition import Condition
from wasabi.model.keywords import Genes
from wasabi.model.network import linked
from wasabi.model.simulation import check_sampling
from wasabi.parallel.progress import tracked
from wasabi.prediction.ensemble import Ensemble, Source
from wasabi.prediction.evidence import confusion
from wasabi.prediction.responses import Responses
from wasabi.results.provenance import checked_seed

COLUMNS = ["perturbation", "gene", "information", "read_genes", "read_times"]
MOST_GENES = 60  # to perturb, unless the user lists them
_SIMULATED_CELLS = 256
_GENES_TO_READ, _TIMES_TO_READ = 10, 3
_WORTH_READING = 0.02  # of the most informative gene
_BATCH = 2_000_000  # pairs of networks x genes x times held at once


@names_keywords()
def suggest(
    result: Source,
    *,
    kinds: str | Iterable[str] = "knockout",
    genes: Genes | None = None,
    experiments: Iterable[Mapping[str, Any]] = (),
    times: ArrayLike | None = None,
    cells: int = 100,
    seed: int = 0,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Rank perturbations by how much they are expected to tell about each gene's regulators.

    Parameters
    ----------
    result
        Of `infer` or `infer_snapshot`, or its folder; or a list of networks.
    kinds
        Any of "knockout", "knockdown" and "overexpress", each from time 0.
    genes
        Those that can be perturbed; by default every regulator in a candidate, up to 60, except
        where the result has already counted that experiment.
    experiments
        Others to rank, each as keywords of `predict`: ``[{"stimulus": {0: 1, 24: 0}}]``.
    times, cells
        When the experiment can be read (by default as the data were), and its cells at each time.

    Returns
    -------
    A row per experiment, best first: the `perturbation` and its `gene`; the expected
    `information` in bits; and the lists `read_genes`, best first, and `read_times`.
    """
    ensemble = Ensemble.of(result).thinned()
    stops = ensemble.stops(times)
    check_sampling(cells, 0)
    options = _options(ensemble, several(kinds), genes, experiments)
    responses = Responses(
        ensemble,
        [each for *_, each in options],
        stops,
        cells=_SIMULATED_CELLS,
        units=ensemble.modelled_units,
        seed=checked_seed(seed),
    )
    models = _model_labels(ensemble)
    rows = [
        (kind, gene, *_assessed(ensemble, responses, models, perturbation, stops, cells))
        for kind, gene, perturbation in tracked(options, "simulating experiments", progress)
    ]
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"information": float})
    return table.sort_values("information", ascending=False, kind="stable", ignore_index=True)


def _options(
    ensemble: Ensemble,
    kinds: list[str],
    genes: Genes | None,
    experiments: Iterable[Mapping[str, Any]],
) -> list[tuple[str, str, Condition]]:
    chosen = _disputed_regulators(ensemble) if genes is None else genes
    done = _done(ensemble) if genes is None else set()
    singles = ensemble.single_genes(kinds, chosen)
    options = [(*key, each) for key, each in singles.items() if key not in done]
    for keywords in [experiments] if isinstance(experiments, Mapping) else experiments:
        perturbation = ensemble.condition(**keywords)
        options.append((str(perturbation), "", perturbation))
    return options


def _done(ensemble: Ensemble) -> set[tuple[str, str]]:
    """The kind and gene of each experiment on one gene that the result has counted."""
    settings = ensemble.result.provenance.get("settings", {}) if ensemble.result else {}
    saved = [*settings.get("conditions", []), *settings.get("reweighed", [])]
    singles = [each for each in map(Condition.from_json, saved) if len(each.genes) == 1]
    return {
        ("knockdown" if each.knockdown[gene] else "knockout", gene)
        if each.knockdown
        else ("overexpress", gene)
        for each in singles
        for gene in each.genes
    }


def _disputed_regulators(ensemble: Ensemble) -> list[str]:
    """The regulators; of too many, those whose descendants the candidates agree on least."""
    dispute = {}
    for gene in ensemble.genes:
        if any(network.succ[gene] for network in ensemble.networks):
            shares: Counter[str] = Counter()
            for network, weight in zip(ensemble.networks, ensemble.weights.tolist(), strict=True):
                shares.update(dict.fromkeys(linked(network.succ, [gene]), weight))
            dispute[gene] = round(sum(share * (1 - share) for share in shares.values()), 9)
    return sorted(sorted(dispute, key=lambda gene: -dispute[gene])[:MOST_GENES])


def _model_labels(ensemble: Ensemble) -> Indices:
    """(networks, genes) labels, equal where a gene has the same regulators, signs and logic."""
    labels: dict[Hashable, int] = {}
    genes = ensemble.genes
    return np.array(
        [
            [labels.setdefault(_gene_model(network, gene), len(labels)) for gene in genes]
            for network in ensemble.networks
        ]
    )


def _gene_model(network: nx.DiGraph, gene: str) -> Hashable:
    signs = frozenset((name, edge.get("sign")) for name, edge in network.pred[gene].items())
    return signs, frozenset(map(frozenset, network.nodes[gene].get("terms", ())))


def _assessed(
    ensemble: Ensemble,
    responses: Responses,
    models: Indices,
    perturbation: Condition,
    times: Array,
    cells: int,
) -> tuple[float, list[str], list[float]]:
    """An experiment's information, and the genes and times that carry it."""
    means, variances = responses.under(perturbation)
    effects, genes, weights = means - responses.baseline, np.array(ensemble.genes), ensemble.weights
    telling = (np.ptp(models, axis=0) > 0) & np.ptp(effects, axis=0).any(axis=1)
    telling &= ~np.isin(genes, perturbation.genes)
    sampling = np.average(variances + responses.baseline_variance, axis=0, weights=weights) / cells
    level = np.average(np.maximum(means, responses.baseline).max(axis=2), axis=0, weights=weights)

    def bits(rows: Indices, at: list[int]) -> Array:
        batches = np.array_split(rows, 1 + len(weights) ** 2 * len(rows) * len(at) // _BATCH)
        alike = (
            confusion(effects[:, own][..., at], sampling[own][:, at], level[own, None])
            for own in batches
        )
        return np.concatenate(
            [
                _information(a, models[:, own], weights)
                for a, own in zip(alike, batches, strict=True)
            ]
        )

    rows = np.flatnonzero(telling)
    by_gene = bits(rows, list(range(len(times))))
    if not by_gene.any():
        return 0.0, [], []
    order = np.argsort(-by_gene, kind="stable")[:_GENES_TO_READ]
    read = rows[order[by_gene[order] >= _WORTH_READING * by_gene.max()]]
    by_time = np.array([bits(read, [time]).sum() for time in range(len(times))])
    best = np.argsort(-by_time, kind="stable")[: min(_TIMES_TO_READ, np.count_nonzero(by_time))]
    return float(by_gene.sum()), genes[read].tolist(), times[np.sort(best)].tolist()


def _information(alike: Array, models: Indices, weights: Array) -> Array:
    """Per gene, in bits: the expected log of the factor by which its true model gains."""
    same = (models[:, None] == models[None]) * weights[:, None]
    within = (same * alike).sum(axis=1) / same.sum(axis=1)
    overall = (weights[:, None] * alike).sum(axis=1)
    return np.maximum(np.round(weights @ np.log2(within / overall), 9), 0.0)
