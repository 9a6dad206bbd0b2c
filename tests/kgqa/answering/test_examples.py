import json
import re


def test_the_examples_differ_in_relation_and_in_shape(shop):
    results = list(shop.ask_many(shop.example_questions()))
    relations = {re.search(r'"follow": "([^"]+)"', json.dumps(result.query))[1] for result in results}
    assert {result.status for result in results} == {"answered"} and len(results) == 6
    assert len(relations) >= 5 and len({result.answers[0].kind for result in results}) == 3
