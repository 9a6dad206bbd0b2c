"""The training data of the shipped ranker. See docs/model-card.md."""

import gzip
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from everyday.invented import everyday_sets

from candidates.generation.generator import Generator
from candidates.generation.phrases import Phrases, X
from candidates.linking.mentions import Mention
from candidates.words import MASK, step_words
from kg_embed.embed import embed_kb
from kg_embed.graph.words import relation_words
from kg_embed.reading import ReadOptions
from kg_embed.storage.store import MANIFEST, Snapshot
from kgqa import datasets as files
from kgqa.answering.index import Index
from kgqa.ranker.stored import StoredRanker
from kgqa.training import data
from kgqa.training.examples import FactExample, FactSet, SentenceSet, dev_place

WEBQSP_DEV, SIMPLE_DEV = 0.1, 0.25


@dataclass(frozen=True)
class Asked:
    """A real question, where its names stand (the topic's first), and the relation that answers it."""

    text: str
    mentions: tuple[tuple[int, int], ...]
    relation: str
    topic: str

    @property
    def masked(self) -> str:
        return Mention(0, *self.mentions[0]).mask(self.text)


def knowledge_base(root: Path, work: Path, name: str, ranker: StoredRanker) -> Index:
    folder = work / name
    if not (folder / MANIFEST).exists():
        graph = next((root / name).glob("graph.t*.gz"))
        embed_kb([graph], folder, ReadOptions(names=root / name / "names.tsv.gz"))
    return Index(Snapshot.open(folder), ranker)


def asked(question: files.FactQuestion, mention: str | None) -> Asked | None:
    at = question.text.lower().find(mention.lower()) if mention else -1
    if not mention or at < 0 or not question.relations:
        return None
    return Asked(question.text, ((at, at + len(mention)),), "..".join(question.relations), question.topic or "")


def simple_questions(root: Path) -> list[Asked]:
    questions = files.read_fact_questions(root / "simplequestions/annotated_fb_data_train.partial.txt.gz")
    rows = [line.split("\t") for line in _lines(root / "simplequestions/train.partial.mentions.tsv.gz")]
    return [
        Asked(pattern.replace("X", mention, 1), ((at, at + len(mention)),), question.relations[0], question.topic or "")
        for question, (_, mention, pattern) in zip(questions, rows, strict=True)
        if mention and (at := pattern.find("X")) >= 0
    ]


def trivia_questions(root: Path) -> list[Asked]:
    names = defaultdict(list)
    for line in _lines(root / "freebase/names-with-gold.tsv.gz"):
        names[line.split("\t")[0]].append(line.split("\t")[1])
    questions = files.read_fact_questions(root / "freebaseqa/annotated_fb_data_train.txt.gz")
    found = ([asked(q, name) for name in sorted(names[q.topic or ""], key=len, reverse=True)] for q in questions)
    return [next(filter(None, options)) for options in found if any(options)]


def mined_pools(questions: list[Asked], index: Index, tagged: bool) -> FactSet:
    """Wrong relations are those of similar topics: of the same type, or seen together with the right one."""
    rng = random.Random(0)
    counts = Counter(relation_words(question.relation) for question in questions)
    together: dict[str, Counter[str]] = defaultdict(Counter)
    by_topic = defaultdict(set)
    for question in questions:
        by_topic[question.topic].add(relation_words(question.relation))
    owned = (index.walker.steps_of(np.array([node])).tolist() for node in range(len(index.graph.nodes)))
    for group in (*by_topic.values(), *({index.step_words(s) for s in steps if not s & 1} for steps in owned)):
        for relation in sorted(group):
            together[relation].update(sorted(group))
    known = sorted({*together, *counts})
    number = {relation: at for at, relation in enumerate(known)}
    popular = list(counts.elements())

    @cache
    def rivals(relation: str) -> tuple[list[str], ...]:
        same_type = [other for other in known if other.partition(":")[0] == relation.partition(":")[0]]
        same_domain = [other for other in known if other.split()[0] == relation.split()[0]]
        return same_type, [other for other, _ in together[relation].most_common(60)], same_domain, popular

    examples = []
    for question in questions:
        right = relation_words(question.relation)
        wrong = [other for group in rivals(right) for other in rng.sample(group, min(10, len(group)))]
        paths = [(number[relation],) for relation in dict.fromkeys([right, *wrong])]
        examples.append(FactExample(question.masked, paths, 1, 0, question.text, question.mentions * tagged))
    return FactSet(examples, known)


