"""The parser's mechanics, on a tiny random backbone."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from written.domains import TODAY, domain_files, read_domain
from written.graphs import Rendering

from candidates.linking.question import QuestionLinker
from candidates.proposing.outline import Outline
from kgqa.ranker.network.ranker import Network
from kgqa.ranker.parser.network import ParserNetwork
from kgqa.ranker.parser.runtime import Parser
from kgqa.ranker.parser.stored import ParserConfig
from kgqa.training.parsing.batches import collate
from kgqa.training.parsing.corpus import Corpus
from kgqa.training.parsing.examples import labelled_context, parse_set
from kgqa.training.parsing.loop import ParseSchedule, fit_parser
from kgqa.training.parsing.objective import ParseObjective

SCHEDULE = ParseSchedule(steps=100, batch_size=8, learning_rate=2e-2, checks=2)


@pytest.fixture(scope="module")
def lesson(tiny_config):
    """An untrained parser, a graph, six questions about it, and their corpus."""
    torch.manual_seed(0)
    network = ParserNetwork(ParserConfig(tiny_config.fact_backbone, adapter=4, width=32, heads=2, layers=1))
    rendering = Rendering(read_domain(domain_files("train")[0]), "tables", seed=0)
    questions = [question for question in rendering.questions() if question.meaning and len(question.text) < 40][:6]
    examples = parse_set(rendering.typed, questions, network.tokens, TODAY)
    assert len(examples.examples) == len(questions)
    return network, rendering.typed, questions, Corpus({"all": [examples]}, network.config)


def fitted(lesson, *arguments):
    network = pickle.loads(pickle.dumps(lesson[0]))
    fit_parser(network, lesson[3], {"all": 1}, SCHEDULE, *arguments)
    return network


@pytest.fixture(scope="module")
def trained(lesson):
    return fitted(lesson)


def log_probabilities(network, corpus):
    """Of each question's right program, by the torch network."""
    batch, outputs = collate(corpus.groups["all"]), []
    with torch.no_grad(), network.decoder.register_forward_hook(lambda _, inputs, output: outputs.append(output[0])):
        ParseObjective(network, corpus.terms).eval()(batch)
    right = batch.programs[:, 0]
    return (outputs[0].gather(2, right.clamp(min=0)[..., None])[..., 0] * (right >= 0)).sum(1).numpy()


def test_the_parser_learns_programs_and_its_export_finds_them_as_likely(lesson, trained, tiny_config):
    untrained, typed, questions, corpus = lesson
    expected = log_probabilities(trained, corpus)
    assert expected.mean() > -3 > 0.6 * log_probabilities(untrained, corpus).mean()
    parser = Parser(replace(Network(tiny_config).stored(), own_parser=trained.stored()))
    outline, linker, exported = Outline(typed), QuestionLinker(typed, trained.tokens), []
    for question, placed in zip(questions, corpus.groups["all"], strict=True):
        context, program = labelled_context(outline, linker, question, TODAY), placed.example.program
        names = parser.encode_names([name.text for name in context.names])
        ends = corpus.terms.ends[placed.first_name + placed.example.names].numpy()
        parses = parser.parse(context, names, ends, [program])
        exported += [parse.log_probability for parse in parses.found if parse.program == program]
        assert np.exp([parses.none_log_probability, *(parse.log_probability for parse in parses.found)]).sum() <= 1.001
    assert exported == pytest.approx(expected.tolist(), abs=0.2)  # The export is quantised.


def test_a_stopped_run_resumes_to_the_same_weights(lesson, tmp_path):
    def stop(_, done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    lesson[3].terms.ends.zero_()  # Their blurring is the one part that draws from torch's own generator.
    whole, resumed_steps = fitted(lesson), []
    with pytest.raises(KeyboardInterrupt):
        fitted(lesson, tmp_path / "checkpoint", stop)
    resumed = fitted(lesson, tmp_path / "checkpoint", lambda _, done, total: resumed_steps.append(done))
    assert resumed_steps[0] == SCHEDULE.steps // 2 + 1
    assert resumed.stored().weights == whole.stored().weights
