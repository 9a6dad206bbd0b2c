"""The shipped ranker on the example graph."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgqa import KgqaError, KnowledgeBase, Ranker
from kgqa.api import EXAMPLE_GRAPH
from kgqa.datasets import Question, read_lines
from kgqa.evaluation.reports import evaluate

SENTENCES = read_lines(EXAMPLE_GRAPH.with_name("answers.txt"))
MONA_LISA = "Who painted the Mona Lisa?"


def selected(result):
    return {answer.text for answer in result.answers if answer.selected}


@pytest.mark.parametrize(
    ("question", "answers"),
    [
        ("What is the capital of France?", {"Paris"}),
        ("which country is nairobi the capital of", {"Kenya"}),
        ("Which cities does the Danube flow through?", {"Budapest", "Ulm", "Vienna"}),
        ("where was Einstein born", {"Ulm"}),
        ("Who wrote Pride and Prejudise?", {"Jane Austen"}),
        ("Where was the author of Frankenstein born?", {"London"}),
        ("Which countries in Europe speak German?", {"Austria", "Germany"}),
        ("How many books did Charles Dickens write?", {"2"}),
    ],
)
def test_questions_are_answered_from_stored_facts(example, question, answers):
    result = example.ask(question)
    assert (result.status, selected(result)) == ("answered", answers)
    stored = {tuple(line.split("\t")) for line in read_lines(EXAMPLE_GRAPH)}
    assert result.answers[0].evidence and set(result.answers[0].evidence) <= stored


def test_the_example_files_are_mostly_answered(example):
    facts = evaluate(example, EXAMPLE_GRAPH.with_name("questions.tsv"), None, None)
    assert facts.hits_at_1 > 0.85 and facts.f1 > 0.8
    assert evaluate(Ranker(), None, None, EXAMPLE_GRAPH.with_name("sentences.tsv")).map > 0.85


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("Who directed Blorptastic Voyage?", "no_entity"),
        ("What is the boiling point of Tom Hanks?", "unsure"),
        ("When did Mary Shelley die?", "unsure"),
        ("Where does Tom Hanks live?", "unsure"),
        ("Who directed Aliens?", "no_entity"),
        ("Who wrote " + "very " * 70 + "long books?", "unsupported"),
    ],
)
def test_what_cannot_be_answered_is_not(example, question, status):
    result = example.ask(question)
    assert result.status == status and result.reason
    assert status == "unsure" or not result.answers


def test_a_reversed_fact_is_not_confirmed(example):
    right, wrong = map(example.ask, ("Is Paris the capital of France?", "Is France the capital of Paris?"))
    assert (right.status, right.rows) == ("answered", [[True]])
    assert (wrong.status, wrong.rows) != ("answered", [[True]])


def test_a_corrected_typo_is_named(example):
    assert "“Pride and Prejudise” was corrected" in example.ask("Who wrote Pride and Prejudise?").reason


def test_a_cut_list_says_so(example):
    result = example.ask("Which countries are in Asia?", top=2)
    assert result.cut and len(result.answers) == 2
    assert not example.ask("Which countries are in Asia?").cut


def test_updates_are_answered_at_once_and_removed_facts_are_not(own_kb):
    def table(*fact):
        return pd.DataFrame([fact], columns=["head", "relation", "tail"])

    stale = KnowledgeBase(own_kb.folder)
    own_kb.update([table("Mongolia", "capital", "Ulaanbaatar")], [table("Titanic", "directed_by", "James Cameron")])
    assert selected(own_kb.ask("What is the capital of Mongolia?")) == {"Ulaanbaatar"}
    result = own_kb.ask("Who directed Titanic?")
    assert result.status != "answered" and all(answer.predicted for answer in result.answers)
    assert "James Cameron" not in [answer.text for answer in result.answers]
    assert selected(stale.ask("Who directed Titanic?")) == {"James Cameron"}
    assert selected(stale.latest().ask("What is the capital of Mongolia?")) == {"Ulaanbaatar"}


def test_mediators_and_literals(tmp_path):
    (tmp_path / "prizes.ttl").write_text("""@prefix : <http://example.org/> .
        :Marie_Curie :award [ :category "Chemistry"; :year 1911 ]; :birthPlace :Warsaw .
        :Niels_Bohr :award [ :category "Physics"; :year 1922 ]; :birthPlace :Copenhagen .""")
    kb = KnowledgeBase.build(tmp_path / "prizes.ttl", tmp_path / "kb")
    assert selected(kb.ask("In which year did Niels Bohr get his award?")) == {"1922"}
    assert selected(kb.ask("Who got an award in the category Chemistry?")) == {"Marie Curie"}


def test_people_keep_their_first_names_among_many_nameless_rows(tmp_path):
    (tmp_path / "staff.csv").write_text("id,name,city\n1,Samir Haddad,Leeds\n2,Marta Berg,York\n")
    (tmp_path / "shifts.csv").write_text(
        "id,staff_id,pay\n" + "".join(f"{n},{1 + n % 2},{n}0\n" for n in range(11, 60))
    )
    kb = KnowledgeBase.build([tmp_path / "staff.csv", tmp_path / "shifts.csv"], tmp_path / "kb")
    assert kb.ask("What city is Samir in?").rows == [["Leeds"]]


def test_written_candidates_give_the_same_answers(example):
    question = "Which countries in Europe speak German?"
    candidates = example.candidates(question)
    assert {hop["inverse"] for candidate in candidates for hop in candidate["path"]} == {True, False}
    assert "germany" in candidates[0]["words"] or "austria" in candidates[0]["words"]
    assert selected(next(example.ask_many([Question(question, None, candidates)]))) == selected(example.ask(question))
    assert next(example.ask_many([Question(question, None, candidates[1:])])).query != candidates[0]["query"]
    del candidates[0]["query"]
    with pytest.raises(KgqaError, match="Run build-candidates again"):
        next(example.ask_many([Question(question, None, candidates)]))


def test_results_convert(example):
    result = example.ask("Where was the author of Frankenstein born?", explain=True)
    assert list(result.to_frame()["text"]) == [answer.text for answer in result.answers]
    assert set(result.answers[0].to_networkx().edges()) == {
        ("Frankenstein", "Mary Shelley"),
        ("Mary Shelley", "London"),
    }
    attention = result.explanation.question
    assert "Frankenstein" in attention.words and len(attention.views) == 6
    assert all(len(weights) == len(attention.words) for weights in attention.views.values())


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.permutations(SENTENCES), st.integers(1, len(SENTENCES)))
def test_a_sentence_scores_the_same_in_any_company(example, order, count):
    alone = {answer.text: answer.score for answer in example.rank(MONA_LISA, SENTENCES).answers}
    for answer in example.rank(MONA_LISA, order[:count]).answers:
        assert order[answer.id] == answer.text
        assert answer.score == pytest.approx(alone[answer.text], abs=1e-4)


def test_the_graph_votes_for_the_sentence_that_names_its_answer_only_with_facts(example):
    sentences = [f"The author of Frankenstein was born in {city}." for city in ("Paris", "London", "Vienna")]

    def log_odds(ranker, question, with_facts=False):
        answers = [a for a in ranker.rank(question, sentences, with_facts=with_facts).answers if a.kind == "sentence"]
        scores = np.array([a.score for a in sorted(answers, key=lambda a: a.id)])
        return np.log(scores / (1 - scores))

    known, unknown = "Where was the author of Frankenstein born?", "Where was the author of Blorptastic Voyage born?"
    assert log_odds(example, known) == pytest.approx(log_odds(Ranker(), known), abs=0.5)
    assert log_odds(example, known, True) - log_odds(Ranker(), known) == pytest.approx([0, 2, 0], abs=0.5)
    assert log_odds(example, unknown, True) == pytest.approx(log_odds(Ranker(), unknown), abs=0.5)


def test_an_answer_late_in_a_long_paragraph_is_found(example):
    filler = "The weather was mild that week, and the markets were busy with traders and their carts. " * 60
    assert example.rank(MONA_LISA, [filler + SENTENCES[2], SENTENCES[0], filler]).answers[0].id == 0


def test_facts_and_sentences_share_one_list(example):
    answers = example.rank(MONA_LISA, SENTENCES, with_facts=True).answers
    assert {answer.kind for answer in answers[:2]} == {"fact", "sentence"}
    assert [answer.score for answer in answers] == sorted((answer.score for answer in answers), reverse=True)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.text(max_size=12) | st.sampled_from(["Paris", "[MASK]", "how many", "Alien", "?", "'s"]), max_size=8)
)
def test_any_text_gets_a_result_or_a_message(example, pieces):
    question = " ".join(pieces)
    if not question.strip():
        with pytest.raises(KgqaError, match="empty"):
            example.ask(question)
        return
    for result in (example.ask(question, explain=True), example.rank(question, pieces, explain=True)):
        assert all(0 <= answer.score <= 1 for answer in result.answers)


def test_limits_are_refused_by_name(example):
    with pytest.raises(KgqaError, match="limit is 5,000"):
        example.ask("who " * 2000)
    with pytest.raises(KgqaError, match="feature columns"):
        example.rank(MONA_LISA, SENTENCES, features=[[1]] * len(SENTENCES))
    with pytest.raises(KgqaError, match="feature columns"):
        example.rank(MONA_LISA, SENTENCES[:2], features=[[1], []])


def test_guesses_follow_each_clue(example):
    guesses = example.guess("This writer was born in London. For ten points, name this author of Frankenstein.")
    assert len(guesses) == 2 and guesses[-1].text == "Mary Shelley"
    assert guesses[0].score < guesses[1].score <= 1
