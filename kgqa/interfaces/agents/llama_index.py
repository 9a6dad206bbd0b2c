"""A LlamaIndex retriever."""

import asyncio
from typing import Any

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from kgqa.api import KnowledgeBase
from kgqa.interfaces.agents.retrieval import retrieve
from kgqa.results import AnswerFrom


class KgqaRetriever(BaseRetriever):
    """`similarity_top_k` is the most nodes to return. The graph's answer is one of them."""

    def __init__(
        self, kb: KnowledgeBase, similarity_top_k: int = 4, source: AnswerFrom = "both", **options: Any
    ) -> None:
        super().__init__(**options)
        self.kb, self.similarity_top_k, self.source = kb, similarity_top_k, source
        kb.prepare(sentences=False)  # Asynchronous calls run on several threads.

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        found = retrieve(self.kb, query_bundle.query_str, self.similarity_top_k, self.source)
        return [NodeWithScore(node=TextNode(text=text, metadata=about), score=score) for text, score, about in found]

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return await asyncio.to_thread(self._retrieve, query_bundle)
