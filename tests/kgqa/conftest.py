"""Two tiny random backbones, for tests of mechanics, and the example graph with the shipped ranker, for the rest."""

import shlex
import shutil

import pytest
import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

import cli
from kg_embed.graph.words import fold
from kgqa.api import EXAMPLE_GRAPH, KnowledgeBase
from kgqa.ranker.backbone import Backbone
from kgqa.ranker.config import RankerConfig
from kgqa.ranker.network.ranker import Network


@pytest.fixture(scope="session")
def tiny_config(tmp_path_factory):
    from transformers import BertConfig, BertForSequenceClassification, BertModel

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    text = " ".join(path.read_text(encoding="utf-8") for path in sorted(EXAMPLE_GRAPH.parent.glob("*.*")))
    words = [*special, *dict.fromkeys(fold(text + " reverse"))]
    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.add_special_tokens(special)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    torch.manual_seed(0)
    backbones = []
    for kind in (BertModel, BertForSequenceClassification):
        folder = tmp_path_factory.mktemp("backbone")
        kind(BertConfig(vocab_size=len(words), num_labels=1, initializer_range=0.2, **shape)).save_pretrained(folder)
        tokenizer.save(str(folder / "tokenizer.json"))
        backbones.append(Backbone(str(folder)))
    sizes = dict.fromkeys(("embedding_dim", "word_dim", "knowledge_dim", "filters", "shared_dim", "hidden_dim"), 8)
    return RankerConfig("transformer", *backbones, fact_adapter=4, sentence_adapter=4, answer_tokens=24, **sizes)


@pytest.fixture(scope="session")
def busy_network(tiny_config):
    """Every weight is non-zero, so every part of the network affects the score."""
    torch.manual_seed(1)
    network = Network(tiny_config)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return Network.load(network.stored())


@pytest.fixture(scope="session")
def example():
    kb = KnowledgeBase.example()
    kb.prepare()
    return kb


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The example tables."""
    kb = KnowledgeBase.build(EXAMPLE_GRAPH.parent / "shop", tmp_path_factory.mktemp("shop") / "kb")
    kb.prepare(sentences=False)
    return kb


@pytest.fixture
def own_kb(example, tmp_path):
    """A copy that a test may change."""
    return KnowledgeBase(shutil.copytree(example.folder, tmp_path / "kb"))


@pytest.fixture
def kgqa(tmp_path, monkeypatch, capsys):
    """Runs a command line in a scratch folder, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("kgqa.interfaces.terminal.set_up", lambda: None)

    def run(command, status=0):
        monkeypatch.setattr("sys.argv", ["kgqa", *shlex.split(command, comments=True)])
        with pytest.raises(SystemExit) as exit:
            cli.main()
        printed = capsys.readouterr()
        assert exit.value.code == status, printed.err
        return printed

    return run
