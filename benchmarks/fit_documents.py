"""Fit the weights that answer from documents: python benchmarks/fit_documents.py --data DIR

Run it after any change to the features or to the shipped ranker. The models' scores are cached in --work.
"""

import argparse
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from passages import sets
from passages.linked import linked
from passages.sets import Case
from scipy.optimize import minimize

from candidates.passages.search import Search
from candidates.passages.sentences import Candidate, Features, weighed
from kgqa import KnowledgeBase
from kgqa.answering import from_documents
from kgqa.answering.checking import check_features, checked
from kgqa.answering.from_documents import DocumentAnswerer
from kgqa.answering.sentence_confidence import confidence_features
from kgqa.answering.weighed import Weighed, one_a_passage
from kgqa.ranker.parallel import in_parallel
from kgqa.ranker.runtime import Scored

# On the squares of the weights, with each feature scaled to its spread. The hops are fitted on invented text, whose
# regularities must not be learned too well.
PENALTY, HOP_PENALTY = 0.5, 5.0
# Every other feature is evidence for a sentence, and its weight may not be negative.
EITHER_SIGN = {"bias", "hop", "backward", "from_another_sentence", "new_words", "unread"}


@dataclass
class Example:
    set: str
    case: Case
    answerer: DocumentAnswerer
    search: Search
    answerable: bool = True
    _ranked: list[Weighed] = field(default_factory=list)

    def ranked(self) -> list[Weighed]:
        """Before the check. It is kept, so it is asked for only once the earlier stages are fitted."""
        self._ranked = self._ranked or self.answerer.weigh(self.search)
        return self._ranked

    def checked(self) -> list[Weighed]:
        return checked(self.answerer.reader, self.search.asked, self.ranked(), self.answerer.weights["check"])

    def is_right(self, candidate: Candidate) -> bool:
        return candidate.passage.title in self.case.titles and self.case.is_answered_by(candidate.text)

    def is_answered_by(self, candidate: Candidate) -> bool:
        """No one sentence answers a comparison."""
        return self.is_right(candidate) and not (len(self.case.titles) > 1 and len(self.case.answers) > 1)

    def wanted(self, candidates: list[Candidate]) -> list[list[bool]]:
        """For each document that the question needs, the candidates that supply it: its answer, or else any."""
        groups = []
        for title in self.case.titles:
            within = [candidate.passage.title == title for candidate in candidates]
            right = [inside and self.is_right(c) for inside, c in zip(within, candidates, strict=True)]
            groups.append(right if any(right) or title == self.case.titles[-1] else within)
        return groups


@dataclass
class Choice:
    """One softmax. Each group of options is to be made likely."""

    options: list[Features]
    offsets: list[float]
    groups: list[list[bool]]


def fit(choices: list[Choice], penalty: float) -> Features:
    rows = [(choice, group) for choice in choices for group in choice.groups if any(group)]
    names = sorted({name for choice, _ in rows for option in choice.options for name in option})
    x = np.array([[option.get(name, 0.0) for name in names] for choice, _ in rows for option in choice.options])
    offsets, wanted = np.concatenate([c.offsets for c, _ in rows]), np.concatenate([group for _, group in rows])
    sizes = np.array([len(group) for _, group in rows])
    starts, spread = sizes.cumsum() - sizes, np.where(x.std(0) > 0, x.std(0), 1)
    x, penalties = x / spread, np.array([penalty * (name not in ("bias", "hop")) + 1e-3 for name in names])
    bounds = [(None if name in EITHER_SIGN else 0, None) for name in names]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ weights + offsets
        odds = np.exp((logits - np.maximum.reduceat(logits, starts).repeat(sizes)).clip(-200))
        total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * wanted, starts)
        errors = odds / total.repeat(sizes) - odds * wanted / right.repeat(sizes)
        return np.log(total / right).sum() + penalties @ weights**2, errors @ x + 2 * penalties * weights

    found = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x / spread
    return {name: round(float(weight), 3) for name, weight in zip(names, found, strict=True)}


def shortlist_choice(example: Example) -> Choice:
    found = example.search.candidates()
    return Choice([candidate.features for candidate in found], [0.0] * len(found), example.wanted(found))


def sentence_choice(example: Example) -> Choice:
    items = example.answerer.direct(example.search)
    return Choice([item.features for item in items], [0.0] * len(items), example.wanted([i.candidate for i in items]))


def hop_shortlist_choice(example: Example) -> Choice:
    hops = example.answerer.hops(example.search, from_documents.hop_sources(example.answerer.direct(example.search)))
    return _choice_of_hops(example, hops)


def hop_choice(example: Example) -> Choice:
    return _choice_of_hops(example, [item for item in example.answerer.weigh(example.search) if item.scored])


def _choice_of_hops(example: Example, items: list[Weighed]) -> Choice:
    options = [item.features if item.hop else {} for item in items]
    right = [example.is_right(item.candidate) for item in items]
    return Choice(options, [(item.source or item).logit for item in items], [right])


def check_choice(example: Example) -> Choice:
    found = check_features(example.answerer.reader, example.search.asked, example.ranked())
    return Choice(found, [0.0] * len(found), [[example.is_right(i.candidate) for i in example.ranked()[: len(found)]]])


def confidence_choice(example: Example, ranked: list[Weighed]) -> Choice:
    """Logistic regression, as a choice between the first sentence and nothing."""
    right = example.is_answered_by(ranked[0].candidate)
    return Choice([confidence_features(example.search, ranked), {}], [0.0, 0.0], [[right, not right]])


