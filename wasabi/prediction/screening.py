"""`screen`: every gene's perturbation, ranked by its effect on a cell type or a gene."""

import math
from collections.abc import Iterable

import pandas as pd

from wasabi.arrays import Array
from wasabi.data.names import listed, match_name, match_names, several
from wasabi.errors import InputError, names_keywords
from wasabi.model.keywords import Genes
from wasabi.model.simulation import check_sampling
from wasabi.prediction.ensemble import Ensemble, Source
from wasabi.prediction.fates import Twins
from wasabi.results.provenance import checked_seed

_NETWORKS = 10


@names_keywords()
def screen(
    result: Source,
    *,
    target: str | None = None,
    kinds: str | Iterable[str] = ("knockout", "overexpress"),
    genes: Genes | None = None,
    groups: str | None = None,
    condition: str | None = None,
    start: float | str = 0.0,
    time: float | None = None,
    cells: int = 1200,
    seed: int = 0,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Perturb one gene after another, and rank them by how far they raise or lower a target.

    Parameters
    ----------
    result
        Of `infer` or `infer_snapshot`, or its folder; or, with a gene as the target, networks.
    target
        A cell type, whose share is read, or a gene, whose mean is. By default every type.
    kinds, genes
        Any of "knockout", "knockdown" and "overexpress", of these genes; by default of all.
    groups, condition, start
        As for `predict`.
    time
        When the cells are read; by default at the data's last time.
    cells
        Simulated for each perturbation, over up to ten networks.

    Returns
    -------
    A row per `target`, `perturbation` and `gene`, with the `time` and the columns of
    `Prediction.effects`. Each target's rows run from the largest rise to the largest fall.
    """
    ensemble = Ensemble.of(result).with_posterior().thinned(_NETWORKS)
    times = ensemble.stops(None if time is None else [time])[-1:]
    check_sampling(cells, len(ensemble.genes))
    cells = math.ceil(cells / len(ensemble.networks))
    gene = match_names(several(target), ensemble.genes).get(str(target))
    types = None
    if gene is None or (groups or (ensemble.result and ensemble.result.data.groups)):
        types = ensemble.cell_types(groups)
    is_type = types is not None and (target is None or bool(match_names([target], types.names)))
    options = ensemble.single_genes(kinds, genes, condition=condition, start=start)
    options = {key: each for key, each in options.items() if is_type or key[1] != gene}
    if not options:
        raise InputError("There is no gene to perturb, other than the target.")
    baseline = ensemble.condition(condition=condition)
    twins = Twins(ensemble, baseline, list(options.values()), times, checked_seed(seed), progress)
    if types is not None and is_type:
        names = types.names if target is None else [match_name(target, types.names)]
        found = twins.shares(types, cells)[..., 0, [types.names.index(name) for name in names]]
    elif gene is not None:
        names, units = [gene], ensemble.units

        def mean(values: Array, *_: object) -> Array:
            return units.from_linear(values).mean(axis=1)

        found = twins.read(mean, cells, names)[..., 0, :]
    else:
        known = listed(types.names if types else [], 20)
        raise InputError(f"{target!r} is neither a gene nor one of the cell types, {known}.")
    baselines, perturbed = found[:1].repeat(len(options), 0), found[1:]
    table = ensemble.compare(
        baselines.swapaxes(0, 1),
        perturbed.swapaxes(0, 1),
        shares=is_type,
        option=range(len(options)),
        target=names,
    )
    about = pd.DataFrame(list(options), columns=["perturbation", "gene"]).assign(time=times[0])
    table = about.iloc[table.pop("option")].reset_index(drop=True).join(table)
    table.insert(0, "target", table.pop("target"))
    return table.sort_values(["target", "effect"], ascending=[True, False], ignore_index=True)
