"""What the plots need to know of genes: which to show, and when each responds."""

from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import match_name, several
from wasabi.errors import InputError
from wasabi.inference.result import TimeCourseResult
from wasabi.loading import AnyResult
from wasabi.results.result import Result

Genes = str | Iterable[str] | None


def require(result: object, kind: str | None = None) -> None:
    if not isinstance(result, Result):
        raise InputError("Give a result, as from wasabi.infer or wasabi.load.")
    if kind not in (None, result.kind):
        raise InputError(f"This plot is of a {kind} result, not of a {result.kind} one.")


def named(names: Genes, known: Collection[str], kind: str = "gene") -> list[str]:
    """The members of `known` that the user named, each once."""
    return list(dict.fromkeys(match_name(name, known, kind) for name in several(names)))


def choose(result: AnyResult, genes: Genes, ranked: Iterable[str], most: int) -> list[str]:
    """All the `genes` that the user named, or else the first `most` of `ranked`."""
    if genes is None:
        return list(ranked)[:most]
    if not (names := [name for name in named(genes, result.best) if name != STIMULUS]):
        raise InputError("Name at least one gene, or leave genes= out.")
    return names


def by_confidence(result: AnyResult) -> list[str]:
    """Every gene, in the order in which they appear down the ranked edges."""
    ends = pd.unique(result.edges[["regulator", "target"]].to_numpy().ravel())
    return [gene for gene in dict.fromkeys([*ends, *result.data.genes]) if gene != STIMULUS]


def statuses(result: AnyResult) -> pd.Series:
    """By gene: "regulated", "partly explained", "unexplained", "flat", "constant" or "silent".

    A gene is "uncertain" if it has a regulator in the best network, but none that is likely.
    """
    if result.kind == "time-course":
        status = result.genes["status"]
    else:
        values, genes = result.data.values, list(result.data.genes)
        alone = [result.best.in_degree[gene] == 0 for gene in genes]
        reasons = [~values.any(axis=0), np.ptp(values, axis=0) == 0, alone]
        status = pd.Series(
            np.select(reasons, ["silent", "constant", "unexplained"], "regulated"), genes
        )
    likely = result.edges[result.edges["score"] > LIKELY]
    explained = status.index.isin(likely["target"][likely["target"] != likely["regulator"]])
    # The scores weigh all networks, so the best one may lack a likely edge, or have a weak one.
    status = status.mask(explained & (status == "unexplained"), "regulated")
    return status.mask(~explained & status.isin(["regulated", "partly explained"]), "uncertain")


def stimulated(result: TimeCourseResult) -> bool:
    """Whether the control responds to something over time, so that waves have a meaning."""
    control = next(iter(result.conditions.values()))
    return any(control.stimulus.values()) and len(result.data.sampling_times) > 1


def response_times(result: AnyResult) -> pd.Series:
    """By gene, the time of its first promoter wave; NaN if it has none, or without a stimulus.

    A snapshot has no waves: there it is when a gene has first gone half as far as it ever goes.
    """
    if result.kind == "time-course":
        waves = result.waves if stimulated(result) else result.waves[:0]
        times = waves.groupby("gene")["promoter_time"].min()
    else:
        curves = result.curves if result.cells["pseudotime"].notna().any() else result.curves[:0]
        level = curves.groupby(["gene", "branch"])["emulator"]
        moved = (curves["emulator"] - level.transform("first")).abs()
        halfway = moved >= moved.groupby(curves["gene"]).transform("max") / 2
        times = curves[halfway].groupby("gene")["time"].min()
    return times.reindex(list(result.data.genes)).astype(float)
