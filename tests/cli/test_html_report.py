"""report.html, opened in a real browser."""

import base64
import json
import shutil

import numpy as np
import pytest
from selenium import webdriver
from sklearn import metrics

ROWS = 1500
HOSTILE = "<script>console.error('ran')</script>"
IMAGE = "'\"><img src=x>"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "no-sandbox",
        "disable-gpu",
        "hide-scrollbars",
        "disable-dev-shm-usage",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


class Page:
    """Opening one checks that it is silent, asks for nothing and fits the screen. It leaves a screenshot."""

    def __init__(self, browser, folder, width=1200, scheme="light"):
        self.browser = browser
        send, url = browser.execute_cdp_cmd, (folder / "report.html").as_uri()
        send(
            "Emulation.setDeviceMetricsOverride",
            {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False},
        )
        send("Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        browser.get("about:blank")
        browser.get_log("performance")
        browser.get(url)
        events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
        requests = {
            event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"
        }
        assert requests - {"data:,"} == {url}
        assert browser.get_log("browser") == []
        assert self.value("document.documentElement.scrollWidth") <= width
        assert self.texts("script, img") == []
        picture = send("Page.captureScreenshot", {"captureBeyondViewport": True})["data"]
        (folder / f"{scheme}-{width}.png").write_bytes(base64.b64decode(picture))

    def value(self, expression):
        return self.browser.execute_script(f"return {expression}")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})].map(node => node.textContent)")

    def within(self, kind, title, selector):
        """The texts of `selector` in the first section or figure of that title."""
        parts = self.browser.find_elements("css selector", kind)
        part = next(one for one in parts if one.find_element("css selector", "h2, figcaption").text == title)
        return [node.get_property("textContent") for node in part.find_elements("css selector", selector)]


