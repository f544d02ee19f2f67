"""The rates that the user's files give."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wasabi.data.cells import TimeCourse
from wasabi.data.names import amount
from wasabi.errors import InputError
from wasabi.estimation.decay import mrna_decay
from wasabi.estimation.moments import time_means
from wasabi.estimation.translation import fit_translation, undetected_rates
from wasabi.io.rate_tables import read_decay, read_proteins, read_rates
from wasabi.model.network import Profile, Rate, rate_at

if TYPE_CHECKING:
    from wasabi.io.argument_types import Table


@dataclass(frozen=True)
class KnownRates:
    """Rates by gene, per unit of the data's time; a gene that no file covers is absent.

    Attributes
    ----------
    d0, d1
        Decay of mRNA and protein, dilution included.
    s1
        Proteins per mRNA and unit of time.
    proteins
        Measured bulk protein.
    dilution
        The rate at which division dilutes every molecule, and so a floor for unknown decay rates.
    """

    d0: dict[str, Rate] = field(default_factory=dict)
    d1: dict[str, Rate] = field(default_factory=dict)
    s1: dict[str, Rate] = field(default_factory=dict)
    proteins: dict[str, Profile] = field(default_factory=dict)
    dilution: float = 0.0
    notes: tuple[str, ...] = ()


def known_rates(
    data: TimeCourse,
    *,
    rates: Table | None = None,
    decay: Table | None = None,
    proteins: Table | None = None,
    doubling_time: float | None = None,
) -> KnownRates:
    """Read the tables, each a path or a DataFrame, and fit the rates that `rates` does not give."""
    if doubling_time is not None and not (isinstance(doubling_time, Real) and doubling_time > 0):
        raise InputError(f"--doubling-time must be a time above 0, not {doubling_time!r}.")
    stated, chased, measured = tables = [
        None if source is None else reader(source, data.genes)
        for reader, source in ((read_rates, rates), (read_decay, decay), (read_proteins, proteins))
    ]
    known = KnownRates(
        _column(stated, "d0"),
        _column(stated, "d1"),
        _column(stated, "s1"),
        dilution=0.0 if doubling_time is None else math.log(2) / doubling_time,
        notes=tuple(note for t in tables if t is not None for note in t.attrs.get("notes", ())),
    )
    if chased is not None:
        known = _with_decay(known, chased)
    return known if measured is None else _with_proteins(known, measured, data)


def _column(table: pd.DataFrame | None, name: str) -> dict[str, Rate]:
    if table is None or name not in table:
        return {}
    return dict(table[name].dropna().astype(float).to_dict())


def _with_decay(known: KnownRates, table: pd.DataFrame) -> KnownRates:
    wanted = table[~table["gene"].isin(list(known.d0))]
    fitted = mrna_decay(wanted, known.dilution)
    dilution = "plus dilution" if known.dilution else "without dilution (see --doubling-time)"
    genes = amount(len(fitted), "gene")
    notes = [f"d0 of {genes} is the decay after transcription stopped, {dilution}."]
    if stable := sorted(set(wanted["gene"]) - set(fitted)):
        notes.append(f"The decay table shows no decay of {', '.join(stable)}, so gives no d0.")
    return replace(known, d0=fitted | known.d0, notes=(*known.notes, *notes))


def _with_proteins(known: KnownRates, table: pd.DataFrame, data: TimeCourse) -> KnownRates:
    times = data.sampling_times
    means = zip(data.genes, time_means(data).mean, strict=True)
    mrna = {gene: trace for gene, trace in means if trace.any()}
    traces: dict[str, Profile] = {}
    for gene, rows in table[table["value"] > 0].groupby("gene"):
        if gene in mrna:
            levels = rows.sort_values("value").groupby("time")["value"].mean()
            traces[gene] = {"times": levels.index.astype(float).tolist(), "values": levels.tolist()}
    if not traces:
        raise InputError("The protein table has no positive level for any expressed gene.")
    fits = fit_translation(times, mrna, traces, known.d1, known.s1, known.dilution)
    d1 = known.d1 | {gene: fit.d1 for gene, fit in fits.items()}
    s1 = known.s1 | {gene: fit.s1 for gene, fit in fits.items()}
    detected = [
        np.array([rate_at(rates[gene], times).mean() for gene in fits])
        for rates in (traces, d1, s1)
    ]
    undetected = [gene for gene in mrna if gene not in d1]
    for gene in undetected:
        d1[gene], made = undetected_rates(float(mrna[gene].mean()), *detected)
        s1.setdefault(gene, made)
    varying = [sum(isinstance(rates[gene], dict) for gene in fits) for rates in (s1, d1)]
    note = (
        f"{len(fits)} measured proteins were fitted, {varying[0]} with a varying s1 and "
        f"{varying[1]} with a varying d1; {len(undetected)} others were taken to be too scarce "
        "to detect."
    )
    return replace(known, d1=d1, s1=s1, proteins=traces, notes=(*known.notes, note))
