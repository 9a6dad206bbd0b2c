"""Building the schema: declared kinds, induced kinds for the nodes that are left, and each relation's role."""

from itertools import chain, count

import numpy as np
import pyarrow.compute as pc
from scipy import sparse

from kg_embed.errors import KgqaError
from kg_embed.graph.arrays import Lists, Writable, evenly_spread
from kg_embed.graph.graph import Graph
from kg_embed.graph.inference import kind_names
from kg_embed.graph.inference.clusters import MAX_CLUSTERS, Clusters, induce
from kg_embed.graph.inference.declarations import facts_of, find_declarations, implied_by, informative
from kg_embed.graph.kinds import Kind, kinds_table
from kg_embed.graph.pairs import ByStep
from kg_embed.graph.schema import ROLES
from kg_embed.graph.steps import backward, forward, is_backward, relation_of
from kg_embed.graph.values import Values
from kg_embed.graph.words import RelationWords

MAX_ANCESTOR_PAIRS = 10_000_000
_SAMPLED_FACTS, _SAMPLED_NAMES, _NAMING_STEPS = 8, 20, 24
_LINK, _KIND, _NAME, _TEXT, _VALUE = range(len(ROLES))
_LABEL_ENDINGS = ("rdf-schema#label", "skos/core#prefLabel", "rdfs:label")


def index_schema(graph: Graph, by_step: ByStep, values: Values, words: RelationWords, part: Writable) -> None:
    ids, size = graph.relations["id"].to_pylist(), len(graph.nodes)
    declarations = find_declarations(ids, words.all(), values.types == 0)
    roles = _roles(graph, by_step, values, ids)
    roles[declarations.kinds] = _KIND

    # A relation called "type" declares nothing if its heads have their kinds from a surer one.
    needs_kind = ~graph.is_literal()
    heads, tails = facts_of(by_step, declarations.kinds)
    needs_kind[heads[np.isin(tails, informative(graph, np.unique(tails)))]] = False
    types = [r for r in declarations.types if 2 * needs_kind[by_step.distinct[forward(r)]].sum() > _heads(by_step, r)]
    kind_relations = declarations.kinds + types
    clusters = _induce(by_step, roles, types, needs_kind)
    telling = [relation for relation in types if _tells_kinds_apart(by_step, relation, clusters.labels)]
    if telling:
        roles[telling] = _KIND
        needs_kind[facts_of(by_step, telling)[0]] = False
        clusters = _induce(by_step, roles, types, needs_kind)

    classes, parents, declared = _declared_kinds(graph, by_step, kind_relations, declarations.subkinds)
    members = sparse.vstack([declared, _induced_kinds(clusters, size)], format="csr")
    counts = np.diff(members.indptr)
    # Kinds are numbered from the largest to the smallest. Of two with the same members, one with no parent comes first.
    has_parent = np.r_[[bool(above) for above in parents], np.zeros(len(counts) - len(classes))]
    order = np.lexsort((has_parent, -counts))
    members = members[order]
    members.sort_indices()
    kinds_of = members.T.tocsr()
    step_kinds = _step_kinds(by_step, kinds_of, roles)

    part.put_table("kinds", kinds_table(_describe(graph, words, roles, classes, parents, order, members, step_kinds)))
    for name, matrix in (("members", members), ("kinds_of", kinds_of)):
        Lists(matrix.indptr, matrix.indices.astype(np.int32)).save(part, name)
    commonest = np.lexsort((-step_kinds.indices, -step_kinds.data, step_kinds.tocoo().row))
    Lists(step_kinds.indptr, step_kinds.indices[commonest]).save(part, "step_kinds")
    part.put_array("step_kind_counts", step_kinds.data[commonest])
    implied_by(graph, by_step, ids, declarations.kinds).save(part, "implied_by")
    part.put_array("roles", roles)
    part.put_array("kind_relations", np.array(kind_relations, np.int32))
    part.put_array("subkind_relations", np.array(declarations.subkinds, np.int32))


