// What the knowledge base holds, for someone who has never seen it.
const KIND_COLUMNS = 6, OVERVIEW_ROWS = 15;
const ROLES = ["link", "value", "text", "kind", "name"]; // From those that say most about a graph.
const byRole = (relations) => relations.toSorted((a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role));

async function overviewView({ parts, examples }, signal) {
  const schema = parts.includes("graph") && (await call("schema", undefined, signal));
  return make("section", {},
    heading(schema ? `${counted(schema.facts, "fact")} about ${counted(schema.entities, "entity", "entities")}` : "Documents"),
    parts.includes("documents") && soft("Documents are indexed, and questions are answered with their sentences."),
    schema && [
      examples.length > 0 && [make("h3", {}, "Try asking"), chips(examples.map((ask) => link(ask, { ask })))],
      diagramView(schema, (kind) => membersPlace(kind, schema)),
      schema.kinds.length > 0 && [make("h3", {}, "Kinds"), kindsTable(schema)],
      make("h3", {}, "Relations"), relationsTable(schema),
    ]);
}

// A kind's members, with the commonest relations of which each has at most one value.
function membersPlace(kind, { relations }) {
  const own = byRole(relations).filter((relation) =>
    relation.single_valued && relation.head_kinds.includes(kind.id) && !["kind", "name"].includes(relation.role));
  return queryPlace({ table: { all: kind.id }, columns: ["$each", ...own.slice(0, KIND_COLUMNS).map(({ id }) => ({ follow: id }))] });
}

// For a link, how many things have each of its targets. For any other relation, each thing with its value.
function factsPlace({ id, head_kinds, role, single_valued }) {
  if (!head_kinds.length) return null;
  const kinds = head_kinds.map((all) => ({ all })), heads = kinds.length > 1 ? { or: kinds } : kinds[0];
  const follow = { follow: id }, size = { count: "$members" };
  return queryPlace(role === "kind" || (role === "link" && single_valued)
    ? { table: { group: heads, by: follow }, columns: ["$each", size], order: [{ by: size, descending: true }] }
    : { table: { keep: heads, where: { exists: follow } }, columns: ["$each", follow] });
}

function kindsTable(schema) {
  const rows = schema.kinds.map((kind) => ({
    cells: [kind.name, kind.count, kind.example],
    get places() { return [membersPlace(kind, schema)]; }, // There may be thousands, and few are shown.
  }));
  return dataTable({ columns: ["kind", "members", "example"], rows, pageRows: OVERVIEW_ROWS });
}

function relationsTable({ kinds, relations }) {
  const names = new Map(kinds.map(({ id, name }) => [id, name])), named = (ids) => ids.map((id) => names.get(id)).join(", ");
  const rows = byRole(relations).map((relation) => {
    const { name, head_kinds, tail_kinds, value_type, unit, count, example } = relation;
    const to = value_type ? value_type + (unit ? ` (${unit})` : "") : named(tail_kinds) || "text";
    return { cells: [name, named(head_kinds), to, count, example && shortened(example.map(cellText).join(" → "), 80)], places: [factsPlace(relation)] };
  });
  return dataTable({ columns: ["relation", "from", "to", "facts", "example"], rows, pageRows: OVERVIEW_ROWS });
}