def borrowed_pools(mined: FactSet, real: FactSet) -> FactSet:
    """`real`, and the mined questions with the pool of a real one that has the same answer, where there is any.

    A relation that few topics have is likely to be the one asked for wherever it occurs. Only real pools teach that.
    """
    rng = random.Random(0)
    number = {words: at for at, words in enumerate(dict.fromkeys(real.steps + mined.steps))}
    answered, containing = defaultdict(list), defaultdict(list)
    for example in real.examples:
        answered[example.paths[0]].append(example.paths)
        for path in example.paths:
            containing[path].append(example.paths)

    def borrow(example: FactExample) -> FactExample:
        right, *wrong = ((number[mined.steps[step]],) for (step,) in example.paths)
        if pools := answered[right] if len(answered[right]) > 2 else containing[right]:
            wrong = rng.choice(pools) + rng.sample(wrong, 2)
        return replace(example, paths=list(dict.fromkeys([right, *wrong])))

    return FactSet(real.examples + list(map(borrow, mined.examples)), list(number))


def simple_pools(root: Path) -> tuple[FactSet, FactSet]:
    """SimpleQuestions has pools for no training question, so its validation set is split into training and dev."""
    folder = root / "simplequestions/yu2017"
    pools = files.read_relation_pools(folder / "valid.replace_ne.withpool.gz", folder / "relation.2M.list.gz")
    return data.pool_set(pools).split(SIMPLE_DEV)


def simple_training(root: Path, index: Index) -> FactSet:
    return borrowed_pools(mined_pools(simple_questions(root), index, tagged=True), simple_pools(root)[0])


def webqsp(root: Path) -> tuple[FactSet, FactSet, list[Asked], set[str]]:
    """Training and dev pools, the training questions as typed, and the dev questions' texts."""
    folder = root / "webqsp/yu2017"
    pools = files.read_relation_pools(next(folder.glob("*.train.*")), folder / "relations.txt.gz")
    train, dev = data.pool_set(pools).split(WEBQSP_DEV)
    typed = filter(None, (asked(q, q.mention) for q in files.read_fact_questions(root / "webqsp/WebQSP.train.json.gz")))
    by_part = defaultdict(list)
    for question in typed:
        by_part[dev_place(question.masked) < WEBQSP_DEV].append(question)
    return train, dev, by_part[False], {question.text for question in by_part[True]}


def reworded_phrases(index: Index, real: list[Asked]) -> tuple[dict[int, Phrases], np.ndarray]:
    """Real questions as patterns for the steps that answer them, and for those steps' exact reverses."""
    graph, generic = index.graph, data.graph_phrases(index)
    sources = np.repeat(np.arange(len(graph.nodes)), np.diff(graph.offsets))
    marks = np.bincount(graph.steps, np.sin(sources * 12.9898 + graph.targets * 78.233) * 1000 % 1).round(4)
    step_of = {index.step_words(step): step for step in range(0, len(marks), 2)}
    patterns = defaultdict(list)
    for question in real:
        words = [relation_words(relation) for relation in question.relation.split("..")]
        if (step := step_of.get(words[-1])) is not None and len(question.text) < 90:
            patterns[marks[step]].append(
                " ".join(question.masked.rstrip("?. ").lower().split()).replace(MASK.lower(), X)
            )
    phrases = {}
    for step in range(len(marks)):
        if found := patterns.get(marks[step]):
            own = generic(step)
            references = [*filter(None, map(_reference, found))] * 10
            phrases[step] = replace(own, questions=found * 20 + own.questions, references=references + own.references)
    return phrases, np.array([len(patterns.get(mark, ())) for mark in marks])


def _reference(question: str) -> str | None:
    """ "Who wrote X" as "the person who wrote X", so that it can stand inside another question."""
    for pattern, result in (
        (r"(?:what|who|which) (?:is|was|are|were) (the .*)", r"\1"),
        (r"(?:what|which) (\w+(?: of \w+)?) (?:did|does|do|is|was|are|has) (<x> \w.*)", r"the \1 that \2"),
        (r"(?:what|which) (\w+) (\w+ed|wrote|is|was|are|has|plays) (?!<x> \w)(.*)", r"the \1 that \2 \3"),
        (r"who (\w+ed|wrote|plays|made|sang) (.*)", r"the person who \1 \2"),
        (r"where (?:was|did|is|does) (<x> \w.*)", r"the place where \1"),
    ):
        if match := re.fullmatch(pattern, question):
            return match.expand(result)
    return None