def _heads(by_step: ByStep, relation: int) -> int:
    return int(by_step.source_counts[forward(relation)])


def _roles(graph: Graph, by_step: ByStep, values: Values, ids: list[str]) -> np.ndarray:
    """Each relation's position in ROLES, leaving aside whether it gives kinds."""
    relations, literal = np.arange(len(ids)), graph.is_literal()
    roles = np.full(len(ids), _LINK, np.uint8)
    roles[(2 * by_step.distinct.counts(literal) > by_step.source_counts)[backward(relations)]] = _TEXT

    rows = evenly_spread(by_step.starts, _SAMPLED_FACTS)[forward(relations)].ravel()
    heads, tails = by_step.sources[rows], by_step.targets[rows]
    head_names, tail_names = (graph.nodes["name"].take(nodes) for nodes in (heads, tails))
    spells = pc.equal(head_names, tail_names).fill_null(False).to_numpy() & ~by_step.heads(len(literal))[tails]
    roles[spells.reshape(-1, _SAMPLED_FACTS).mean(axis=1) > 0.5] = _NAME
    roles[[number for number, id in enumerate(ids) if id.endswith(_LABEL_ENDINGS)]] = _NAME
    roles[values.types > 0] = _VALUE
    return roles


def _induce(by_step: ByStep, roles: np.ndarray, types: list[int], needs_kind: np.ndarray) -> Clusters:
    """Being a value gives a node no kind, and having a name or a type says little about which kind it is."""
    steps = set(range(2 * len(roles))) - set(backward(np.flatnonzero(roles == _VALUE)).tolist())
    sources = {step: by_step.distinct[step] for step in sorted(steps)}
    if not needs_kind.all():
        sources = {step: nodes[needs_kind[nodes]] for step, nodes in sources.items()}
    vague = [*np.flatnonzero((roles == _NAME) | (roles == _KIND)).tolist(), *types]
    return induce(sources, {forward(relation) for relation in vague}, len(needs_kind))


def _tells_kinds_apart(by_step: ByStep, relation: int, labels: np.ndarray) -> bool:
    """Whether things of different types have different relations. If not, the type is an attribute, like a colour."""
    heads, tails = by_step.pairs(forward(relation))
    pairs, counts = np.unique(labels[heads].astype(np.int64) << 32 | tails, return_counts=True)
    cluster_starts = np.unique(pairs >> 32, return_index=True)[1]
    return bool(np.maximum.reduceat(counts, cluster_starts).sum() >= 0.8 * _heads(by_step, relation))


def _matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)


def _declared_kinds(
    graph: Graph, by_step: ByStep, kind_relations: list[int], subkind_relations: list[int]
) -> tuple[np.ndarray, list[list[int]], sparse.csr_array]:
    """The class nodes, each one's parents, and a (classes, nodes) matrix of members with those of subclasses."""
    (heads, tails), (narrow, broad) = facts_of(by_step, kind_relations), facts_of(by_step, subkind_relations)
    classes = informative(graph, np.unique(np.concatenate([tails, narrow, broad])))
    number = np.full(len(graph.nodes), -1, np.int32)
    number[classes] = np.arange(len(classes))
    parents: list[list[int]] = [[] for _ in classes]
    for child, parent in zip(number[narrow].tolist(), number[broad].tolist(), strict=True):
        if child != parent and min(child, parent) >= 0:
            parents[child].append(parent)
    is_known = number[tails] >= 0
    direct = _matrix(number[tails[is_known]], heads[is_known], (len(classes), len(graph.nodes)))
    above: list[int] = []
    beneath: list[int] = []
    for kind in np.flatnonzero(np.diff(direct.indptr)).tolist():
        above += (ancestors := _ancestors(kind, parents))
        beneath += [kind] * len(ancestors)
        if len(above) > MAX_ANCESTOR_PAIRS:
            raise KgqaError(
                f"The graph's classes have more than {MAX_ANCESTOR_PAIRS:,} ancestors in all, which is the limit. "
                "Leave out some of its subclass facts."
            )
    closure = _matrix(np.array(above, np.int32), np.array(beneath, np.int32), (len(classes), len(classes)))
    return classes, parents, closure @ direct


