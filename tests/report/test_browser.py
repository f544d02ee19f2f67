import re
import shutil
from dataclasses import replace

import numpy as np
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
        wasabi.write_report(result, path, overwrite=True)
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
    """In the table's order, with the stimulus last."""
    every = zip(edges["regulator"], edges["target"], strict=True)
    return sorted(every, key=lambda pair: pair[0] == "stimulus")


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
    assert page.locator("script:not([type])").count() == 1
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
        assert page.locator("#edges path:not(.off, .target)").count() == len(expected)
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
    assert page.locator("#edges path:not(.off, .faded, .target)").count() == len(own)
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
    page.click("#waves .more")
    assert page.locator("#waves .folded").count() == 0


@pytest.mark.parametrize("genes", [1, 2, 3])
def test_few_genes_at_two_times(visit, genes):
    cells = wasabi.simulate(wasabi.examples.tree(genes), [0, 48], 50)
    page = visit(wasabi.infer(cells, candidates=2, jobs=1, progress=False))
    assert page.locator("#gene-table tbody tr").count() == genes
    assert page.locator("figure svg").count() >= 5


def test_no_edge_at_all(visit):
    table = pd.DataFrame({"time": [0] * 30 + [9] * 30, "A": [0, 3, 7] * 20, "B": 0})
    page = visit(wasabi.infer(table, candidates=2, jobs=1, progress=False))
    assert "No edge is more likely than not" in page.inner_text("header")
    page.fill("#search", "B")
    assert "never detected" in page.inner_text("#card")


def test_the_page_says_first_how_far_to_believe_it(visit, screen):
    page = visit(screen)
    first = page.locator("main section").first
    assert first.get_attribute("id") == "belief"
    assert "support 1 of the 5 edges" in first.inner_text()
    assert {"Your cells", "Simulated cells"} < set(first.locator("text").all_text_contents())
    assert "Knock out G1" in first.inner_text() and "--rates" in first.inner_text()
    assert "24 to 96 h" in page.locator("#drawing text").all_text_contents()
    assert "no ranking" in page.inner_text("#consensus")
    assert "Weight" not in page.locator("#candidate-table").text_content()


def test_a_click_on_a_drawn_edge_shows_courses_arm_and_rivals(visit, screen):
    page = visit(screen)
    line = page.locator("#edges .target", has_text=re.compile("^G2 .* G3$"))
    page.locator("#drawing").scroll_into_view_if_needed()
    middle = """path => {
        const point = path.getPointAtLength(path.getTotalLength() / 3);
        const { x, y } = point.matrixTransform(path.getScreenCTM());
        return [x, y];
    }"""
    page.mouse.click(*line.evaluate(middle))
    card = page.locator("#card")
    assert card.locator(".chart .name").all_text_contents() == ["G2", "G3"]
    assert card.locator(".chart circle").count() == 2 * 2 * 3  # genes, arms and times
    assert "Supported by the G2 arm" in card.inner_text()
    card.get_by_text("G6 → (0.70)").click()
    assert "No clear change in the G6 arm" in card.inner_text()
    page.click("#close")
    assert card.is_hidden() and page.locator(".faded").count() == 0


def test_each_arm_is_shown_with_its_responding_genes(visit, screen):
    page = visit(screen)
    strong, silent = page.locator("#arm-table tbody tr").all_inner_texts()
    assert all(gene in strong for gene in ("G3", "G4")) and "G3" not in silent
    assert {"G2", "G6", "2 respond"} < set(page.locator("#arms text").all_text_contents())


def test_a_stimulus_edge_against_the_trend_is_marked_and_comes_last(visit, screen):
    edges = screen.edges.copy()
    edges.loc[edges["target"] == "G1", ["sign", "score"]] = "+", 1.0
    page = visit(replace(screen, edges=edges))
    assert "overall, G1 falls" in page.locator("#edge-table tbody tr").last.inner_text()


def test_a_finding_lists_all_its_genes(visit, course):
    page = visit(course)
    page.get_by_role("button", name="never detected").click()
    assert page.locator("#gene-table tbody tr:visible td:first-child").all_inner_texts() == ["mute"]


def test_a_snapshot_is_coloured_by_any_annotation(visit, snapshot):
    time = snapshot.cells["pseudotime"].to_numpy()
    stage = np.where(time < np.nanmedian(time), "<b>young", "adult")
    annotations = pd.DataFrame({"size": time.astype(str), "stage": stage, "lab": "one"})
    page = visit(replace(snapshot, data=replace(snapshot.data, annotations=annotations)))
    assert page.locator("#annotation option").all_text_contents() == ["size", "stage"]
    dots = page.locator("#coloured svg").last.locator("circle")
    fills = "dots => new Set(dots.map(dot => dot.getAttribute('fill'))).size"
    assert dots.evaluate_all(fills) > 20
    page.select_option("#annotation", "stage")
    assert dots.evaluate_all(fills) == 2 and dots.count() == np.isfinite(time).sum()
    assert page.inner_text("#coloured p").split() == ["●", "<b>young", "●", "adult"]


