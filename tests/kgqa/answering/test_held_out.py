"""The shipped weights, on invented domains that neither the parser nor the judge has learned from."""

from suites import Suites
from understanding import measure, summary
from written.domains import domain_files
from written.graphs import STYLES

from kgqa.answering.from_graph import FactAnswerer


def test_quality_has_not_fallen(tmp_path):
    suites, outcomes = Suites(tmp_path, tmp_path, "test"), []
    for path, style in zip(domain_files("test"), STYLES, strict=False):
        kb, cases = suites.domain(path, style)
        answerer = FactAnswerer(kb.index, predictions=False)
        outcomes += [measure(answerer, case) for case in cases]
    figures = summary(outcomes)
    assert figures["n"] > 150
    assert figures["exact"] > 0.77 and figures["answered"] > 0.42, figures
    assert figures["right among answered"] > 0.92 and figures["unanswerable answered"] < 0.06, figures
