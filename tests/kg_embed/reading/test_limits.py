"""Small files that would take gigabytes, or a parser's whole stack, are read or refused in little memory."""

import json
import subprocess
import sys

import openpyxl
import pytest

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="http://x.org/">{}</rdf:RDF>'
ENTITIES = '<!ENTITY a0 "xxxxxxxxxx">' + "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(9))
CELL = "word " * 2_000_000


def nested(opening, inside, closing, depth=10_000):
    return opening * depth + inside + closing * depth


FILES = {
    "cell.tsv": (f"a\tr\t{CELL}\n", "limit of 1,000,000 bytes"),
    "cell.csv": (f'head,relation,tail\na,r,"{CELL}"\n', "limit of 1,000,000 bytes"),
    "rows.csv": (f"name,age,note,town\nAnn,31,{CELL},Rome\nBob,42,none,Oslo\n", "limit of 1,000,000 bytes"),
    "cell.ttl": (f'<a> <r> "{CELL}" .', "limit of 1,000,000 bytes"),
    "long.tsv": (f"a\tr\t{CELL[:999_999]}\n", "1 facts"),
    "short.csv": ("id," + ",".join(f"c{n}" for n in range(990)) + "\n" + "1,1\n" * 30_000, "so sparse a table"),
    "sparse.jsonl": ("".join(f'{{"k{n % 990}": 1}}\n' for n in range(30_000)), "so sparse a table"),
    "labels.csv": (":ID,:LABEL,name\n" + "".join(f"{n},L{n},n{n}\n" for n in range(5000)), "10000 facts"),
    "deep.jsonld": (nested('{"@id": "a", "p": ', "1", "}"), "limit of 50 levels"),
    "fits.jsonld": (nested('{"@id": "a", "p": ', '"]]\\" [[' + "[" * 99 + '"', "}", 50), "2 facts"),
    "deep.json": ('{"s": "a", "p": "r", "o": ' + nested("[", "", "]") + "}", "limit of 50 levels"),
    "deep.gml": ("graph [ " + nested("a [ ", "", "]") + "]", "limit of 50 levels"),
    "deep.ttl": ("<a> <p> " + nested("<<( <a> <p> ", "1", " )>>", 30_000) + " .", "limit of 50 levels"),
    "blanks.ttl": ("<a> <p> " + nested("[ <p> ", "1", "]") + " .", "10001 facts"),
    "deep.rdf": (RDF.format(nested("<x:N><x:p>", "1", "</x:p></x:N>")), "limit of 1,000 levels"),
    "fits.rdf": (RDF.format(nested("<x:N><x:p>", "1", "</x:p></x:N>", 499)), "998 facts"),
    "deep.graphml": (f"<graphml>{nested('<graph><node>', '', '</node></graph>')}</graphml>", "limit of 1,000 levels"),
    "entities.rdf": (f"<!DOCTYPE r [{ENTITIES}]>" + RDF.format(""), "limit of 10,000 characters"),
}
STRAY_CELLS = {"XFD1048576": "Delete the stray cell", "CV900000": "reaches to CV900000", "Z99": "row 99"}
PROGRAM = """
import json, resource, sys
import networkx, openpyxl, psutil, pyoxigraph, python_calamine
from kg_embed.errors import KgqaError
from kg_embed.reading import read_graph

read_graph(sys.argv[1])  # Arrow reserves address space on first use, which is not memory that it takes.
libraries = psutil.Process().memory_info()
resource.setrlimit(resource.RLIMIT_DATA, (libraries.data + 2**30,) * 2)
results = []
for path in sys.argv[2:]:
    try:
        results.append(f"{read_graph(path)[1].facts} facts")
    except KgqaError as error:
        results.append(str(error))
peak = next(int(line.split()[1]) * 1024 for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([peak - libraries.rss, results]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
def test_each_file_fits_in_a_gigabyte_or_is_refused_at_a_stated_limit(save, tmp_path):
    expected = {save(content, name): message for name, (content, message) in FILES.items()}
    for cell, message in STRAY_CELLS.items():
        book = openpyxl.Workbook()
        book.active.append(["head", "relation", "tail"])
        book.active.append(["a", "r", "b"])
        book.active[cell] = "x"
        book.save(path := tmp_path / f"{cell}.xlsx")
        expected[path] = message
    command = [sys.executable, "-c", PROGRAM, save("a\tr\tb\n"), *expected]
    memory, results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    for (path, message), result in zip(expected.items(), results, strict=True):
        assert message in result, path.name
    assert memory < 2**30
