"""Time, memory and precision of `wasabi.infer` on random trees, each in a process of its own.

python -m bench.scale [GENESxCELLS ...] [--jobs N]
"""

import argparse
import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import psutil

import wasabi

SIZES = ("10x1000", "100x1000", "1000x1000", "10x10000", "10x100000", "100x10000", "1000x10000")


def measure(genes, cells, jobs):
    truth = wasabi.examples.tree(genes, seed=100)
    times = wasabi.examples.PAPER_TIMES
    data = wasabi.simulate(truth, times, cells // len(times), seed=100)
    peak, done = [0], threading.Event()

    def watch():
        me = psutil.Process()
        while not done.wait(0.1):
            try:
                peak.append(sum(p.memory_info().rss for p in (me, *me.children(recursive=True))))
            except psutil.NoSuchProcess:
                continue

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = wasabi.infer(data, jobs=jobs, progress=False)
    seconds = time.perf_counter() - start
    done.set()
    return seconds, max(peak) / 2**30, wasabi.evaluate(result, truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=SIZES)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for size in options.sizes:
        genes, cells = map(int, size.split("x"))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            task = pool.submit(measure, genes, cells, options.jobs)
            seconds, memory, score = task.result()
        print(
            f"{genes} genes, {cells} cells: {seconds:.1f} s, {memory:.2f} GiB, average precision "
            f"{score.average_precision:.3f} (chance {score.chance:.3f}), precision above 0.5 "
            f"{score.precision:.2f}"
        )


if __name__ == "__main__":
    main()