STAGES: dict[str, Callable[[Example], Choice]] = {
    "shortlist": shortlist_choice,
    "sentence": sentence_choice,
    "hop_shortlist": hop_shortlist_choice,
    "hop": hop_choice,
    "check": check_choice,
    "confidence": lambda example: confidence_choice(example, example.checked()),
    "unchecked_confidence": lambda example: confidence_choice(example, example.ranked()),
}


def examples_of(name: str, kb: KnowledgeBase, cases: list[Case], answerable: bool = True) -> list[Example]:
    answerer = kb.document_answerer
    return [Example(name, case, answerer, answerer.search(case.question), answerable) for case in cases]


def without_answer(example: Example) -> Example:
    """The same question of a collection that is on its topic, but lacks the sentences that answer it."""
    search = example.answerer.search(example.case.question)
    every = search.sentences
    search.sentences = lambda row: [candidate for candidate in every(row) if not example.is_right(candidate)]
    return Example(f"{example.set}, answer removed", example.case, example.answerer, search, False)


def gather(data: Path, work: Path, ranker: Path | None, sample: int) -> list[Example]:
    def opened(corpus: sets.Corpus, name: str, like: str | None = None) -> KnowledgeBase:
        return corpus.indexed(work / name, ranker, like and work / like)

    squad, everyday, invented = sets.public(data, "squad"), sets.everyday(), linked()
    squad = squad.without(squad.titles[sets.TRAINING_ARTICLES :])
    ours = squad.titles[sets.FIRST_FITTED :]
    cases = squad.about(ours, sample)
    found = examples_of("squad", opened(squad, "squad-16"), cases)
    found += map(without_answer, found[: sample // 10])
    found += examples_of(
        "squad, article removed", opened(squad.without(ours), "squad-11", "squad-16"), cases[::4], False
    )
    ours = sets.everyday("everyday_fit.txt").titles
    written = examples_of("everyday", opened(everyday, "everyday"), everyday.about(ours))
    elsewhere = opened(everyday.without(ours), "everyday-others", "everyday")
    found += written + list(map(without_answer, written[::6]))
    found += examples_of("everyday, document removed", elsewhere, everyday.about(ours)[::4], False)
    near = sets.everyday("near_*.txt")
    kb, cases = opened(near, "near"), near.about(sets.everyday("near_fit.txt").titles)
    found += examples_of("near", kb, [case for case in cases if case.answers])
    found += examples_of("near misses", kb, [case for case in cases if not case.answers], False)
    pairs = examples_of("linked", opened(invented, "linked"), invented.cases[: sample // 2])
    return found + pairs + list(map(without_answer, pairs[::6]))


def remember_scores(answerer: DocumentAnswerer, known: dict) -> None:
    score, margins, nothing = answerer.scorer.score, answerer.reader.margins, np.zeros(0)

    def remembered(question: str, texts: list[str]) -> list[Scored]:
        new = [text for text in texts if (question, text) not in known]
        known.update({(question, text): pair.logit for text, pair in zip(new, score(question, new), strict=True)})
        return [Scored(known[question, text], *[nothing] * 4) for text in texts]

    def remembered_margins(question: str, sentences: list[tuple[str, str]]) -> list[float]:
        if (key := (question, *sentences)) not in known:
            known[key] = margins(question, sentences)
        return known[key]

    answerer.scorer.score, answerer.reader.margins = remembered, remembered_margins
    answerer.encoder = cache(answerer.encoder)


def report(examples: list[Example], weights: dict[str, Features]) -> None:
    """On the questions that the weights were fitted on."""
    for name in dict.fromkeys(example.set for example in examples):
        rows = []
        for example in (example for example in examples if example.set == name):
            ranked = example.checked()
            titles = {item.candidate.passage.title for item in one_a_passage(ranked)[: from_documents.LISTED]}
            sure = (
                weighed(confidence_features(example.search, ranked), weights["confidence"]) >= from_documents.SURE_LOGIT
            )
            right, read = example.is_answered_by(ranked[0].candidate), [item for item in ranked if item.scored]
            was_read = any(example.is_right(item.candidate) for item in read)
            unchecked = example.is_answered_by(example.ranked()[0].candidate)
            rows.append(
                [right, unchecked, titles >= set(example.case.titles), sure, sure and right, was_read, len(read)]
            )
        first, unchecked, listed, sure, both, was_read, read = np.mean(rows, axis=0)
        print(
            f"{name} ({len(rows)}): first {first:.3f}, before the check {unchecked:.3f}, "
            f"all documents listed {listed:.3f}, answered {sure:.3f}, "
            f"of those right {both / max(sure, 1e-9):.3f}, answer read {was_read:.3f} among {read:.1f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work/documents"))
    parser.add_argument("--ranker", type=Path, help="Fit for this ranker, not the shipped one.")
    parser.add_argument("--sample", type=int, default=360, help="Questions from SQuAD.")
    parser.add_argument("--out", type=Path, default=from_documents.WEIGHTS)
    options = parser.parse_args()
    examples = gather(options.data, options.work, options.ranker, options.sample)
    scores = options.work / f"scores-{examples[0].answerer.scorer.key}.pickle"
    known, weights = pickle.loads(scores.read_bytes()) if scores.is_file() else {}, {}
    for answerer in {example.answerer for example in examples}:
        remember_scores(answerer, known)
        answerer.weights = weights
    for stage, choice in STAGES.items():
        weights[stage] = {}
        used = [example for example in examples if example.answerable or stage.endswith("confidence")]
        weights[stage] = fit(in_parallel(choice, used), HOP_PENALTY if stage.startswith("hop") else PENALTY)
        scores.write_bytes(pickle.dumps(known))
        print(stage, weights[stage], flush=True)
    options.out.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
    report(examples, weights)


if __name__ == "__main__":
    main()
