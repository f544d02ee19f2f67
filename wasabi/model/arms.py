"""How a condition acts on a network: as a fitted arm did, or as a new perturbation would."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx
import numpy as np

from wasabi.arrays import Array
from wasabi.data.cells import CONTROL
from wasabi.data.names import match_name
from wasabi.model.condition import BEFORE, Condition
from wasabi.model.editing import perturbed, scale
from wasabi.model.network import THETA_LIMIT, genes_of, rate_at

_LARGEST_SHIFT = 4.0  # natural log, by which shifted factors may raise a gene


@dataclass(frozen=True)
class Arm:
    """A condition with its consequences, as `wasabi.model.network` describes them."""

    condition: Condition
    efficiency: float = 1.0
    mrna: float | Mapping[str, float] | None = None
    effects: Mapping[str, float] = field(default_factory=dict)
    shifts: Sequence[float] = ()

    @classmethod
    def fitted(cls, saved: Mapping[str, Any]) -> Arm:
        """From an entry of `graph["arms"]`."""
        names = saved.keys() & {"efficiency", "mrna", "effects", "shifts"}
        return cls(Condition.from_json(saved["condition"]), **{name: saved[name] for name in names})

    @property
    def rewires(self) -> bool:
        return bool(self.condition.forced or self.effects)

    def rewired(self, network: nx.DiGraph) -> set[str]:
        """The network's genes on which it acts directly."""
        return {*self.condition.forced, *self.effects}.intersection(network)

    def applied_to(self, network: nx.DiGraph) -> nx.DiGraph:
        """The network of the perturbed cells."""
        untranslated = {} if self.mrna is None else self.condition.knockdown
        changed = perturbed(
            network, replace(self.condition, knockdown={}) if untranslated else self.condition
        )
        for gene, share in untranslated.items():
            scale(changed.nodes.get(gene, {}), ["s1"], share)
        for gene, effect in self.effects.items():
            node = changed.nodes.get(gene, {})
            fold = math.exp(min(max(effect, -THETA_LIMIT), THETA_LIMIT))
            node["beta_on"] = node.get("beta_on", 1.0) * fold
            node["beta_off"] = node.get("beta_off", 1.0) / fold
        return changed

    def mrna_left(self, genes: Sequence[str], times: Array) -> Array:
        """The factor (genes, times) on the mRNA that is measured in perturbed cells."""
        shares = self.mrna
        if not isinstance(shares, Mapping):
            shares = {} if shares is None else dict.fromkeys(self.condition.genes, shares)
        left = np.array([shares.get(gene, 1.0) for gene in genes])
        return np.where(times > self.condition.start, left[:, None], 1.0)

    def shifted(self, network: nx.DiGraph, loadings: Array, times: Array) -> Array:
        """The factor (genes, times) by which the shift of the hidden factors moves mRNA."""
        since = times - self.condition.start
        ramp = np.where(since > 0, rate_at(network.graph["factors"].get("ramp", 1.0), since), 0.0)
        logs = (loadings * self.shifts).sum(axis=1)
        return np.exp(np.minimum(logs[:, None] * ramp, _LARGEST_SHIFT))


def baseline(network: nx.DiGraph, label: str | None = None) -> Condition:
    """The condition that simulates a fitted arm; by default the control."""
    arms = network.graph.get("arms") or {CONTROL: {"condition": {}}}
    name = next(iter(arms)) if label is None else match_name(label, arms, "condition")
    fitted = Condition.from_json(arms[name]["condition"])
    is_implied = not network.graph.get("arms") or (label is None and fitted.forced)
    return Condition(stimulus=fitted.stimulus, arm=None if is_implied else name)


def perturbable(network: nx.DiGraph) -> list[str]:
    """The network's genes, and the unmeasured ones of which a fitted arm tells the effects."""
    return [*genes_of(network), *_unmeasured_arms(network)]


def _unmeasured_arms(network: nx.DiGraph) -> dict[str, Arm]:
    """By gene, the arms that perturbed only that gene, where it was not measured."""
    arms = map(Arm.fitted, network.graph.get("arms", {}).values())
    single = {arm.condition.genes[0]: arm for arm in arms if len(arm.condition.genes) == 1}
    return {gene: arm for gene, arm in single.items() if gene not in network}


def arms_under(network: nx.DiGraph, condition: Condition) -> list[Arm]:
    """The fitted arm that a condition builds on, if any, and then what the condition adds."""
    fitted = [] if condition.arm is None else [Arm.fitted(network.graph["arms"][condition.arm])]
    arms = [*fitted, _new_arm(network, condition)]
    if network.graph.get("timed", True):
        return arms
    return [replace(arm, condition=replace(arm.condition, start=BEFORE)) for arm in arms]


def _new_arm(network: nx.DiGraph, condition: Condition) -> Arm:
    """Each gene adds its share of a full knock-out's effects; over-expression reverses them."""
    effects: dict[str, float] = {}
    shifts = []
    for gene in condition.genes:
        lost = _lost(condition, gene)
        if gene in network:
            own = network.nodes[gene].get("knockout_shifts", ())
        else:
            arm = _unmeasured_arms(network)[gene]
            lost /= _lost(arm.condition, gene) or 1.0
            own = np.divide(arm.shifts, max(arm.efficiency, 0.5))  # A weak arm says little.
            for target, effect in arm.effects.items():
                effects[target] = effects.get(target, 0.0) + lost * effect
        shifts += [lost * np.asarray(own)] if len(own) else []
    return Arm(condition, effects=effects, shifts=np.sum(shifts, axis=0).tolist() if shifts else ())


def _lost(condition: Condition, gene: str) -> float:
    return 1 - condition.knockdown[gene] if gene in condition.knockdown else -1.0
