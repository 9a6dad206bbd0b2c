"""What a server answers from, kept up to date while threads share it."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from kgqa.api import KgqaError, KnowledgeBase, Ranker

T = TypeVar("T")
_SMALL_GRAPH = 20_000  # Facts.


class Served:
    """The ranker in use. One request reopens a changed knowledge base while the others go on with the old one."""

    def __init__(self, ranker: Ranker | KnowledgeBase) -> None:
        self._ranker, self._reopening, self._completing = ranker, threading.Lock(), threading.Lock()
        self._fitting, self._keeps_predictor = threading.Lock(), False
        self._remembered: WeakKeyDictionary[KnowledgeBase, dict[Callable, Any]] = WeakKeyDictionary()

    def prepare(self) -> None:
        """Load now whatever a first question would wait for. On a large graph, the rest follows in the background."""
        self._ranker.prepare()
        self._keeps_predictor = True
        if isinstance(self._ranker, KnowledgeBase) and self._ranker.index:
            if self._ranker.index.graph.num_facts <= _SMALL_GRAPH:
                self._prepare_exploring()
            else:
                threading.Thread(target=self._prepare_in_background, daemon=True).start()

    def _prepare_in_background(self) -> None:
        self.once(KnowledgeBase.example_questions)  # The page's first view waits for them.
        self._prepare_exploring()

    def _prepare_exploring(self) -> None:
        self.complete("", 1)
        self._fit_predictor()

    def ranker(self) -> Ranker | KnowledgeBase:
        if isinstance(self._ranker, KnowledgeBase) and self._reopening.acquire(blocking=False):
            try:
                latest = self._ranker.latest()
                latest.prepare()
                has_changed, self._ranker = latest is not self._ranker, latest
                if has_changed and self._keeps_predictor and latest.index and not latest.index.predicts_quickly:
                    threading.Thread(target=self._fit_predictor, daemon=True).start()
            finally:
                self._reopening.release()
        return self._ranker

    def _fit_predictor(self) -> None:
        """Questions get no predictions meanwhile. After several quick updates, only the last state is fitted."""
        with self._fitting:
            self._ranker.prepare_predictions()

    def kb(self) -> KnowledgeBase:
        if not isinstance(ranker := self.ranker(), KnowledgeBase):
            raise KgqaError("This server has no knowledge base. It can only rank sentences.")
        return ranker

    def once(self, call: Callable[[KnowledgeBase], T]) -> T:
        """What the call gives, worked out once for each state of the knowledge base."""
        remembered = self._remembered.setdefault(kb := self.kb(), {})
        if call not in remembered:
            remembered[call] = call(kb)
        return remembered[call]

    def complete(self, text: str, top: int) -> list[Any]:
        """After an update the names are indexed again, and not once for every key that is pressed meanwhile."""
        with self._completing:
            return self.kb().complete(text, top)
