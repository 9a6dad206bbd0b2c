"""Which derived parts outlast an update. The others are built again when they are next needed."""

from collections.abc import Callable

from candidates.paths.walker import revise_groups
from kg_embed.graph import Graph
from kg_embed.graph.changes import Change
from kg_embed.graph.revising import Revision
from kg_embed.graph.typed import TypedGraph
from kg_embed.storage.parts import Part, RevisedPart
from kg_embed.update import Update
from kgqa.answering.index import DERIVED, MOST_FITTED_FOR_A_QUESTION, sources_of, versions_of

# The parts that describe each relation as a whole and name no node, with the fewest facts at which each is kept. On a
# smaller graph a few facts may matter, and the next question fits the part again.
_FITTED = {"knowledge": 20_000, "steps": 20_000, "predictor": MOST_FITTED_FOR_A_QUESTION}
_MOST_DRIFT = 0.05  # The share of the facts that may change before a part is fitted again.


def carry_parts(update: Update) -> None:
    parts = {name: part for name, part in update.parts.items() if name in DERIVED}
    parts = {name: part for name, part in parts.items() if part.info["key"].startswith(f"{versions_of(name)} ")}
    before, after = Graph.load(update.parts["graph"]), Graph.load(update.transaction.read("graph"))
    if update.change and parts.keys() >= {"pairs", "mediators", "values", "schema"}:
        _revise(update, update.change, parts, before, after)
    if before.relations.equals(after.relations):
        for name in parts.keys() & _FITTED:
            drift = parts[name].info.get("drift", 0) + update.changed_facts
            if after.num_facts > _FITTED[name] and drift <= _MOST_DRIFT * after.num_facts:
                update.transaction.revise(name, parts[name], sources_of(name)).info["drift"] = drift


def _revise(update: Update, change: Change, parts: dict[str, Part], before: Graph, after: Graph) -> None:
    revision = Revision(TypedGraph(before, lambda name, build: parts[name]), after, change)

    def paths(part: RevisedPart) -> bool:
        revise_groups(before, after, change.touched, part)
        return True

    revisers: dict[str, Callable[[RevisedPart], bool]] = {
        "pairs": revision.pairs,
        "mediators": revision.mediators,
        "values": revision.values,
        "schema": revision.schema,
        "terms": lambda part: "schema" in update.transaction.entries,
        "names": revision.names,
        "paths": paths,
    }
    for name, revise in revisers.items():
        if name in parts and not revise(update.transaction.revise(name, parts[name], sources_of(name))):
            update.transaction.drop(name)
