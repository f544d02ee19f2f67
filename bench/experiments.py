"""Simulated experiments from either of two simulators, and fits that are made only once."""

import argparse
import dataclasses
import functools
import importlib.util
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd

import wasabi
from bench import troubles as own
from bench.public import data_folder
from bench.troubles import Arm

FIRST_SEED = 1000  # no seed from here on took part in development
PAIR = ["regulator", "target"]
_ROOT = Path(__file__).parents[1]
_MEMORY = joblib.Memory(_ROOT / "build" / "experiments", verbose=0)


class Experiment(NamedTuple):
    """`cells` name their arm under `arm`; `factors` are the measured genes that can regulate."""

    cells: pd.DataFrame
    truth: pd.DataFrame
    factors: list[str]
    rates: pd.DataFrame

    @property
    def pooled(self) -> pd.DataFrame:
        return self.cells.drop(columns="arm")

    @property
    def knockouts(self) -> pd.DataFrame:
        return self.cells.rename(columns={"arm": "knockout"})


def experiment(options, seed, troubles=(), arms=None, *, cells=None, repeat=0) -> Experiment:
    """The network of `seed` under `arms` ({label: Arm}); each `repeat` draws other cells."""
    source, simulate = Path(own.__file__), _own
    if options.simulator == "external":
        source, simulate = _external_path(), _external
    arms, cells = arms or {"control": Arm()}, options.cells or cells or 200
    recipe = (seed, seed + 10**6 * repeat, options.genes, tuple(troubles), arms, cells)
    return Experiment(*_MEMORY.cache(simulate)(source.read_bytes(), *recipe))


def screen(seed: int, genes: int, arms: int, cells: int, troubles=("depth",)) -> Experiment:
    """Established knock-outs of the first `arms` - 1 genes and a control, read at one time."""
    names = own.circuit(seed, genes).names[: arms - 1].tolist()
    lines = {"control": Arm()} | {name: Arm(name, start=-np.inf) for name in names}
    recipe = (seed, seed, genes, troubles, lines, cells, (48,))
    table, *rest = _MEMORY.cache(_own)(Path(own.__file__).read_bytes(), *recipe)
    return Experiment(table.drop(columns="time"), *rest)


def _own(source, seed, draw, genes, troubles, arms, cells, times=own.TIMES):
    """`source`, the simulator's code, is there to renew the cache."""
    net = own.circuit(seed, genes)
    seen = net.measured(troubles)
    rates = pd.DataFrame({"d0": net.d0, "d1": net.d1}, net.names)[seen]
    factors = net.names[: net.factors][seen[: net.factors]].tolist()
    return (
        own.cells_of(net, draw, troubles, arms, times, cells),
        net.truth(troubles),
        factors,
        rates,
    )


def _external_path() -> Path:
    path = data_folder().parent / "tools" / "make_time_courses.py"
    if not path.exists():
        raise SystemExit(f"There is no {path}: use --simulator own.")
    return path


def _external(source, seed, draw, genes, troubles, arms, cells):
    spec = importlib.util.spec_from_file_location("make_time_courses", _external_path())
    tool = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(tool)
    net = tool.network(seed, genes)
    translated = {
        label: tool.Arm(
            arm.knockout and net.names.index(arm.knockout),
            stimulus_until=arm.until if arm.dose else -np.inf,
        )
        for label, arm in arms.items()
    }
    # It has no doses, but its stimulus is linear in the log odds, so a weaker edge is one.
    (dose,) = {arm.dose for arm in arms.values() if arm.dose} or {1.0}
    weights = np.vstack([net.weights[:-1], dose * net.weights[-1]])
    dosed = dataclasses.replace(
        net, weights=weights, basal=net.basal + (weights - net.weights)[-1] / 2
    )
    table = tool.sample(dosed, draw, troubles, translated, cells=cells)
    if "foreign" in troubles:
        other = dataclasses.replace(net, weights=0 * weights, basal=net.other_type)
        swapped = np.random.default_rng(draw).random(len(table)) < 0.05
        table[swapped] = tool.sample(other, draw, troubles, translated, cells=cells)[swapped]
    seen = tool.measured(net, troubles)
    rates = pd.DataFrame({"d0": net.d0, "d1": net.d1}, net.names).iloc[seen]
    factors = [net.names[gene] for gene in seen if gene < net.factors]
    return table.rename(columns={"knockout": "arm"}), tool.truth(net, troubles), factors, rates


