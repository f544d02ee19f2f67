"""What a prediction rests on, in sentences for the user."""

from wasabi.arrays import Array
from wasabi.data.cells import CONTROL
from wasabi.data.names import listed
from wasabi.model.arms import Arm
from wasabi.model.condition import Condition, Schedule
from wasabi.prediction.ensemble import Ensemble
from wasabi.prediction.responses import reached


def assumptions(
    candidates: Ensemble, simulated: Ensemble, baseline: Condition, added: Condition, times: Array
) -> list[str]:
    """The notes on simulating some of the `candidates` with a perturbation `added`."""
    saved = simulated.networks[0].graph.get("arms", {})
    arms = {label: Arm.fitted(each) for label, each in saved.items()}
    notes = _of_the_networks(candidates, simulated)
    if baseline.arm not in (None, CONTROL) and len(arms) > 1:
        notes.append(f"The baseline is the arm {baseline.arm!r}.")
    if added.stimulus != baseline.stimulus:
        fitted = [baseline.stimulus, *(arm.condition.stimulus for arm in arms.values())]
        notes += _of_the_stimulus(added.stimulus, fitted)
    for label, arm in arms.items():
        if added.genes and arm.condition.genes == added.genes and arm.efficiency < 0.95:
            notes.append(
                f"Here every cell is perturbed; in the arm {label!r} about {arm.efficiency:.0%} "
                f"were. --condition {label} simulates that arm as it was."
            )
    if candidates.result is not None and times[-1] > (end := candidates.sampling_times[-1]):
        notes.append(f"The data end at time {end:g}; later times are extrapolated.")
    if added.forced and added.start >= times[-1]:
        notes.append(
            "The perturbation starts after the last time asked for, and so shows no effect."
        )
    if added.forced and all(
        reached(n, added, baseline) <= added.forced for n in simulated.networks
    ):
        notes.append(
            f"No network has a target of {listed(sorted(added.forced))}, so no other gene follows."
        )
    return notes


def _of_the_networks(candidates: Ensemble, simulated: Ensemble) -> list[str]:
    count, used, scale = len(candidates.networks), len(simulated.networks), candidates.units.scale
    notes = []
    if used == 1:
        notes.append("One network was simulated, so there is no spread.")
    elif any(network not in candidates.networks for network in simulated.networks):
        notes.append("The spread is over the best network's posterior and the other candidates.")
    elif used < count:
        notes.append(f"{used} of the {count} candidates, taken by weight, stand for all.")
    if scale in ("ct", "log2", "log1p"):
        lower = ", on which a lower value is more expression" * (scale == "ct")
        notes.append(f"Means are taken on the data's {scale} scale{lower}.")
    return notes


def _of_the_stimulus(asked: Schedule, fitted: list[Schedule]) -> list[str]:
    doses, notes = {dose for each in fitted for dose in each.values()} - {0}, []
    if not doses:
        return ["The fitted cells had no stimulus, so the networks know nothing of its effect."]
    if set(asked.values()) - {0, *doses}:
        held = "one dose" if len(doses) == 1 else f"{len(doses)} doses"
        notes.append(
            f"The data hold {held}. Others are assumed to scale the logarithm of its effect."
        )
    if 0 in asked.values() and not any(0 in each.values() for each in fitted):
        notes.append("The stimulus is assumed to stop acting as soon as it is withdrawn.")
    return notes
