"""One headless Chromium for all the page's tests. Each test has a tab of its own."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
ONLY_LOOPBACK = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM, args=ONLY_LOOPBACK) as launched:
        yield launched.new_context(viewport={"width": 360, "height": 700})


@pytest.fixture
def page(browser, address):
    """A phone's screen. A script error, a breach of the page's policy or a request elsewhere fails the test."""
    tab, problems = browser.new_page(), []
    tab.set_default_timeout(60_000)
    tab.on("pageerror", problems.append)
    tab.on("console", lambda message: "Failed to load resource" in message.text or problems.append(message.text))
    tab.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(sent.url))
    yield tab
    tab.close()
    assert not problems


@pytest.fixture
def shown(page, address):
    """Shows a result as the reply to its question."""

    def show(result, **more):
        page.route("**/ask", lambda route: route.fulfill(json=result.to_dict() | more))
        page.goto(f"{address}/#ask=x")
        page.wait_for_selector(".result")
        return page

    return show