def fit(options, data, **settings):
    """`wasabi.infer`, kept under build/ until the package's code changes."""
    settings = {"method": options.method} | settings
    folder = _ROOT / "build" / "fits" / _code_hash() / joblib.hash((data, settings))
    return wasabi.infer(data, out=folder, jobs=options.jobs, progress=False, **settings)


@functools.cache
def _code_hash() -> str:
    package = Path(wasabi.__file__).parent
    files = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".so", ".pyd"))
    return joblib.hash([path.read_bytes() for path in files])


def between_genes(edges: pd.DataFrame) -> pd.DataFrame:
    """The rows that join two different genes."""
    return edges[(edges.regulator != "stimulus") & (edges.regulator != edges.target)]


def pair_precision(result, truth: pd.DataFrame) -> float:
    """Average precision over pairs of genes."""
    return wasabi.evaluate(between_genes(result.edges), between_genes(truth)).average_precision


def judged(result, truth: pd.DataFrame) -> pd.DataFrame:
    """The `score` of each pair that is scored or `true`, without self-loops."""
    table = result.edges[[*PAIR, "score"]].merge(truth[PAIR].assign(true=1), "outer")
    table = table.fillna({"score": 0.0, "true": 0})
    return table[table.regulator != table.target]


def show(what: str, figure: float, *, least=None, most=None) -> None:
    """Print a figure beside its target, if it has one."""
    verdict = ""
    if least is not None:
        verdict = f"at least {least:<6.3g} {'met' if figure >= least else 'MISSED'}"
    if most is not None:
        verdict = f"at most  {most:<6.3g} {'met' if figure <= most else 'MISSED'}"
    if verdict and np.isnan(figure):
        verdict = verdict.replace("MISSED", "nothing to judge")
    print(f"{what:<72}{figure:>9.3f}  {verdict}".rstrip(), flush=True)


def show_calibration(name: str, edges: pd.DataFrame) -> None:
    """The share of true edges above 0.9 and 0.5, among rows of `judged`."""
    for cutoff, least in ((0.9, 0.9), (0.5, 0.7)):
        called = edges.true[edges.score > cutoff]
        show(
            f"{name}: true among the {len(called)} edges above {cutoff}", called.mean(), least=least
        )


def command_line(description: str, checks: dict) -> argparse.ArgumentParser:
    """The options that all of these benchmarks take."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("checks", nargs="+", choices=checks)
    add("--simulator", choices=["own", "external"], default="own", help=_SIMULATORS)
    add("--first-seed", type=int, default=FIRST_SEED)
    add("--seeds", type=int, help="how many; five for most checks")
    add("--genes", type=int, default=30, help="of a simulated network")
    add("--cells", type=int, help="at each time in each arm; of measured data, the most to use")
    add("--only", nargs="+", metavar="NAME", help="some of a check's settings or data sets")
    add("--method", default="joint")
    add("--jobs", type=int)
    return parser


_SIMULATORS = "bench/troubles.py, or tools/make_time_courses.py beside the data folder"


def run_checks(parser: argparse.ArgumentParser, checks: dict) -> None:
    options = parser.parse_args()
    for name in options.checks:
        print(f"{name}: {checks[name].__doc__}")
        checks[name](options)


def seeds(options, usual: int = 5) -> range:
    return range(options.first_seed, options.first_seed + (options.seeds or usual))


def chosen(options, names):
    """Those of `names` that --only leaves."""
    return [name for name in names if not options.only or name in options.only]


def measured(options, path: str) -> pd.DataFrame:
    """A public table, thinned to --cells per time and arm for a quick trial."""
    table = pd.read_csv(data_folder() / path)
    if options.cells:
        table = table.groupby([c for c in ("time", "knockout") if c in table]).head(options.cells)
    return table
