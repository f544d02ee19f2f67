import shutil

import pandas as pd
import pytest

import wasabi


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    if (executable := next(found, None)) is None:
        pytest.skip("no Chromium or Chrome on the PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a result's report, and fails the test on any message, dialog or request."""
    context, path, trouble = browser.new_context(offline=True), tmp_path / "report.html", []

    def open_report(result):
        wasabi.write_report(result, path)
        page = context.new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, trouble.append)
        own = (path.as_uri(), "data:")
        page.on("request", lambda asked: asked.url.startswith(own) or trouble.append(asked.url))
        page.goto(path.as_uri())
        return page

    open_report.trouble = trouble
    yield open_report
    context.close()
    assert not trouble


def rows(page):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    table = page.locator("#edge-table tbody tr:not([hidden])").evaluate_all(cells)
    return [(row[0], row[2]) for row in table]


def pairs(edges):
    return list(zip(edges["regulator"], edges["target"], strict=True))


def test_awkward_names_stay_text(visit, result, awkward, tmp_path):
    page = visit(result)
    listed = page.locator("#gene-table td:first-child").all_text_contents()
    assert listed == list(result.data.genes) and set(awkward) < set(listed)
    assert set(awkward) < set(page.locator("#boxes title").all_text_contents())
    for figure in ("#drawing", "#fits"):
        assert {"=1+1", "$x_$"} < set(page.locator(f"{figure} text").all_text_contents())
    for name in awkward:
        page.fill("#search", name)
        assert page.locator("#card b").text_content() == name
    assert page.locator("script").count() == 2
    ids = page.locator("[id]").evaluate_all("all => all.map(each => each.id)")
    assert sorted(ids) == sorted(set(ids))
    result.save(tmp_path / "run")
    assert "'=1+1" in set(pd.read_csv(tmp_path / "run/edges.csv")["target"])


def test_an_error_in_the_page_would_be_noticed(visit, course):
    visit(course).evaluate("console.error('on purpose')")
    assert visit.trouble.pop().text == "on purpose"


def test_the_cutoff_filters_table_and_drawing(visit, large):
    result = large(30)
    page, counts = visit(result), set()
    for cutoff in (0.5, 0.9, 0.2):
        page.fill("#cutoff", str(cutoff))
        expected = pairs(result.edges[result.edges["score"] > cutoff])
        assert rows(page) == expected
        assert page.locator("#edges path:not(.off)").count() == len(expected)
        counts.add(len(expected))
    assert len(counts) == 3


def test_a_click_highlights_regulators_and_targets(visit, large):
    result = large(30)
    page, likely = visit(result), result.edges[result.edges["score"] > 0.5]
    gene = likely["regulator"][likely["regulator"] != "stimulus"].mode()[0]
    own = [pair for pair in pairs(likely) if gene in pair]
    label = page.locator("#drawing text", has_text=gene)
    label.scroll_into_view_if_needed()
    box = label.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert page.input_value("#search") == gene and rows(page) == own
    lit = page.locator("#drawing [id^=name-]:not(.faded) text").all_text_contents()
    assert {*lit} - {"stimulus"} == {name for pair in own for name in pair} - {"stimulus"}
    assert page.locator("#edges path:not(.off, .faded)").count() == len(own)
    page.fill("#search", "nothing like it")
    assert "No gene" in page.inner_text("#card")
    page.fill("#search", "")
    assert page.locator(".faded").count() == 0 and rows(page) == pairs(likely)


def test_a_thousand_genes_are_capped_but_all_can_be_found(visit, large):
    result = large(1000)
    page = visit(result)
    drawn = set(page.locator("#boxes title").all_text_contents()) - {"stimulus"}
    assert len(drawn) == 150 and "150 of the 1,000 genes" in page.inner_text(".limit")
    gene = min(set(result.data.genes) - drawn)
    page.fill("#search", gene.lower())
    (regulator,) = result.best.predecessors(gene)
    assert "not in the drawing" in page.inner_text("#card") and (regulator, gene) in rows(page)
    page.click("#fits .more")
    assert page.locator("#fits .folded").count() == 0


@pytest.mark.parametrize("genes", [1, 2, 3])
def test_few_genes_at_two_times(visit, genes):
    cells = wasabi.simulate(wasabi.examples.tree(genes), [0, 48], 50)
    page = visit(wasabi.infer(cells, candidates=2, jobs=1, progress=False))
    assert page.locator("#gene-table tbody tr").count() == genes
    assert page.locator("figure svg").count() == 5


def test_no_edge_at_all(visit):
    table = pd.DataFrame({"time": [0] * 30 + [9] * 30, "A": [0, 3, 7] * 20, "B": 0})
    page = visit(wasabi.infer(table, candidates=2, jobs=1, progress=False))
    assert "No edge is more likely than not" in page.inner_text("header")
    page.fill("#search", "B")
    assert "never detected" in page.inner_text("#card")
