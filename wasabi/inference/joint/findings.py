"""The hidden state, the arms and the explained shares, as tables and as a network's attributes."""

from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from scipy.special import chdtrc

from wasabi.arrays import Array
from wasabi.data import LIKELY
from wasabi.data.cells import TimeCourse
from wasabi.estimation.populations import Populations
from wasabi.inference.joint import cells
from wasabi.inference.joint.context import Context
from wasabi.inference.joint.covariation import Covariation
from wasabi.inference.joint.likelihood import Particles
from wasabi.inference.joint.responses import discoveries
from wasabi.inference.joint.shifts import Shifts
from wasabi.inference.other_cells import population_table
from wasabi.model.condition import Condition

_FALSE_DISCOVERIES = 0.05
_SURE_EFFECT = 0.01  # the chance that an arm without any effect passes for having one


def cell_table(
    data: TimeCourse, populations: Populations, particles: Particles | None
) -> pd.DataFrame:
    """A row per cell; the columns that need a network are empty outside the main population."""
    table = population_table(data, populations)
    main = populations.of_cell == 0
    columns = {"own_time": data.times[main]}
    if particles is not None:
        context, hyper = particles.context, particles.hyper
        if hyper.delay or hyper.latency or hyper.unresponsive:
            columns["own_time"], never = cells.own_times(particles)
            columns |= {"unresponsive": never} if hyper.unresponsive else {}
        if context.started.any():
            samples = context.observed.samples
            acting = context.started[:, -1][samples.arm[samples.of_cell]]
            columns["perturbed"] = acting * cells.perturbed_probabilities(particles)
        scores = cells.factor_scores(context, hyper.loadings)
        columns |= {f"factor{number}": each for number, each in enumerate(scores.T, 1)}
    for name, column in columns.items():
        table[name] = np.nan
        table.loc[main, name] = column
    return table


def add_factors(graph: nx.DiGraph, context: Context, found: Covariation, loadings: Array) -> None:
    """Write the hidden factors; `loadings` also has those that only perturbations move."""
    observed, samples = context.observed, context.observed.samples
    if not loadings.size:
        return
    width = ((0, 0), (0, loadings.shape[1] - found.loadings.shape[1]))
    graph.graph["factors"] = {
        "times": samples.times[samples.time[samples.arm == 0]].tolist(),
        "scores": [np.pad(each, width).round(2).tolist() for each in found.scores],
    }
    if found.depths:
        graph.graph["factors"]["depths"] = [each.round(2).tolist() for each in found.depths]
        graph.graph["depth_sd"] = 0.0
    for name, row in zip(observed.genes, loadings.round(4).tolist(), strict=True):
        graph.nodes[name]["loadings"] = row


def add_shifts(graphs: list[nx.DiGraph], context: Context, shifts: list[Shifts]) -> None:
    """How arms and knock-outs move the factors."""
    for graph, own in zip(graphs, shifts, strict=True):
        for arm, row in zip(graph.graph.get("arms", {}).values(), own.of_arms, strict=False):
            arm |= {"shifts": row.round(4).tolist()} if row.any() else {}
        if own.of_knockouts.size:
            rows = own.of_knockouts.round(4).tolist()
            for name, row in zip(context.observed.genes, rows, strict=True):
                graph.nodes[name]["knockout_shifts"] = row


def arm_attributes(particles: Particles, labels: Sequence[str]) -> dict[str, dict[str, Any]]:
    """`graph["arms"]`, but for the effects, which differ between candidates."""
    context, observed = particles.context, particles.context.observed
    samples, line, efficiency = observed.samples, context.timeline, particles.hyper.efficiency
    arms: list[dict[str, Any]] = [{"condition": c.to_json()} for c in context.conditions]
    for arm, condition, share in zip(arms, context.conditions, efficiency.tolist(), strict=True):
        arm |= {"efficiency": share, "mrna": {}} if condition.genes else {}
    for gene, perturbations in context.perturbations.items():
        expected = particles.sample_means(gene, particles.fit_of(gene).regulators)
        for number, _, added in perturbations:
            after = line.times[samples.time] > line.scaled(context.conditions[number].start)
            if (weights := samples.cells * (samples.arm == number) * after).any():
                usual, seen = (
                    np.average(x, weights=weights) for x in (expected, observed.mean[gene])
                )
                made = efficiency[number] * (added * observed.bursts[gene] or usual)
                left = (seen - (1 - efficiency[number]) * usual) / made
                arms[number]["mrna"][observed.genes[gene]] = float(np.clip(left, 0, 100))
    return dict(zip(labels, arms, strict=True))


def arm_table(
    particles: Particles, conditions: dict[str, Condition], probability: Array
) -> pd.DataFrame:
    """A row per arm. `probability` (targets, causes) names an unmeasured gene's direct targets."""
    context, observed = particles.context, particles.context.observed
    p = chdtrc(1, context.contrasts.z**2)
    found = discoveries(p, _FALSE_DISCOVERIES)
    effect = discoveries(p, _SURE_EFFECT).any(axis=0)
    perturbs = np.array([bool(condition.genes) for condition in conditions.values()])
    direct = (probability[:, context.stimulus + 1 :] > LIKELY) @ context.acts[1:] > 0
    return pd.DataFrame(
        {
            "cells": np.bincount(observed.samples.arm, observed.samples.cells).astype(int),
            "effect": effect,
            "responding": found.sum(axis=0) * effect,
            "efficiency": np.where(effect & perturbs, particles.hyper.efficiency, np.nan),
            "direct_targets": [" ".join(np.compress(row, observed.genes)) for row in direct.T],
        },
        index=pd.Index(list(conditions), name="condition"),
    )


def explained_shares(particles: Particles) -> Array:
    """The share (genes,) of the variance between samples that a gene's edges give, without a drift.

    Sampling and library error count on neither side. It is NaN for a gene that does not respond.
    """
    context, observed = particles.context, particles.context.observed
    samples, shares = observed.samples, np.full(context.genes, np.nan)
    for gene in np.flatnonzero(context.responds).tolist():
        regulators = particles.fit_of(gene).regulators
        if regulators.drifts:
            plain = [regulators._replace(drifts=False)]
            regulators = particles.calibrate(gene, plain, {gene: 1}, []).fits[0].regulators
        mean, weights = observed.mean[gene], samples.cells * observed.usable[gene]
        library = (particles.hyper.library_sd * mean) ** 2 / samples.batches[samples.library]
        noise = observed.variance[gene] + library * (len(samples.batches) > 1)
        left, total = (
            np.average((mean - fitted) ** 2 - noise, weights=weights)
            for fitted in (
                particles.sample_means(gene, regulators),
                np.average(mean, weights=weights),
            )
        )
        driven = bool(set(regulators.causes) - {gene}) and total > 0
        shares[gene] = np.clip(1 - left / total, 0, 1) if driven else 0
    return shares
