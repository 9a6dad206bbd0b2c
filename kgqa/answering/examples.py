"""Questions to show a new user what a graph can answer."""

from candidates.generation.phrases import WH, X, fill
from kgqa.answering.from_graph import FactAnswerer
from kgqa.training.data import graph_kinds, graph_phrases


def example_questions(answerer: FactAnswerer, count: int = 5) -> list[str]:
    """One for each of the commonest relations, kept only if it is answered."""
    index = answerer.index
    questions: list[str] = []
    phrases, kinds = graph_phrases(index), graph_kinds(index)
    for step in (2 * (-index.walker.counts[::2]).argsort(kind="stable")[: 4 * count]).tolist():
        topic = int(index.walker.sources[step, 7 * len(questions) % index.walker.sources.shape[1]])
        pattern = min(phrases(step).questions, key=lambda pattern: not pattern.startswith((f"{WH} is", f"{WH} was")))
        question = fill(pattern, kinds(step)[0], "Who" if kinds(step)[0] == "person" else "What")
        question = f"{question}?".replace(X, index.graph.text(topic))
        if len(question) < 80 and answerer.answer(question, top=1).status == "answered":
            questions.append(question)
        if len(questions) == count:
            break
    return questions
