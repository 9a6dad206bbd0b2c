"""Questions to show a new user what a graph can answer."""

import numpy as np

from candidates.generation.english import QUESTION_WORDS
from candidates.generation.phrases import X, fill
from kgqa.answering.facts import FactAnswerer
from kgqa.training.data import graph_kinds, graph_phrases


def example_questions(answerer: FactAnswerer, count: int = 5) -> list[str]:
    """One for each of the commonest relations, kept only if it is answered."""
    index, questions = answerer.index, []
    phrases, kinds = graph_phrases(index), graph_kinds(index)
    for step in (2 * (-index.walker.counts[::2]).argsort(kind="stable")[: 4 * count]).tolist():
        topic = max(index.walker.sources[step].tolist(), key=lambda node: len(index.walker.steps_of(np.array([node]))))
        question = fill(phrases(step).questions[0], kinds(step)[0], QUESTION_WORDS.get(kinds(step)[0], "what"))
        question = f"{question[0].upper()}{question[1:]}?".replace(X, index.graph.text(topic))
        if len(question) < 80 and answerer.answer(question, top=1).status == "answered":
            questions.append(question)
        if len(questions) == count:
            break
    return questions
