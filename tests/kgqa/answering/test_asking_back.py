from kgqa.answering.asking_back import lowered_for_asking


def test_a_reply_that_only_asks_falls_below_a_loose_answer(example):
    replies = ["Did anyone recommend you a dentist in the end?", "Try Dr. Berg, she was very gentle with my teeth."]
    query = "Can anyone recommend a dentist?"
    by_network = [pair.logit for pair in example.sentence_ranker.scorer.score(query, replies)]
    assert by_network[0] > by_network[1]
    assert example.rank(query, replies).answers[0].text == replies[1]


def test_a_likely_text_keeps_its_score_and_listed_questions_keep_their_order():
    assert lowered_for_asking("How do I reset my password?", 0.2) == 0.2
    assert lowered_for_asking("It is shut.", -3.0) == lowered_for_asking("", -3.0) == -3.0
    lowered = [lowered_for_asking("Is it shut?", logit) for logit in (-3.0, -1.0, -0.5, 0.0)]
    assert lowered == sorted(lowered) and lowered[0] < lowered_for_asking("Is it shut? It is.", -3.0) < -3.0
