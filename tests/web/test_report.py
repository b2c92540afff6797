import re

from playwright.sync_api import expect

from sinterwatch.web.views import report
from tests.support.browser import watched_page


def test_the_report_is_shown_and_prints_on_one_page(plant, server, browser):
    plant.raise_alarm()
    for camera in ("strand2", "strand3", "strand4"):
        plant.tip("over", camera=camera)
    with watched_page(browser, server.url) as page:
        page.goto("/")
        page.get_by_role("link", name="Report").click()
        sheet = page.frame_locator("iframe")
        expect(sheet.locator(".warning")).to_contain_text("SIMULATED")
        expect(sheet.locator("tr", has_text="strand1/abnormal")).to_contain_text("not acknowledged")
        page.goto(page.get_by_role("link", name="Open to print").get_attribute("href"))
        firsts = page.locator(".strand figure:first-child img")
        assert firsts.evaluate_all("all => all.map(each => each.naturalWidth > 0)") == [True] * 4
        for paper in ("A4", "Letter"):
            assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_a_span_that_cannot_be_shown_is_refused_with_its_cause(plant, client, monkeypatch):
    for path in ("/report", "/report/sheet"):
        answer = client.get(path, params={"since": "2026-03-02", "until": "2026-03-01"})
        assert (answer.status_code, "must be before its end" in answer.text) == (400, True)
        assert client.get(path, params={"since": "soon"}).status_code == 400
    plant.tip()
    monkeypatch.setattr(report, "MAX_VERDICTS", 0)
    assert "use `sinterwatch report`" in client.get("/report/sheet").text
