"""Getting about: the overview, names, entities, links, sentences and failures."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from kgqa.interfaces.web.server import Access, create_app

ALIEN, KENYA = "Who directed Alien?", "What is the capital of Kenya?"


def ask(page, question):
    page.fill("#question", question)
    page.keyboard.press("Enter")


def test_the_overview_leads_to_examples_kinds_and_relations(page, address):
    page.goto(address)
    expect(page.locator("svg")).to_contain_text("directed by")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.locator(".chips a").first.click()
    expect(page.locator(".answer")).to_be_visible()
    page.go_back()
    page.locator("svg a", has_text="film").click()
    expect(page.locator("thead")).to_contain_text("release year")
    page.go_back()
    page.get_by_label("Filter the rows").last.fill("directed")
    page.locator("td a", has_text="directed by").click()
    expect(page.locator(".bars")).to_contain_text("Ridley Scott")


def test_names_complete_and_open_to_facts_and_similar_entities(page, address):
    page.goto(f"{address}/#entity=Kenya")
    page.locator("#question").press_sequentially("Where was ridley sc")
    page.get_by_role("option", name="Ridley Scott").click()
    expect(page.locator("#question")).to_have_value("Where was Ridley Scott")
    page.fill("#question", "interst")
    expect(page.get_by_role("option")).to_contain_text(["Interstellar"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Interstellar")
    expect(page.locator(".chips a")).to_have_count(10)
    page.locator("dd a", has_text="Christopher Nolan").click()
    expect(page.locator("h2")).to_be_focused()
    page.get_by_label("connected to").fill("London")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Christopher Nolan —birthplace→ London")


def test_a_graph_with_markup_and_a_gap(own_kb, serving, page):
    markup = "</script><img src=x onerror=document.title=1>"
    people = [(f"person {n}", f"firm {n % 6}", f"town {n % 3}") for n in range(60)]
    facts = [(person, "works for", firm) for person, firm, _ in people] + [(markup, "works for", "firm 0")]
    facts += [(person, "lives in", town) for person, _, town in people]
    own_kb.update([pd.DataFrame(facts, columns=["head", "relation", "tail"])])
    with serving(create_app(own_kb, Access())) as port:
        page.goto(f"http://127.0.0.1:{port}/#entity=firm+0")
        page.locator("dd a", has_text="1 more").click()
        page.locator("td a", has_text="onerror").click()
        expect(page.locator("h2")).to_have_text(markup)
        expect(page.locator(".predictions li").first).to_contain_text("lives in → town 0 predicted")
        assert "town 0" not in page.inner_text("dl") and page.locator("img").count() == 0


def test_results_have_links_and_survive_reload_and_back(page, address):
    page.goto(address)
    ask(page, ALIEN)
    expect(page.locator(".answer h2")).to_have_text("Ridley Scott")
    link = page.url
    assert page.locator("h2").bounding_box()["y"] < 150
    expect(page.locator("#announcement[role=status]")).to_contain_text("Ridley Scott")
    expect(page.locator("#question")).to_be_focused()
    ask(page, KENYA)
    expect(page.locator("h2")).to_have_text("Nairobi")
    page.reload()
    expect(page.locator("h2")).to_have_text("Nairobi")
    page.go_back()
    expect(page.locator("h2")).to_have_text("Ridley Scott")
    page.goto("about:blank")
    page.goto(link)
    expect(page.locator("h2")).to_have_text("Ridley Scott")
    expect(page.locator("#question")).to_have_value(ALIEN)


def test_sentences_neither_take_over_questions_nor_get_erased(page, address):
    sentences = "It rains.\nAusten wrote Emma."
    page.goto(f"{address}/#rank=")
    page.fill("#sentences", sentences)
    page.fill("#rank-question", "Who wrote Emma?")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("Austen wrote Emma.")
    page.click("text=Overview")
    page.locator(".chips a").first.click()
    expect(page.locator(".answer")).to_be_visible()
    ask(page, ALIEN)
    expect(page.locator("h2")).to_have_text("Ridley Scott")
    page.click("text=Rank sentences")
    expect(page.locator("#sentences")).to_have_value(sentences)


FAILURES = {
    "could not be reached": lambda route: route.abort(),
    "no reply from kgqa (status 502)": lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"),
    "failed with status 500": lambda route: route.fulfill(status=500, body="Internal Server Error"),
    "did not come from kgqa": lambda route: route.fulfill(body="<h1>Sign in</h1>"),
}


def test_failures_are_told_in_words_and_can_be_tried_again(page, address):
    page.goto(f"{address}/#entity=Atlantis")
    expect(page.locator(".failure")).to_contain_text("nothing called 'Atlantis'")
    for words, fail in FAILURES.items():
        page.route("**/ask", fail, times=1)
        ask(page, ALIEN)
        expect(page.locator(".failure")).to_contain_text(words)
    page.click("text=Try again")
    expect(page.locator("h2")).to_have_text("Ridley Scott")


@pytest.mark.parametrize("by_key", [False, True])
def test_a_hung_request_clears_the_old_answer_and_can_be_cancelled(page, address, by_key):
    page.goto(f"{address}/#ask={ALIEN}")
    expect(page.locator("h2")).to_have_text("Ridley Scott")
    held = []
    page.route("**/ask", lambda route: held.append(route))
    with page.expect_request("**/ask"):
        ask(page, KENYA)
    expect(page.locator("#view")).to_have_text("Working…Cancel")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/ask")):
        page.keyboard.press("Escape") if by_key else page.click("#cancel")
    expect(page.locator("h2")).to_have_text("Cancelled.")
    page.unroute_all(behavior="ignoreErrors")
