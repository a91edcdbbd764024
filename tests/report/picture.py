"""Draws the README's picture from the eight scripted weeks: `tests/run -n0 tests/report/picture.py`."""

from tests.report.test_eight_weeks import live_through
from tests.support.tools import REPO


def test_draw_the_report(box, browser):
    box.project = box.repo("shop")
    live_through(box)
    browser.open(box.root / box.json("report", "--html")["page"], width=1100)
    bottom = browser.value("document.querySelector('.tiles').getBoundingClientRect().bottom")
    browser.screenshot(REPO / "docs/report.png", height=bottom + 12)
