"""The order in which waves are explained, and the edges that may explain each."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from wasabi.data.cells import STIMULUS
from wasabi.model.edge_prior import EdgePrior
from wasabi.waves import Waves

MAX_REGULATORS = 40  # per wave; those whose timing is closest to the middle of the window

Option = tuple[tuple[str, int], ...]
"""The (regulator, sign) of each edge to add to a gene. The empty option adds none."""


class WaveStep(NamedTuple):
    """Give `gene` the edges of one of `options`, judged on the samples up to the time `end`."""

    gene: str
    end: float
    options: tuple[Option, ...]


def schedule(
    waves: Waves, prior: EdgePrior, self_activating: Collection[str], last: float
) -> list[WaveStep]:
    """The steps of the search: flat genes, early genes, the other waves in order, readouts."""
    return list(_Planner(waves, prior, self_activating).steps(last))


class _WaveRow(NamedTuple):
    gene: str
    wave: int
    direction: str
    end: float
    promoter_time: float
    protein_time: float
    protein_direction: str


class _Planner:
    def __init__(self, waves: Waves, prior: EdgePrior, self_activating: Collection[str]) -> None:
        self._classes, self._windows, self._prior = waves.classes, waves.windows, prior
        self._self_activating = self_activating
        self._directed = prior.directed
        rows = list(map(_WaveRow._make, waves.table[list(_WaveRow._fields)].to_numpy()))
        self._waiting = sorted(
            (row for row in rows if not np.isnan(row.promoter_time)),
            key=lambda row: self._classes[row.gene] == "readout",
        )
        # The protein waves that the network gives so far: at first, those without a promoter wave.
        self._causes = [row for row in rows if self._classes[row.gene] == "flat"]
        self._placed = {STIMULUS, *self._classes.index[self._classes == "flat"]}
        self._added: set[tuple[str, str]] = set()

    def steps(self, last: float) -> Iterator[WaveStep]:
        last_wave = {row.gene: row.wave for row in self._waiting}
        for gene in self._classes.index[self._classes == "flat"]:
            yield WaveStep(gene, last, ((),))
        while self._waiting:
            ready = (n for n, wave in enumerate(self._waiting) if self._is_ready(wave))
            wave = self._waiting.pop(next(ready, 0))
            end = last if wave.wave == last_wave[wave.gene] else wave.end
            required = list(self._required_steps(wave.gene, end, self._placed | {wave.gene}))
            yield from required
            options = self._options(wave)
            if len(options) > 1 or not required:
                yield WaveStep(wave.gene, end, options)
            self._placed.add(wave.gene)
            if self._classes[wave.gene] != "readout":
                self._causes.append(wave)
        for gene in self._classes.index:
            yield from self._required_steps(gene, last, self._placed)

    def _is_ready(self, wave: _WaveRow) -> bool:
        """A wave waits for its gene's earlier ones, and for a required cause of its own."""
        if wave.wave > 1 and any(w.gene == wave.gene and w.wave < wave.wave for w in self._waiting):
            return False
        needed = set(self._missing(wave.gene)) - {wave.gene}
        if not needed or needed & self._placed:
            return True
        low, high = self._windows.lags_at(wave.promoter_time)
        lags = (wave.promoter_time - w.protein_time for w in self._waiting if w.gene in needed)
        return not self._directed and not any(low <= lag <= high for lag in lags)

    def _missing(self, gene: str) -> list[str]:
        return [name for name in self._prior.required_of(gene) if (name, gene) not in self._added]

    def _required_steps(self, gene: str, end: float, available: set[str]) -> Iterator[WaveStep]:
        # The stimulus comes first, and a gene's own protein last.
        for name in sorted(self._missing(gene), key=lambda name: (name != STIMULUS, name == gene)):
            if name in available:
                self._added.add((name, gene))
                yield WaveStep(
                    gene, end, tuple(((name, s),) for s in self._prior.signs(name, gene))
                )

    def _options(self, wave: _WaveRow) -> tuple[Option, ...]:
        gene, sign = wave.gene, 1 if wave.direction == "+" else -1
        stimulus = [(STIMULUS, sign)] if self._is_open(STIMULUS, gene, sign) else []
        looped = wave.wave == 1 and gene in self._self_activating and self._is_open(gene, gene, 1)
        low, high = self._windows.lags_at(wave.promoter_time, self_activated=looped)
        causes = sorted(
            self._possible_causes(wave, sign), key=lambda c: abs(c[0] - (low + high) / 2)
        )
        timely = [edge for lag, edge in causes if low <= lag <= high]
        if wave.wave == 1 and wave.promoter_time < self._windows.early and stimulus:
            edges = stimulus
        elif not timely:
            # Something caused the wave: weigh all that could, however unusual the delay.
            edges = stimulus + [edge for _, edge in causes]
        else:
            edges = stimulus * self._windows.may_be_early(wave.promoter_time) + timely
        options: list[Option] = [
            (),
            *((edge,) for edge in [*dict.fromkeys(edges)][:MAX_REGULATORS]),
        ]
        if looped:
            # A loop amplifies another cause, which may be an edge that is already required.
            caused = any(target == gene for _, target in self._added)
            options += [(*option, (gene, 1)) for option in options if option or caused]
        return tuple(options)

    def _possible_causes(
        self, wave: _WaveRow, sign: int
    ) -> Iterator[tuple[float, tuple[str, int]]]:
        """The delay after each protein wave, and the edge by which it would give this wave."""
        for cause in self._causes:
            effect = sign if cause.protein_direction == "+" else -sign
            lag = wave.promoter_time - cause.protein_time
            is_other = cause.gene != wave.gene
            if is_other and not np.isnan(lag) and self._is_open(cause.gene, wave.gene, effect):
                yield lag, (cause.gene, effect)

    def _is_open(self, regulator: str, gene: str, sign: int) -> bool:
        is_required = self._prior.log_odds[self._prior.at(regulator, gene)] == np.inf
        return not is_required and sign in self._prior.signs(regulator, gene)
