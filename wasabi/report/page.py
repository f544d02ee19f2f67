"""`write_report`: what every page has, and the file."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from wasabi import plot
from wasabi.data import LIKELY
from wasabi.data.names import amount
from wasabi.loading import AnyResult
from wasabi.plot import graph, style
from wasabi.plot.genes import require, statuses
from wasabi.plot.layout import Layout, arrange
from wasabi.report import snapshot, time_course
from wasabi.report.svg import inline, page_style
from wasabi.results.files import StrPath, check_destination, replacing

LOWEST_SCORE = 0.1  # of the cut-off in the page
CONFIDENT = 0.9
MOST_ROWS = 5000
_WORTH_NAMING = 0.01
_COLUMNS = ["regulator", "target", "sign", "score"]
_KINDS = {"time-course": time_course, "snapshot": snapshot}
_STATUS_WORDS = {"regulated": "regulator found", **graph.STATUS_WORDS}


def write_report(result: AnyResult, path: StrPath, *, overwrite: bool = False) -> None:
    """Write a result's report to `path`, as one HTML file that needs no network or other file."""
    require(result)
    check_destination(path, overwrite)
    page = _render(result)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _render(result: AnyResult) -> str:
    kind, layout = _KINDS[result.kind], arrange(result, LOWEST_SCORE)
    with page_style():
        figures = {name: inline(getattr(plot, name)(result), name) for name in kind.PLOTS}
        figures["network"] = inline(graph.draw(result, layout), "network")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"number": _number, "count": amount}
    return environment.get_template(f"{result.kind}.html").render(
        result=result,
        figures=figures,
        verbs=style.SIGN_WORDS,
        status_words=_STATUS_WORDS,
        **_network(result, layout),
        **kind.details(result),
    )


def _network(result: AnyResult, layout: Layout) -> dict[str, Any]:
    scores, status = result.edges["score"], statuses(result)
    within_reach = int((scores > LOWEST_SCORE).sum())
    listed = result.edges.head(min(within_reach, MOST_ROWS))
    # A gene with no edge in the table can still name its best few regulators.
    rest = result.edges.iloc[len(listed) :]
    runners_up = rest[rest["score"] > _WORTH_NAMING].groupby("target", sort=False).head(3)
    return {
        "likely": int((scores > LIKELY).sum()),
        "confident": int((scores > CONFIDENT).sum()),
        "within_reach": within_reach,
        "lowest_score": LOWEST_SCORE,
        "edges": listed[_COLUMNS].to_dict("records"),
        "layout": layout,
        "genes_drawn": len({*layout.nodes} & {*result.data.genes}),
        "status": status.to_dict(),
        "status_counts": status.value_counts().to_dict(),
        "script_data": {
            "genes": [[gene, _STATUS_WORDS.get(status.get(gene), "")] for gene in result.best],
            "listed": listed[_COLUMNS].to_numpy().tolist(),
            "others": runners_up[_COLUMNS].to_numpy().tolist(),
            "drawn": layout.edges[_COLUMNS].to_numpy().tolist(),
            "nodes": layout.nodes,
        },
    }


def _number(value: float | None, digits: int = 3) -> str:
    return "\N{EN DASH}" if value is None or pd.isna(value) else style.number(value, digits)
