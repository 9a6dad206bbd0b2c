"""How each sort of result is shown."""

import csv
import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from kgqa.api import Output
from kgqa.interfaces.output import write_html
from kgqa.results import Answer, Attention, Explanation, Link, Result, Source

MARKUP = "</script><img src=x onerror=document.title=1>"
CAPITAL = {"follow": "capital", "of": "Kenya"}
PREDICTED = Answer("fact", "Mombasa", "Mombasa", 0.4, True, predicted=True, reasons=["It holds in 2 of 5 such cases."])


def table(rows, **fields):
    answers = [
        Answer("value", str(row[0]), str(row[0]), 1.0, True, False, [("a", "r", "b")], [("a", "r", "b")])
        for row in rows
    ]
    return Result(
        "q", "answered", None, answers, query={}, columns=["name", "price"], rows=rows, total=len(rows), **fields
    )


def column(page, number):
    return page.locator(f".rows tbody td:nth-child({number})")


def test_a_figure_that_was_worked_out_has_its_unit(shown):
    mean = replace(table([[7.5]], units=["£"]), columns=["average price"])
    assert shown(mean).inner_text(".answer h2") == "£7.5"


def test_an_answer_leads_and_other_readings_are_a_click_away(example, shown):
    result = replace(example.query(CAPITAL), question="The capital of Kenya in (1990)?", unused=["in (1990)"])
    nothing = Answer("fact", "Paris", "Paris", 0.001, False)
    other = {"understood": "the number of films", "query": {"count": {"all": "film"}}, "score": 0.2}
    page = shown(replace(result, answers=[*result.answers, nothing]), readings=[other])
    assert page.inner_text(".answer").startswith(f"Nairobi\n\nUnderstood as: {result.understood}")
    assert page.inner_text("mark.unused") == "in (1990)" and "Kenya —capital→ Nairobi" in page.inner_text(".evidence")
    assert "Paris" not in page.inner_text("#view") and "SELECT" not in page.inner_text("#view")
    page.click("summary:text('SPARQL')")
    expect(page.locator("pre")).to_have_text(result.sparql)
    page.click("text=the number of films")
    expect(page.locator("h2")).to_have_text(example.query(other["query"]).answers[0].text)
    expect(page.locator("#question")).to_have_value(result.question)
    assert page.locator(".evidence li").count() <= 8


@pytest.mark.parametrize("status", ["unsure", "no_answer", "answered"])
def test_guesses_and_predictions_do_not_look_like_answers(example, shown, status):
    result = example.query(CAPITAL)
    guessed = result.answers if status == "unsure" else []
    page = shown(replace(result, status=status, reason="Why not.", answers=[*guessed, PREDICTED]))
    assert page.locator(".answer").count() == 0 and "Nairobi" not in page.inner_text("#view")
    assert page.locator("h2").evaluate("title => getComputedStyle(title).fontWeight") == "400"
    assert "Mombasa" not in page.inner_text(".doubt") and "Why not." in page.inner_text("#announcement")
    expect(page.locator(".predictions li")).to_have_text("Mombasa predicted, 40%It holds in 2 of 5 such cases.")
    if guessed:
        page.click("text=Show the best guess")
        expect(page.locator("details").first).to_contain_text("Nairobi")


def test_a_table_sorts_filters_pages_and_downloads(shown):
    rows = [[f"item {n}", n * 7 % 1000] for n in range(997)] + [["=1+1", None], ['a "b",\nc', -2.5], [MARKUP, 5000]]
    page = shown(table(rows))
    expect(page.locator(".tools span")).to_have_text("1–25 of 1,000 rows")
    page.get_by_label("Next page").click()
    expect(column(page, 1).first).to_have_text("item 25")
    for first in ("-2.5", "5000"):
        page.click("th >> text=price")
        expect(column(page, 2).first).to_have_text(first)
    assert page.locator("img").count() == 0 and page.locator("figure").count() == 0
    with page.expect_download() as saving:
        page.click("text=Download CSV")
    with saving.value.path().open(encoding="utf-8-sig", newline="") as file:
        saved = list(csv.reader(file))
    assert (len(saved), saved[-2:]) == (1001, [['a "b",\nc', "-2.5"], ["'=1+1", ""]])
    page.get_by_label("Filter the rows").fill("ITEM 99")
    expect(page.locator(".tools span")).to_have_text("8 rows (1,000 in all)")


