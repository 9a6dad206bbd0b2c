"""Sources of questions with known queries, from which the shipped parser learns.

Each module has `jobs(data, split)`. It gives one picklable call for each graph, which returns that graph and its
questions. `split` is train, dev or test, and `data` is the folder of public data sets.
"""

from collections.abc import Callable

from kg_embed.graph.typed import TypedGraph
from kgqa.training.parsing.examples import Labelled

Job = Callable[[], tuple[TypedGraph, list[Labelled]]]
