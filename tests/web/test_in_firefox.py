"""One pass through what rests on the browser: the script, the trend's drawing and the layout."""

from datetime import timedelta

from sinterwatch.messages.envelope import utc_now
from tests.support.browser import LAPTOP, PHONE
from tests.support.busy_plant import fill_week
from tests.support.firefox import firefox


def test_an_operator_can_work_in_firefox(server, plant, tmp_path):
    start = utc_now() - timedelta(hours=17)
    fill_week(plant, bad_run=(start, start + timedelta(hours=1)))
    with firefox(tmp_path / "firefox") as tab:
        for view in ("", "cameras/strand1/aim", "cameras/strand1/label", "cameras/strand1/history"):
            tab.open(server.url + view, PHONE)
            assert 0 < tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], view

        tab.open(server.url, LAPTOP)
        tab.click("[href*='trend=7']")
        tab.wait_for("[href*='trend=7'][aria-current]")
        tab.click(".lane.abnormal path")
        tab.wait_for("tr[aria-current] .abnormal")

        tab.open(server.url, LAPTOP)
        plant.raise_alarm()
        tab.click("[value=acknowledge]")
        tab.wait_for(".alarm.acknowledged")
        server.stop()
        tab.wait_for("#lost")
        tab.wait_for("#tiles .when-stale")
        tab.click("[value=shelve]")
        tab.wait_for(".notice.refused")
