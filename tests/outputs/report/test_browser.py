"""The pages in Chromium, by themselves and inside the MLflow UI."""

import pytest
from playwright.sync_api import expect, sync_playwright

from shiftmon.outputs.history_page import history_page
from shiftmon.outputs.tracking import MonitorInfo, Tracking
from shiftmon.outputs.tracking.ui import serving_ui
from shiftmon.report import wording
from shiftmon.report.pages import notebook_view, window_page
from tests.outputs.review_samples import MARKUP, history, shifted, spike, stable
from tests.servers import free_port, program

LOOPBACK_ONLY = [
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
RESULT = shifted(MARKUP + "x" * 250)
PAST = history(stable(), RESULT, incidents=(spike(1, MARKUP, MARKUP),))
PATIENCE = 90_000


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)


@pytest.mark.parametrize("render", [window_page, notebook_view, lambda _: history_page(PAST)])
def test_names_stay_text_and_the_page_fits_a_narrow_frame_without_requests(browser, render):
    with browser.new_page(viewport={"width": 560, "height": 800}) as page:
        requests = []
        page.on("request", requests.append)
        page.set_content(render(RESULT))
        assert page.locator(".headline").inner_text() == wording.headline(RESULT)
        assert page.locator("img, script").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 560
        assert not requests


def test_mlflow_shows_the_curves_and_the_report_that_a_link_leads_to(browser, tmp_path):
    embedded = Tracking(tmp_path)
    embedded.store.connect()
    with serving_ui(embedded.store, free_port()) as address, browser.new_page() as page:
        served = Tracking(tmp_path, address)
        links = served.publish(MonitorInfo("loans"), PAST.windows, lambda _: PAST)
        link = links[None, PAST.windows[1].start]
        page.goto(link, timeout=PATIENCE)
        report = page.frame_locator("iframe").first
        expect(report.locator(".headline")).to_have_text(wording.headline(RESULT), timeout=PATIENCE)

        page.get_by_role("tab", name="Overview").click()
        expect(page.get_by_text(wording.headline(RESULT)).first).to_be_visible(timeout=PATIENCE)
        assert page.locator("img[src=x]").count() == 0

        client = served.store.client()
        experiment = client.get_experiment_by_name("shiftmon/loans").experiment_id
        (curves,) = client.search_runs([experiment], "tags.kind = 'curves'")
        page.goto(f"{address}/#/experiments/{experiment}/runs/{curves.info.run_id}/model-metrics")
        expect(page.locator(".js-plotly-plot .scatterlayer .js-line").first).to_be_attached(timeout=PATIENCE)
