"""`write_report`: what every page has, and the file."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from wasabi.data import LIKELY
from wasabi.data.cells import STIMULUS
from wasabi.data.names import amount
from wasabi.loading import AnyResult
from wasabi.plot import clouds, graph, style
from wasabi.plot.genes import require, statuses
from wasabi.plot.layout import Layout, arrange
from wasabi.prediction.effects import Prediction
from wasabi.report import prediction
from wasabi.report.inline import inline, page_style, with_code
from wasabi.report.snapshot import SnapshotPage
from wasabi.report.time_course import TimeCoursePage
from wasabi.results.files import StrPath, check_destination, replacing

LOWEST_SCORE = 0.1  # of the cut-off in the page
CONFIDENT = 0.9
MOST_ROWS = 5000
_WORTH_NAMING = 0.01
_MISSING = "\N{EN DASH}"
_COLUMNS = ["regulator", "target", "sign", "score"]
_STATUS_WORDS = {"regulated": "regulator found", **graph.STATUS_WORDS}


def write_report(result: AnyResult | Prediction, path: StrPath, *, overwrite: bool = False) -> None:
    """Write the page of a result or a prediction, as one HTML file that needs no other."""
    check_destination(path, overwrite)
    with page_style():
        if isinstance(result, Prediction):
            template, values = "prediction.html", prediction.values(result)
        else:
            require(result)
            template, values = f"{result.kind}.html", _of_result(result)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "number": _number,
        "percent": _percent,
        "count": amount,
        "code": with_code,
    }
    page = environment.get_template(template).render(values)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def _of_result(result: AnyResult) -> dict[str, Any]:
    page = TimeCoursePage(result) if result.kind == "time-course" else SnapshotPage(result)
    layout = arrange(result, LOWEST_SCORE)
    figures = {name: inline(figure, name) for name, figure in page.figures()}
    figures["network"] = inline(graph.draw(result, layout), "network")
    return {
        "result": result,
        "figures": figures,
        "verbs": style.SIGN_WORDS,
        "status_words": _STATUS_WORDS,
        **_network(result, layout, page),
        **page.values(),
    }


def _network(
    result: AnyResult, layout: Layout, page: TimeCoursePage | SnapshotPage
) -> dict[str, Any]:
    edges, status = result.edges, statuses(result)
    within_reach = int((edges["score"] > LOWEST_SCORE).sum())
    listed = edges.head(min(within_reach, MOST_ROWS))
    rest = edges.iloc[len(listed) :]
    # The stimulus's edges are the easiest to find, and would bury those between genes.
    listed = listed.sort_values("regulator", key=lambda names: names == STIMULUS, kind="stable")
    listed = listed.assign(remark=page.remarks(listed), gain=listed.get("prior_gain", 0.0))
    # A gene with no edge in the table can still name its best few regulators.
    runners_up = rest[rest["score"] > _WORTH_NAMING].groupby("target", sort=False).head(3)
    between = edges["score"][edges["regulator"] != STIMULUS]
    return {
        "likely": int((between > LIKELY).sum()),
        "confident": int((between > CONFIDENT).sum()),
        "from_stimulus": int((edges["score"] > LIKELY).sum() - (between > LIKELY).sum()),
        "within_reach": within_reach,
        "lowest_score": LOWEST_SCORE,
        "edges": listed.to_dict("records"),
        "remarked": listed["remark"].any(),
        "layout": layout,
        "genes_drawn": len({*layout.nodes} & {*result.data.genes}),
        "status": status.to_dict(),
        "status_counts": status.value_counts().to_dict(),
        "script_data": {
            "genes": [[gene, _STATUS_WORDS.get(status.get(gene), "")] for gene in result.best],
            "listed": listed[[*_COLUMNS, "remark", "gain"]].fillna(0).to_numpy().tolist(),
            "others": runners_up[_COLUMNS].to_numpy().tolist(),
            "drawn": layout.edges[_COLUMNS].to_numpy().tolist(),
            "nodes": layout.nodes,
            "colours": clouds.COLOURS,
            **page.evidence(listed),
        },
    }


def _number(value: float | None, digits: int = 3, unit: str = "") -> str:
    return _MISSING if value is None or pd.isna(value) else style.number(value, digits) + unit


def _percent(share: float) -> str:
    return _MISSING if pd.isna(share) else f"{share:.0%}"
