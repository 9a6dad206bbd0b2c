"""Files of questions: to be answered, or labelled for training and evaluation."""

from kgqa.datasets.graph_questions import FactQuestion, RelationPool, read_fact_questions, read_relation_pools
from kgqa.datasets.sentences import SentenceQuestion, read_paraphrases, read_sentence_questions
from kgqa.datasets.unlabelled import Question, gather_questions, read_lines, read_questions

__all__ = [
    "FactQuestion",
    "Question",
    "RelationPool",
    "SentenceQuestion",
    "gather_questions",
    "read_fact_questions",
    "read_lines",
    "read_paraphrases",
    "read_questions",
    "read_relation_pools",
    "read_sentence_questions",
]
