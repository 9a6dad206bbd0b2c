"""Reranking, in the shape of Cohere's and Jina's APIs."""

import uuid
from functools import cached_property
from typing import Any

from pydantic import Field

from kgqa.api import KgqaError, KnowledgeBase, Ranker
from kgqa.interfaces.web.bodies import MAX_DOCUMENTS, Body, Top


class Rerank(Body):
    query: str
    documents: list[str | dict[str, Any]] = Field(max_length=MAX_DOCUMENTS)
    top_n: Top | None = None
    rank_fields: list[str] | None = Field(None, description="The fields of an object to rank by. By default, `text`.")
    return_documents: bool | None = Field(None, description="By default, true in version 1 and false in version 2.")
    model: str | None = Field(None, description="Accepted and ignored.")

    @cached_property
    def texts(self) -> list[str]:
        return [self._text(at, document) for at, document in enumerate(self.documents)]

    def reply(self, ranker: Ranker | KnowledgeBase, version: int) -> dict[str, Any]:
        """Clients expect every document back, so blank ones come last, with a score of 0."""
        scores = {int(answer.id): answer.score for answer in ranker.rank(self.query, self.texts, self.top_n).answers}
        scores |= {at: 0.0 for at, text in enumerate(self.texts) if not text.strip()}
        results: list[dict[str, Any]] = [{"index": at, "relevance_score": scores[at]} for at in scores][: self.top_n]
        if self.return_documents or (self.return_documents is None and version == 1):
            for result in results:
                given = self.documents[result["index"]]
                fields = given if isinstance(given, dict) else {}
                result["document"] = fields | {"text": fields.get("text") or self.texts[result["index"]]}
        return {
            "id": str(uuid.uuid4()),
            "model": "kgqa",
            "results": results,
            "usage": {"total_tokens": sum(len(text.split()) for text in (self.query, *self.texts))},
            "meta": {"api_version": {"version": str(version)}},
        }

    def _text(self, at: int, document: str | dict[str, Any]) -> str:
        if isinstance(document, str):
            return document
        names = self.rank_fields or ["text"]
        if not (values := [str(document[name]) for name in names if document.get(name) is not None]):
            raise KgqaError(f"Document {at} has no {' or '.join(names)}. Name the fields to rank in rank_fields.")
        return "\n".join(values)
