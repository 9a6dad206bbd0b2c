"""A LangChain retriever."""

from langchain_core.callbacks import CallbackManagerForRetrieverRun
from langchain_core.documents import Document
from langchain_core.retrievers import BaseRetriever

from kgqa.api import KnowledgeBase
from kgqa.interfaces.agents.retrieval import retrieve
from kgqa.results import AnswerFrom


class KgqaRetriever(BaseRetriever):
    """`k` is the most documents to return. The graph's answer is one of them."""

    kb: KnowledgeBase
    k: int = 4
    source: AnswerFrom = "both"

    def model_post_init(self, context: object) -> None:
        super().model_post_init(context)
        self.kb.prepare(sentences=False)  # LangChain runs a batch on several threads.

    def _get_relevant_documents(self, query: str, *, run_manager: CallbackManagerForRetrieverRun) -> list[Document]:
        found = retrieve(self.kb, query, self.k, self.source)
        return [Document(text, metadata=metadata | {"score": score}) for text, score, metadata in found]
