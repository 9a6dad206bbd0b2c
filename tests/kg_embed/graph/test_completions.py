import random

from kg_embed.graph.completions import Completer
from kg_embed.graph.words import fold


def texts(completer, typed):
    return [found.text for found in completer.complete(typed, 8)]


def test_the_last_words_of_a_question_are_completed(from_facts):
    facts = """Ridley Scott|born|South Shields
    Ridley Scott|directed|The Martian
    Scott Joplin|born|Texarkana
    Émile Zola|born|Paris
    東京|in|日本"""
    completer = Completer(from_facts(facts))
    assert texts(completer, "scot") == ["Scott Joplin", "Ridley Scott"]
    assert texts(completer, "EMI") == ["Émile Zola"] and texts(completer, "東") == ["東京"]
    (found,) = completer.complete("Where was ridley sc", 8)
    assert (found.text, found.start) == ("Ridley Scott", len("Where was "))
    assert texts(completer, "Who directed the m") == ["The Martian"]
    assert [texts(completer, typed) for typed in ("Who directed the", "", " ?", "Ridley Scottish")] == [[]] * 4


def test_aliases_count_and_literals_do_not(from_turtle):
    typed = from_turtle(':ny rdfs:label "New York"; skos:altLabel "Gotham"; :motto "Excelsior"; :in :usa .')
    assert (texts(Completer(typed), "goth"), texts(Completer(typed), "excel")) == (["New York"], [])


def test_it_finds_what_a_scan_of_every_name_finds(from_facts):
    rng = random.Random(0)
    words = ["".join(rng.choices("xyé", k=rng.randint(1, 11))) for _ in range(40)]
    names = sorted({" ".join(rng.choices(words, k=rng.randint(1, 3))) for _ in range(200)})
    completer = Completer(from_facts([[name, "knows", rng.choice(names)] for name in names]))
    for name in names:
        prefix = name[: rng.randint(1, len(name))]
        wanted = {other for other in names if f" {' '.join(fold(prefix))}" in f" {' '.join(fold(other))}"}
        assert {found.text for found in completer.complete(prefix, 1000)} == wanted
        assert fold(completer.complete(name, 1)[0].text) == fold(name)