def write_sets(trainer, label, names=("x", "shifted", "kind")):
    """`label` maps a signal of 3 x + 2 [kind is "up"] to labels. Only `shifted` differs between the sets."""
    random, sets = np.random.default_rng(1), {}
    for name, shift in (("train", 0), ("valid", 1)):
        x, kind = random.random(ROWS), random.choice(["up", "down"], ROWS)
        columns = dict(zip(names, (x, random.normal(shift, 1, ROWS), kind), strict=True))
        columns |= {"w": random.integers(1, 4, ROWS), "query": np.arange(ROWS) // 25}
        sets[name] = columns | {"y": label(3 * x + 2 * (kind == "up"), random.normal(size=ROWS))}
        trainer.table(f"{name}.csv", sets[name])
    return sets["valid"]


def train(trainer, train=None, code=0, gates=(), **data):
    data = {"valid": "valid.csv", "weight": "w", "ignore": ["query"]} | data
    train = {"num_iterations": 40, "num_leaves": 6} | (train or {})
    return trainer.train(data=data, train=train, output={"report": "report.html"}, gates=gates, code=code)


def test_a_binary_report_is_right_in_light_and_dark_and_on_a_phone(trainer, browser):
    valid = write_sets(trainer, lambda signal, noise: (signal + noise > 3).astype(int))
    result = train(
        trainer,
        {"metric": ["binary_logloss", "auc"], "early_stopping_round": 5, "learning_rate": 0.5},
        gates=[{"metric": "auc", "min": 0.6}],
    )
    colours = set()
    for width, scheme in ((360, "light"), (1200, "dark"), (1200, "light")):
        page = Page(browser, trainer.folder, width, scheme)
        colours.add(page.value("getComputedStyle(document.body).backgroundColor"))
    assert len(colours) == 2
    assert page.texts("h2") == [
        "Gates",
        "Metrics",
        "Learning curves",
        "Fit",
        "Importance",
        "Effects",
        "Drift",
        "Columns",
        "Parameters",
    ]
    assert page.within("figure", "auc", "li") == ["valid", "train", f"best round: {result['best_iteration']}"]
    scores = trainer.predictions("valid.csv")
    area = metrics.roc_auc_score(valid["y"], scores, sample_weight=valid["w"])
    precision = metrics.average_precision_score(valid["y"], scores, sample_weight=valid["w"])
    assert page.within("figure", "ROC", "li") == [f"valid: area {area:.4g}"]
    rate = np.average(valid["y"], weights=valid["w"])
    legend = [f"valid: average {precision:.4g}", f"base rate: {100 * rate:.3g}%"]
    assert page.within("figure", "Precision and recall", "li") == legend


def test_eval_reports_thresholds_dates_and_axes_that_fit_a_rare_class(trainer, browser):
    random = np.random.default_rng(0)
    for name in ("train.csv", "valid.csv"):
        day = random.integers(0, 1000, 10_000)
        y = random.random(10_000) < 0.024 * (day / 1000) ** 2
        trainer.table(name, {"day": np.datetime64("2012-01-01") + day, "y": y.astype(int)})
    sections = {"train": {"num_iterations": 30, "num_leaves": 3}, "decision": {"threshold": {"min_recall": 0.5}}}
    result = trainer.train(data={"valid": "valid.csv"}, **sections)
    trainer.run("eval", "model.bin", "valid.csv", "--report", "report.html")
    page = Page(browser, trainer.folder)
    flagged = np.array(trainer.predict("valid.csv")["decision"]) == "1"
    shares = [flagged.mean(), y[flagged].mean(), flagged[y].mean(), flagged[~y].mean()]
    expected = [f"the model's: {result['decision']['threshold']:.4g}", *(f"{share:.1%}" for share in shares)]
    assert page.within("figure", "Thresholds on eval", "td[style]")[:5] == expected
    assert {"Gain", "Lift"} < set(page.texts("figcaption"))
    assert max(float(tick) for tick in page.within("figure", "Calibration", "text")[:-2]) < 0.1
    assert "e+09" not in page.value("document.body.textContent")
    assert page.within("section", "Columns", "td.number")[2] == "2012-01-01"
    assert "2013" in page.within("section", "Effects", "text")


def test_a_quantile_report_shows_coverage_in_place_of_residuals(trainer, browser):
    valid = write_sets(trainer, lambda signal, noise: signal + noise)
    train(trainer, {"objective": "quantile", "alpha": 0.8})
    page = Page(browser, trainer.folder)
    below = np.average(valid["y"] <= trainer.predictions("valid.csv"), weights=valid["w"])
    assert page.within("figure", "Coverage", "td") == ["valid", "at or below q_0.8", "80.0%", f"{below:.1%}"]
    assert "Residuals" not in page.texts("figcaption")


def test_a_drift_report_puts_the_changed_column_first(trainer, browser):
    write_sets(trainer, lambda signal, noise: signal + noise, ("x", HOSTILE, "kind"))
    train(trainer)
    trainer.run("drift", "model.bin", "valid.csv", "--report", "report.html", code=5)
    page = Page(browser, trainer.folder, 360)
    assert page.within("section", "Checks", "td")[:2] == ["failed", HOSTILE]
    assert page.texts("figcaption")[0] == HOSTILE


def test_a_regression_report_finds_the_effect_and_the_drift_that_were_planted(trainer, browser):
    write_sets(trainer, lambda signal, noise: signal + noise / 10)
    train(trainer, {"learning_rate": 0.3})
    page = Page(browser, trainer.folder)
    assert page.within("figure", "l2", "li") == ["valid", "train", "last round: 40"]
    assert "Residuals" in page.texts("figcaption")
    assert page.within("figure", "Share of gain", "dt")[:2] == ["kind", "x"]
    assert page.within("figure", "kind", "dt") == ["up", "down"]
    # Half of the rows are of each kind, give or take 3%.
    assert [float(effect) for effect in page.within("figure", "kind", "span")] == pytest.approx([1, -1], abs=0.1)
    assert page.within("section", "Drift", "td:first-child")[0] == "shifted"
    assert page.within("section", "Drift", "td:last-child") == ["large", "small", "small"]


def test_names_stay_text_in_a_rejected_multiclass_report(trainer, browser):
    classes = np.array([HOSTILE, "=1+1", IMAGE])
    valid = write_sets(
        trainer, lambda signal, noise: classes[np.digitize(signal + noise, [2, 3])], (HOSTILE, "=1+1", IMAGE)
    )
    train(trainer, gates=[{"metric": "multi_error", "max": 0.001}], code=5)
    page = Page(browser, trainer.folder, 360)
    assert page.texts("header strong") == ["Rejected: 1 of 1 gates failed."]
    assert page.within("section", "Columns", "td:first-child") == [HOSTILE, "=1+1", IMAGE]
    assert page.within("section", "Fit", "td:first-child") == sorted(classes)
    predicted = trainer.predict("valid.csv", "--verbatim", model="model.bin.rejected")["prediction"]
    expected = metrics.confusion_matrix(valid["y"], predicted, sample_weight=valid["w"])
    assert page.within("section", "Fit", "td.number") == [f"{count:,}" for count in expected.flat]


def test_a_ranking_report_shows_relevance_falling_with_rank(trainer, browser):
    write_sets(trainer, lambda signal, noise: np.digitize(signal + noise / 4, [2, 3, 4]))
    train(trainer, {"objective": "lambdarank"}, group="query", ignore=["w"], weight=None)
    points = Page(browser, trainer.folder).within("figure", "Relevance by rank", "circle")
    relevance = [float(point.split(", ")[1]) for point in points]
    assert len(relevance) == 20
    assert relevance[0] > 2.5 > relevance[9] > 0.5 > relevance[19]


@pytest.mark.parametrize("valid", ["valid.csv", None])
def test_a_model_with_nothing_to_learn_still_gets_a_sound_page(trainer, browser, valid):
    write_sets(trainer, lambda signal, _: np.full_like(signal, 1e12 + 0.5))
    train(trainer, {"objective": "regression", "num_iterations": 1}, valid=valid)
    assert Page(browser, trainer.folder).within("section", "Importance", "p") == ["No tree has a split."]
