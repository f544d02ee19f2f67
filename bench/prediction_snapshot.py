"""Figure 4 of Ocone et al. (2015), predicted: `python -m bench.prediction_snapshot`.

The OR-gate loop is inferred from one snapshot, and SciPy solves the true one. Errors are in
percent of the range that Z, the target, covers with and without the perturbation.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.integrate import solve_ivp

import wasabi
from wasabi.snapshot import examples

DURATION = 30.0
TIMES = np.linspace(0, DURATION, 31)

# The keywords of `predict`, and the same change as those of `true_target`.
PERTURBATIONS = {
    "Y deleted": ({"knockout": "Y", "start": "before"}, {"alpha_y": 0}),
    "lambda x 3": ({"scale": {"lambda:Z": 3}}, {"decay": 0.75}),
    "kappas / 10, / 5": (
        {"scale": {"kappa:X->Z": 0.1, "kappa:Y->Z": 0.2}},
        {"kappa_x": 40, "kappa_y": 40},
    ),
}


def true_target(alpha_y=30.0, decay=0.25, kappa_x=400.0, kappa_y=200.0) -> np.ndarray:
    def rates(_, state):
        x, y, z = np.maximum(state, 0)
        gate = 1 - 1 / (1 + (x / kappa_x) ** 20) + 1 / (1 + (y / kappa_y) ** 10)
        return 80 - 0.1 * x, alpha_y * x**4 / (x**4 + 500**4) - 0.05 * y, 100 * gate - decay * z

    return solve_ivp(rates, (0, DURATION), [0, 0, 0], t_eval=TIMES, rtol=1e-8, max_step=0.1).y[2]


def errors(seed: int) -> dict[tuple[str, str], float]:
    cells, _ = examples.sample(examples.feed_forward_loop("OR"), 300, seed=seed)
    result = wasabi.infer_snapshot(cells, root="cell0", duration=DURATION, jobs=1, progress=False)
    found = {}
    for name, (keywords, changed) in PERTURBATIONS.items():
        effects = wasabi.predict(result, times=TIMES, **keywords).effects
        true = true_target(**changed)
        error = effects.query("gene == 'Z'")["perturbed"].to_numpy() - true
        error *= 100 / np.ptp([true, true_target()])
        found[name, "rms"], found[name, "worst"] = np.sqrt(np.mean(error**2)), np.abs(error).max()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    table = pd.DataFrame([errors(seed) for seed in parser.parse_args().seeds])
    table.columns = pd.MultiIndex.from_tuples(table.columns)
    print(pd.concat([table, table.agg(["mean", "max"])]).round(1).to_string())


if __name__ == "__main__":
    main()
