"""The page as it is deployed: with a token, and behind nginx under a sub-path."""

import re
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kgqa.interfaces.web.server import Access, create_app

TOKEN = "sésame"
NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
MANUAL = Path(__file__).parents[5] / "docs" / "page.md"


@pytest.fixture(scope="module")
def locked(example, serving):
    with serving(create_app(example, Access(token=TOKEN))) as port:
        yield port


@pytest.fixture(scope="module")
def proxied(locked, tmp_path_factory):
    """nginx, with the manual's own settings."""
    if not NGINX:
        pytest.skip("nginx is not installed")
    folder = tmp_path_factory.mktemp("nginx")
    location = re.search(r"```nginx\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1].replace("8000", str(locked))
    scratch = "".join(f"{name}_temp_path {folder};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    http = f"access_log off; {scratch} server {{ listen {address}; location / {{ return 404; }} {location} }}"
    (folder / "conf").write_text(f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {http} }}")
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", folder / "conf"]) as nginx:
        while nginx.poll() is None and not (folder / "pid").exists():  # It is written once nginx listens.
            time.sleep(0.01)
        assert nginx.poll() is None
        yield f"http://{address}/tools/kgqa"
        nginx.kill()


def unlock(page, token):
    page.fill("#token", token)
    page.keyboard.press("Enter")


def test_a_wrong_token_is_called_wrong_and_a_pasted_space_is_dropped(page, locked):
    page.goto(f"http://127.0.0.1:{locked}/#ask=Who directed Alien?")
    expect(page.locator("#token-message")).to_contain_text("needs its access token")
    unlock(page, "guess")
    expect(page.locator("#token-message")).to_contain_text("token is wrong")
    expect(page.locator("#token")).to_be_focused()
    unlock(page, f" {TOKEN} ")
    expect(page.locator("h2")).to_have_text("Ridley Scott")


def test_behind_nginx_under_a_sub_path(page, proxied):
    page.goto(proxied)
    unlock(page, TOKEN)
    expect(page.locator("svg")).to_contain_text("directed by")
    page.fill("#question", "Who directed interst")
    page.get_by_role("option").click()
    page.keyboard.press("Enter")
    page.locator("h2 a", has_text="Christopher Nolan").click()
    expect(page.locator("dl")).to_contain_text("London")
    page.evaluate("history.back()")
    expect(page.locator(".evidence")).to_contain_text("Interstellar")
    page.reload()
    expect(page.locator(".answer h2")).to_have_text("Christopher Nolan")
    assert page.url.startswith(f"{proxied}/#ask=")
