"""From labelled files, or from a graph alone, to examples."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from candidates.generation import english
from candidates.generation.generator import GeneratedQuestion, Generator
from candidates.generation.phrases import Phrases, step_phrases
from candidates.linking.mentions import Mention
from candidates.linking.spans import Words
from candidates.paths.supervision import label_paths
from candidates.proposing.chains import likely_topics, mention_of
from kg_embed.graph.steps import is_backward, opposite, relation_of
from kg_embed.graph.words import relation_words
from kgqa.answering.index import Index
from kgqa.answering.knowledge import unit
from kgqa.answering.path_ranking import PathRanker
from kgqa.answering.sentence_scorer import Linked
from kgqa.datasets import FactQuestion, RelationPool, SentenceQuestion
from kgqa.ranker.runtime import TextEmbedder, in_parallel
from kgqa.training.examples import FactExample, FactSet, SentenceExample, SentenceSet


def graph_phrases(index: Index) -> Callable[[int], Phrases]:
    return step_phrases(index.relation_words, index.embedder.tokens)


def graph_kinds(index: Index) -> Callable[[int], list[str]]:
    """Graphs seldom say what their nodes are, so a step's targets are judged by their names and their relations."""
    nouns, embed = list(english.KINDS), index.embedder
    meanings = embed.many(nouns)
    looks = np.stack([embed.many(names.split(", ")).mean(axis=0) for names in english.KINDS.values()])
    centre = looks.mean(axis=0)
    relation = cache(lambda number: embed(index.relation_words(number)))

    @cache
    def kinds(step: int) -> list[str]:
        nodes = index.walker.sources[opposite(step), ::4]
        steps = np.concatenate([index.walker.steps_of(nodes[at : at + 1]) for at in range(len(nodes))])
        outgoing = relation_of(steps[is_backward(steps) == 0])
        owned = [relation(number) for number in outgoing[:: 1 + len(steps) // 40].tolist()]
        names = embed.many(map(index.graph.text, nodes.tolist())).mean(axis=0)
        scores = unit(looks - centre) @ unit(names - centre) + (0.5 * meanings @ np.mean(owned, axis=0) if owned else 0)
        best = nouns[scores.argmax()]
        return [best, english.SYNONYMS.get(best, best)]

    return kinds


def generated_set(index: Index, count: int, seed: int) -> FactSet:
    return graph_set(
        index,
        map(
            generated_example, Generator(index.walker, graph_phrases(index), graph_kinds(index), seed).questions(count)
        ),
    )


def generated_example(question: GeneratedQuestion) -> FactExample:
    masked = Mention(question.topic, *question.mentions[0]).mask(question.text)
    paths = [question.path, *question.wrong_paths]
    return FactExample(masked, paths, 1, question.topic, question.text, tuple(question.mentions))


def labelled_set(index: Index, questions: list[FactQuestion]) -> FactSet:
    """Each question with the paths that lead to its answers. One that the graph cannot answer is left out."""
    ranker = PathRanker(index)

    def example(question: FactQuestion) -> FactExample | None:
        answers = np.unique([node for answer in question.answers for node in index.resolve(answer)])
        text, words = question.text, Words(question.text)
        links, salience = ranker.link(words)
        named = index.resolve(question.topic) if question.topic else []
        likely = [link for link in links if link.nodes[0] in named] or likely_topics(links, salience)
        topics = [mention_of(link, words) for link in likely]
        if found := label_paths(index.walker, topics, ranker.hop_scores(text), answers):
            topic, right, wrong = found
            # Other names in the question may or may not be constraints, so only a lone one can teach salience.
            lone = all(topic.start <= start < topic.end for start, _ in compress(words.places, salience > 0))
            spans = ((topic.start, topic.end),) * lone
            return FactExample(topic.mask(text), right + wrong, len(right), topic.node, text, spans)
        return None

    return graph_set(index, filter(None, in_parallel(example, questions)))


def graph_set(index: Index, examples: Iterable[FactExample]) -> FactSet:
    """The examples' topics are nodes, which become rows of the set's own table."""
    rows: dict[int, int] = {}
    numbered = [replace(example, topic=rows.setdefault(example.topic, len(rows) + 1)) for example in examples]
    steps = [index.step_words(step) for step in range(len(index.knowledge.steps))]
    return FactSet(
        numbered, steps, np.array(index.knowledge.steps), index.knowledge.table(list(rows))[0].astype(np.float16)
    )


def pool_set(pools: list[RelationPool]) -> FactSet:
    """In a pool, two dots join the relations of a path."""
    steps: dict[str, int] = {}
    path = cache(lambda chain: tuple(steps.setdefault(relation_words(r), len(steps)) for r in chain.split("..")))
    examples = [FactExample(pool.text, list(map(path, pool.gold + pool.others)), len(pool.gold)) for pool in pools]
    return FactSet(examples, list(steps))


def sentence_set(
    questions: list[SentenceQuestion], index: Index | None, width: int, embedder: TextEmbedder | None
) -> SentenceSet:
    """Without an embedder there is no second opinion."""
    texts = [text for question in questions for text in (question.text, *question.answers)]
    linked, at, examples = Linked.of(texts, index, width), 0, []
    unique = {text: row for row, text in enumerate(dict.fromkeys(texts))}
    meanings = embedder.many(unique) if embedder and unique else np.zeros((len(unique), 1), np.float32)
    for question in questions:
        end = at + 1 + len(question.answers)
        similarity = meanings[[unique[answer] for answer in question.answers]] @ meanings[unique[question.text]]
        labels, mentions, at = np.array(question.labels), linked.mentions[at:end], end
        examples.append(
            SentenceExample(question.text, question.answers, labels, mentions, similarity, question.features)
        )
    return SentenceSet(examples, linked.knowledge.astype(np.float16), linked.rarity)