@pytest.mark.parametrize("name", ["joint", "marginal", "snapshot"])
def test_results_of_format_1_have_a_page_with_evidence(visit, name, pytestconfig):
    page = visit(wasabi.load(pytestconfig.rootpath / "tests" / "format1" / name))
    page.locator("#edge-table tbody tr").first.click()
    assert (
        page.locator("#card .chart polyline").count() >= 2 and page.locator(".findings li").count()
    )


def test_a_predictions_page_names_what_moves_and_what_it_rests_on(visit, screen):
    prediction = wasabi.predict(screen, knockout="G3", cells=200)
    page = visit(prediction)
    assert "Knock-out of G3" in page.inner_text("h1") and "G4" in page.inner_text(".answer")
    assert "G3 was never perturbed" in page.inner_text("#belief")
    listed = page.locator("#effect-table td:first-child").all_text_contents()
    assert listed == prediction.largest["gene"].tolist()
    for section in ("#fates", "#shift", "#courses"):
        assert page.locator(f"{section} figure svg").is_visible()


def test_a_predictions_headline_is_as_sure_as_the_networks_are(visit, screen):
    def headline(*networks):
        result = replace(screen, candidates=list(networks))
        return visit(wasabi.predict(result, knockout="G3", cells=200)).inner_text(".answer")

    without = screen.best.copy()
    without.remove_edges_from(screen.best.out_edges("G3"))
    assert "would follow" in headline(screen.best, screen.best.copy())
    assert "might follow" in headline(screen.best, without)


def test_awkward_names_stay_text_in_a_prediction(visit, result, awkward):
    page = visit(wasabi.predict(result, knockout=[awkward[0]], cells=50))
    assert awkward[0] in page.inner_text("h1") and page.locator("script").count() == 1


def test_hidden_state_is_named_with_its_genes(visit, screen):
    network = screen.best.copy()
    other = {gene: 500.0 if gene == "G5" else 0.1 for gene in screen.data.genes}
    network.graph["delay"] = {"mean": 7.0, "shape": 2.0}
    network.graph["populations"] = [
        {"name": "other", "share": 0.1, "mean": other, "dispersion": dict.fromkeys(other, 0.5)}
    ]
    network.graph["factors"] = {"times": [0.0], "scores": [[[-1.0, 0.0], [1.0, 0.0]]]}
    for gene in screen.data.genes:
        network.nodes[gene]["loadings"] = [0.9 if gene == "G4" else 0.1, 0.3]
    relay = {"source": "G2", "node": dict(network.nodes["G3"]), "edge": dict(network["G2"]["G3"])}
    network.graph["relays"], network["G2"]["G3"]["relay"] = {"relay1": relay}, "relay1"
    text = visit(replace(screen, candidates=[network] * 2)).inner_text("#belief")
    assert "7 h late" in text and "10% of the cells" in text and "high in G5" in text
    assert "between G2 and G3" in text
    assert "1 group of genes" in text and "led by G4" in text and "<code>" not in text
    assert "led by" not in visit(screen).inner_text("#belief")


def test_a_screen_without_times_has_pages_without_them(visit, screen):
    network = screen.best.copy()
    network.graph["timed"] = False
    late = screen.data.subset(screen.data.times == 96)
    data = replace(late, times=0 * late.times, timed=False, time_unit=None)
    untimed = replace(screen, data=data, candidates=[network] * 2, waves=screen.waves[:0])
    page = visit(untimed)
    assert "read at one time" in page.inner_text("header") and page.locator("#waves").count() == 0
    page.locator("#edge-table tr", has_text="supported by").click()
    assert page.locator("#card .chart circle").count() == 4
    page = visit(wasabi.predict(untimed, knockout="G2", start="before", cells=100))
    assert "most at" not in page.inner_text("main") and "G3" in page.inner_text(".answer")


def test_arms_may_lack_times_that_the_control_has_and_the_reverse(visit, screen):
    arms, times = screen.data.arms, screen.data.times
    absent = ((arms == "control") & (times == 24)) | ((arms == "G6") & (times != 24))
    page = visit(replace(screen, data=screen.data.subset(~absent)))
    assert page.locator("#arm-table td:first-child").all_text_contents() == ["G2"]
    page.locator("#edge-table tr", has_text="supported by").click()
    assert page.locator("#card .chart circle").count() == 2 * (2 + 3)


def test_a_snapshot_without_a_trajectory_says_so_and_shows_no_order(visit):
    noise = pd.DataFrame(np.random.default_rng(0).normal(10, 1, (200, 5)), columns=list("ABCDE"))
    page = visit(wasabi.infer_snapshot(noise.add_prefix("c", axis=0), root="c0", jobs=1))
    assert "no trajectory" in page.inner_text("#belief")
    assert "pseudotime" not in page.text_content("#drawing") and not page.locator("#fits").count()
