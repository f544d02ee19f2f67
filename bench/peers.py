"""CARDAMOM and Harissa, called with their own defaults on a table of counts."""

import contextlib
import io

import cardamom
import harissa
import numpy as np
import pandas as pd

PEERS = {"CARDAMOM": cardamom.NetworkModel, "Harissa": harissa.NetworkModel}

# From the simulation script that comes with Ventre et al. (2023).
_AMPLIFICATION, _BASAL_KEPT, _DIAGONAL_SHIFT = 10, 2.5, 0.6


def fit(peer: str, cells: pd.DataFrame):
    """The peer's fitted model; `cells` has the time, then a column per gene."""
    model = PEERS[peer](cells.shape[1] - 1)
    with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
        model.fit(cells.to_numpy(float))
    return model


def edges(model, cells: pd.DataFrame) -> pd.DataFrame:
    """A fitted peer's interactions, ranked by their size."""
    names = ["stimulus", *cells.columns[1:]]
    table = pd.DataFrame(model.inter[:, 1:], names, names[1:]).stack().reset_index()
    table.columns = ["regulator", "target", "theta"]
    return table.assign(sign=np.where(table.theta < 0, "-", "+"), score=table.theta.abs())


def cardamom_simulation(cells: pd.DataFrame, rates: pd.DataFrame, count: int) -> pd.DataFrame:
    """`count` cells per time from CARDAMOM's fit, simulated by Harissa as its authors do.

    Each starts from an observed cell of the first time. `rates` has d0 and d1 by gene.
    """
    fitted, genes = fit("CARDAMOM", cells), cells.shape[1] - 1
    basal, kept = _AMPLIFICATION * fitted.basal, _BASAL_KEPT / (genes + 1)
    theta = _AMPLIFICATION * fitted.inter + (1 - kept) * np.diag(basal)
    theta[1:, 1:] /= 1 - _DIAGONAL_SHIFT * kept
    np.fill_diagonal(theta, theta.diagonal() * (1 - _DIAGONAL_SHIFT * kept))
    model = harissa.NetworkModel(genes)
    model.a, model.basal, model.inter = fitted.a, kept * basal, theta
    model.d[:, 1:] = rates.loc[cells.columns[1:], ["d0", "d1"]].to_numpy().T
    proteins = fitted.data_bool / fitted.data_bool.max(axis=0)

    random, values = np.random.default_rng(0), cells.to_numpy(float)
    times = np.unique(cells.time)
    paths = []
    for cell in random.choice(np.flatnonzero(cells.time == times[0]), count):
        later = model.simulate(times[1:] - times[0], values[cell], proteins[cell], use_numba=True)
        paths.append(np.vstack([values[cell, 1:], random.poisson(later.m)]))
    simulated = pd.DataFrame(np.concatenate(paths), columns=cells.columns[1:])
    simulated.insert(0, "time", np.tile(times, count))
    return simulated