def _ancestors(kind: int, parents: list[list[int]]) -> list[int]:
    """A kind and all those above it. The classes may form a cycle."""
    found, seen = [kind], {kind}
    for known in found:
        for parent in parents[known]:
            if parent not in seen:
                seen.add(parent)
                found.append(parent)
    return found


def _induced_kinds(clusters: Clusters, size: int) -> sparse.csr_array:
    """A (kinds, nodes) matrix. If there are too many clusters, the smallest make up one last kind."""
    ranks = np.argsort(np.argsort(-np.array(clusters.sizes), kind="stable")).clip(max=MAX_CLUSTERS - 1)
    nodes = np.concatenate([np.empty(0, np.int32), *(piece for pieces in clusters.members for piece in pieces)])
    return _matrix(ranks.repeat(clusters.sizes), nodes, (min(len(ranks), MAX_CLUSTERS), size))


def _step_kinds(by_step: ByStep, kinds_of: sparse.csr_array, roles: np.ndarray) -> sparse.csr_array:
    """(steps, kinds): how many members of each kind have each step."""
    distinct, steps = by_step.distinct, len(by_step.source_counts)
    starts = distinct.starts.astype(np.int32) if len(distinct.items) < 2**31 else distinct.starts
    has_step = sparse.csr_array(
        (np.ones(len(distinct.items), np.int32), distinct.items, starts), (steps, kinds_of.shape[0])
    )
    counts = has_step @ kinds_of.astype(np.int32)
    # The year 1984 is not a film, though a film may share its node.
    for step in backward(np.flatnonzero(roles == _VALUE)).tolist():
        row = counts.data[counts.indptr[step] : counts.indptr[step + 1]]
        row[2 * row <= by_step.source_counts[step]] = 0
    counts.eliminate_zeros()
    return counts


def _describe(
    graph: Graph,
    words: RelationWords,
    roles: np.ndarray,
    classes: np.ndarray,
    parents: list[list[int]],
    order: np.ndarray,
    members: sparse.csr_array,
    step_kinds: sparse.csr_array,
) -> list[Kind]:
    """`order` gives each kind's position among the classes, which the induced kinds follow."""
    numbers, steps_of = np.argsort(order).tolist(), step_kinds.T.tocsr()
    kinds, taken = [], set[str]()
    for number, position in enumerate(order.tolist()):
        nodes = members.indices[members.indptr[number] : members.indptr[number + 1]]
        row = slice(steps_of.indptr[number], steps_of.indptr[number + 1])
        commonest = np.argsort(-steps_of.data[row], kind="stable")[:_NAMING_STEPS]
        steps = [
            (step, words(relation_of(step)), having / len(nodes))
            for step, having in zip(
                steps_of.indices[row][commonest].tolist(), steps_of.data[row][commonest].tolist(), strict=True
            )
            if is_backward(step) or roles[relation_of(step)] not in (_KIND, _NAME)
        ]
        if position < len(classes):
            node = int(classes[position])
            name = kind_names.class_name(graph.text(node))
            above = tuple(sorted({numbers[parent] for parent in parents[position]}))
            kinds.append(
                Kind(graph.id(node), name, True, len(nodes), above, kind_names.related_words(steps, name), node)
            )
            continue
        sample = nodes[:: max(1, len(nodes) // _SAMPLED_NAMES)].tolist()
        name = kind_names.induced_name(steps, [graph.name(node) or "" for node in sample])
        base = f"kind:{name.replace(' ', '_')}"
        choices = chain([base], (f"{base}-{suffix}" for suffix in count(2)))
        taken.add(id := next(id for id in choices if id not in taken and graph.find(id) is None))
        kinds.append(Kind(id, name, False, len(nodes), (), kind_names.related_words(steps, name), None))
    return kinds
