"""Lessons and follow-ups on the page."""

import json
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from kgqa import KnowledgeBase
from kgqa.interfaces.web.server import Access, create_app


@pytest.fixture(scope="module")
def teachable(example, serving, tmp_path_factory):
    kb = KnowledgeBase(shutil.copytree(example.folder, tmp_path_factory.mktemp("taught") / "kb"))
    with serving(create_app(kb, Access(may_teach=True))) as port:
        yield f"http://127.0.0.1:{port}"


def ask(page, question):
    page.fill("#question", question)
    page.press("#question", "Enter")


def test_a_picked_reading_and_an_answer_are_taught_listed_and_forgotten(page, teachable, own_kb):
    picked = {"query": json.dumps({"follow": "capital", "of": "Kenya"}), "question": "<b>hub</b> of Kenya"}
    page.goto(f"{teachable}/#{urlencode(picked)}")
    page.click("text=Keep this reading")
    expect(page.locator(".answer")).to_contain_text("was taught (lesson 1)")
    ask(page, "Who helmed Alien?")
    page.click("text=Teach the right answer")
    page.fill("#teaching textarea", "Nobody At All")
    page.click("#teaching form button")
    expect(page.locator("#teaching")).to_contain_text("nothing called")
    page.fill("#teaching textarea", "Ridley Scott\n")
    page.click("#teaching form button")
    expect(page.locator(".answer")).to_contain_text("was taught (lesson 2)")
    page.click("nav >> text=Lessons")
    expect(page.locator("#view li").first).to_contain_text("<b>hub</b> of Kenya")
    page.get_by_label("Your word or phrase").fill("the Hexagon")
    page.get_by_label("What it means").fill("France")
    page.click("#alias-form button")
    expect(page.locator("#view h2")).to_have_text("3 lessons")
    page.get_by_label("Forget lesson 1").click()
    expect(page.locator("#view h2")).to_have_text("2 lessons")
    with page.expect_download() as saving:
        page.click("text=Export")
    assert [lesson.text for lesson in own_kb.import_lessons(saving.value.path())] == [
        "Who helmed Alien?",
        "the Hexagon",
    ]
    ask(page, "Whose brainchild is Alien?")
    page.click("text=Teach what it means")
    page.get_by_label("in plainer words").fill("Who directed Alien?")
    page.click("#teaching form button")
    expect(page.locator(".answer")).to_contain_text("was taught (lesson 4)")


def test_a_follow_up_has_a_link_of_its_own(page, address):
    page.goto(f"{address}/#{urlencode({'ask': 'What is the capital of Kenya?'})}")
    expect(page.locator(".answer h2")).to_have_text("Nairobi")
    ask(page, "what about France?")
    expect(page.locator(".answer h2")).to_have_text("Paris")
    link = page.url
    page.goto("about:blank")
    page.goto(link[:-4])
    expect(page.locator(".failure")).to_contain_text("link is damaged")
    page.goto(link)
    page.locator(".answer h2 a", has_text="Paris").click()
    page.locator("dd a", has_text="France").first.click()
    expect(page.locator("h2")).to_have_text("France")
    expect(page.locator("#question")).to_be_empty()
    ask(page, "What is its currency?")
    expect(page.locator(".answer h2")).to_have_text("euro")
    page.click("nav >> text=Lessons")
    expect(page.locator("#view")).to_contain_text("takes no lessons")
