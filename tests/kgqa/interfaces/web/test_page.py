"""The page, in headless Chromium."""

import shutil
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from kgqa.api import Output
from kgqa.interfaces.output import write_html

MARKUP = "</script><img src=x onerror=document.title=1>"
CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])
        page, problems = browser.new_page(viewport={"width": 360, "height": 700}), []
        page.on("pageerror", problems.append)
        page.on("console", lambda message: problems.append(message.text))
        yield page
        assert not problems


def test_the_page_works_by_keyboard_on_a_narrow_screen(own_kb, page):
    own_kb.update([pd.DataFrame({"head": ["Mongolia"], "relation": "capital", "tail": MARKUP})])
    command = [sys.executable, "-m", "cli", "serve", "--kb", own_kb.folder, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address, requested = next(line.split()[-1] for line in server.stderr if "Serving on" in line), []
            page.on("request", lambda request: requested.append(request.url))
            page.goto(address)
            expect(page.locator("#examples button").first).to_be_visible(timeout=30_000)
            page.keyboard.type("What is the capital of Mongolia?\n")
            expect(page.locator("ol button").first).to_contain_text(MARKUP)
            expect(page.locator("svg")).to_contain_text("Mongolia")
            assert page.locator("img").count() == 0 and page.locator("tr").count() == 12
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.keyboard.press("Tab")
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
            expect(page.locator("h2")).to_contain_text(page.locator("#examples button").first.inner_text())
            page.click("summary")
            page.fill("#sentences", "It rains.\nAusten wrote Emma.")
            page.fill("#question", "Who wrote Emma?")
            page.keyboard.press("Enter")
            expect(page.locator("ol button").first).to_contain_text("Austen wrote Emma.")
            assert all(url.startswith(address) for url in requested)
        finally:
            server.terminate()


def test_a_saved_explanation_needs_no_server(example, page, tmp_path):
    write_html([example.rank("Who wrote Emma?", [MARKUP], explain=True)], Output(tmp_path / "why.html"))
    page.goto((tmp_path / "why.html").as_uri())
    expect(page.locator("ol button")).to_contain_text(MARKUP)
    expect(page.locator("table").first).to_contain_text("co-attention")
    assert page.locator("img").count() == 0