def short_names(examples: FactSet, style: int) -> FactSet:
    """The same set as if the graph named its relations as most do: by a word or two, with no type before them."""

    def shorten(step: int) -> str:
        words = examples.steps[step & ~1].rpartition(": ")[2]
        return step_words(
            f"has {words}" if dev_place(f"{style} {words}") < 0.2 and " " not in words else words, step & 1
        )

    return examples.renamed([shorten(step) for step in range(len(examples.steps))])


def one_hop(examples: FactSet) -> FactSet:
    """These questions ask for one fact, so a longer path to the answer is an accident."""
    kept = []
    for example in examples.examples:
        if right := [path for path in example.paths[: example.gold] if len(path) == 1]:
            kept.append(replace(example, paths=right + example.paths[example.gold :], gold=len(right)))
    return replace(examples, examples=kept)


def fact_sets(root: Path, work: Path, ranker: StoredRanker) -> dict[str, FactSet]:
    freebase, wikidata = (knowledge_base(root, work, name, ranker) for name in ("freebase", "wikidata"))
    simple, trivia = simple_questions(root), trivia_questions(root)
    web_train, web_dev, web_typed, web_dev_texts = webqsp(root)
    typed = {question.masked.lower().rstrip("? ").replace(" ", ""): question for question in web_typed}
    web_train = replace(web_train, examples=[
        replace(example, original=known.text, mentions=known.mentions)
        if (known := typed.get(example.question.lower().replace(" ", ""))) else example
        for example in web_train.examples
    ])  # fmt: skip

    phrases, counts = reworded_phrases(freebase, simple + web_typed)
    generic, kinds = data.graph_phrases(freebase), data.graph_kinds(freebase)

    def reworded(count: int, seed: int, hop_shares: tuple[float, ...]) -> FactSet:
        weights = np.asarray(freebase.walker.counts) ** 0.2 * (0.3 + counts**0.5)
        generator = Generator(freebase.walker, lambda step: phrases.get(step) or generic(step), kinds, seed, weights)
        return data.graph_set(freebase, map(data.generated_example, generator.questions(count, hop_shares)))

    train, dev, web = (
        files.read_fact_questions(root / f"freebase/{name}.tsv.gz")
        for name in ("simplequestions-train", "simplequestions-valid", "webqsp-train")
    )
    return everyday_sets(work, ranker) | {
        "simplequestions": simple_training(root, freebase),
        "freebaseqa": mined_pools(trivia, freebase, tagged=False),
        "webqsp": web_train,
        "graph": one_hop(data.labelled_set(freebase, train + [q for q in web if q.text not in web_dev_texts])),
        "reworded": reworded(40_000, 1, (0.6, 0.25, 0.15)),
        "reworded-short": short_names(reworded(50_000, 2, (0.4, 0.33, 0.27)), 1),
        "generated-short": short_names(data.generated_set(freebase, 40_000, 3), 2),
        "generated-wikidata": data.generated_set(wikidata, 30_000, 4),
        "dev/simplequestions": simple_pools(root)[1],
        "dev/webqsp": web_dev,
        "dev/graph": one_hop(data.labelled_set(freebase, dev + [q for q in web if q.text in web_dev_texts])),
    }


def sentence_sets(root: Path, work: Path, ranker: StoredRanker) -> dict[str, SentenceSet]:
    index = knowledge_base(root, work, "freebase", ranker)
    return {
        name: linked_sentences(root / f"trecqa/{file}.tsv.gz", index)
        for name, file in (("trecqa", "train-all"), ("trecqa-judged", "train"), ("dev/trecqa", "dev"))
    }


def linked_sentences(path: Path, index: Index) -> SentenceSet:
    return data.sentence_set(files.read_sentence_questions(path), index, index.knowledge.steps.shape[2], None)


def held_out_pools(root: Path, name: str) -> tuple[Path, Path]:
    """The files of a set's test pools and of their relations."""
    folder = root / name / "yu2017"
    return next(folder.glob("*test*")), next(folder.glob("relation*"))


def _lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().rstrip("\n").split("\n")