def test_rows_past_the_cut_are_fetched(example, page, address, monkeypatch):
    query = {"or": [{"all": kind.id} for kind in example.schema().kinds]}
    names = [name for (name,) in example.rows(query)]
    monkeypatch.setattr("kgqa.answering.reporting.MAX_LISTED", 30)
    page.goto(f"{address}/#{urlencode({'query': json.dumps(query)})}")
    expect(page.locator(".tools span")).to_have_text(f"1–25 of {len(names)} rows")
    page.get_by_label("Next page").click()
    expect(column(page, 1)).to_have_text(names[25:50])
    page.reload()
    page.get_by_label("Filter the rows").fill(names[-1])
    column(page, 1).get_by_text(names[-1], exact=True).click()
    expect(page.locator("h2")).to_have_text(names[-1])


def test_a_long_list_is_one_stop_for_tab_and_arrows_move_in_it(shown):
    rows = [[f"item {n}", n] for n in range(142)]
    page = shown(table(rows, sparql="SELECT", ids=[[name, None] for name, _ in rows]))
    page.focus("text=Download CSV")
    for key in ("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("tbody tr").nth(2)).to_have_text("a —r→ b")
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("summary").first).to_be_focused()


def test_grouped_numbers_get_bars_to_scale(shown):
    page = shown(table([["gain", 30], ["loss", -10]]), query={"columns": ["$each", {"sum": {}}]})
    gain, loss = (bar.bounding_box() for bar in page.locator(".bar").all())
    assert gain["width"] == pytest.approx(3 * loss["width"], abs=1)
    assert gain["x"] == pytest.approx(loss["x"] + loss["width"], abs=1)


def test_a_count_keeps_its_evidence_short(shown):
    facts = [(f"film {n}", "directed by", "Ann") for n in range(20)]
    count = Answer("count", "75", "75", 0.9, True, False, facts, facts)
    page = shown(Result("q", "answered", None, [count], query={}, columns=["films"], rows=[[75]], total=1))
    expect(page.locator(".evidence li")).to_have_count(1)
    assert "a sample of the 75" in page.inner_text(".evidence")


def test_a_sentence_stands_in_its_context(shown):
    source = Source("/docs/handbook.pdf", "Handbook", 4, 0, 9, ["Leave"])
    context = {"before": "Leave is paid.", "after": "Ask first.", "chain": [Link("Ann is staff.", None, "staff")]}
    page = shown(
        Result(
            "q", "answered", None, [Answer("sentence", 0, "Staff get 25 days.", 0.9, True, source=source, **context)]
        )
    )
    expect(page.locator("blockquote")).to_have_text(["Ann is staff.", "Leave is paid. Staff get 25 days. Ask first."])
    assert "Handbook › Leave (/docs/handbook.pdf, page 4)" in page.inner_text("#view")


def test_attention_has_a_legend_and_leaves_rounding_noise_unshaded(example, shown):
    weights = Attention(
        ["a", "b", "c", "d"], {"flat": [0.250001, 0.25, 0.249999, 0.25], "peaked": [0.85, 0.05, 0.05, 0.05]}
    )
    page = shown(replace(example.query(CAPITAL), explanation=Explanation(weights, weights)))
    page.click("summary:text('Attention')")
    expect(page.locator(".legend")).to_contain_text("an even share")
    heats = page.locator(".heat td").evaluate_all("cells => cells.map(cell => +cell.style.getPropertyValue('--heat'))")
    assert heats[:8] == [0, 0, 0, 0, 1, 0, 0, 0]


def test_a_saved_page_needs_no_server(example, page, tmp_path):
    results = [
        example.rank("Who wrote Emma?", [f"Austen wrote Emma. {MARKUP}"], explain=True),
        example.query({"all": "film"}),
    ]
    write_html(results, Output(tmp_path / "why.html"))
    page.goto((tmp_path / "why.html").as_uri())
    expect(page.locator("h2").first).to_contain_text(MARKUP)
    page.click("summary:text('Attention')")
    expect(page.locator(".heat").first).to_contain_text("co-attention")
    page.get_by_label("Filter the rows").fill("Interst")
    expect(column(page, 1)).to_have_text(["Interstellar"])
    assert page.locator("img, #view a").count() == 0
