"""How well the marginal method's best candidate fits measured time courses.

python -m bench.paper_data [NAME ...], with WASABI_DATA set to the folder of public data sets.
"""

import argparse
import time
from dataclasses import replace

import wasabi
from bench.public import data_folder
from wasabi.estimation.moments import winsorised
from wasabi.inference.fit import gene_distances
from wasabi.model.distance import Marginals

DATA_SETS = {
    "semrau2017": ("cells.csv", {}),
    "t2ec_zreika2022": ("cells.csv", {}),
    "bargaje2017": ("ct.csv", {"time": "h", "values": "ct"}),
}


def infer(name, **settings):
    file, reading = DATA_SETS[name]
    path = data_folder() / name / file
    return wasabi.infer(path, method="marginal", progress=False, **reading, **settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=DATA_SETS)
    parser.add_argument("--candidates", type=int)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for name in options.names:
        start = time.perf_counter()
        result = infer(name, candidates=options.candidates, jobs=options.jobs)
        seconds = time.perf_counter() - start
        # Another seed than the one that ranked the candidates, which flatters the winner.
        observed = Marginals(replace(result.data, values=winsorised(result.data.values)))
        fit = gene_distances(result.best, observed, seed=1, cells=2048).mean()
        print(
            f"{name}: {len(result.genes)} genes, {result.best.number_of_edges()} edges, "
            f"fit distance {fit:.3f} against {result.best.graph['unregulated_fit_distance']:.3f} "
            f"without any edge, {seconds:.0f} s"
        )


if __name__ == "__main__":
    main()
