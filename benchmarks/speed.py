"""Answering speed: python benchmarks/speed.py --data DIR --large KB TOPIC...

KB is a knowledge base of the synthetic graph. The others are those that quality.py leaves in --work.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from quality import Benchmarks

from kg_embed.graph.steps import is_backward, relation_of
from kgqa import KnowledgeBase, Ranker
from kgqa.datasets import Question, read_sentence_questions
from kgqa.evaluation.metrics import ranking_metrics

KGQA = [sys.executable, "-m", "cli"]
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"


def command(arguments: list, repeats: int = 5) -> str:
    """The median time of a new process, and the most private memory that it was seen to hold."""
    times, peak = [], 0
    for _ in range(repeats):
        started = time.perf_counter()
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak = max(peak, private_memory(process.pid))
                time.sleep(0.01)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed")
        times.append(time.perf_counter() - started)
    return f"{np.median(times):.2f} s, {peak / 1e6:.0f} MB"


def private_memory(pid: int) -> int:
    memory = psutil.Process(pid).memory_info()
    return memory.rss - memory.shared


class Speed:
    def __init__(self, data: Path, work: Path, large: Path | None) -> None:
        self.data, self.work, self.large = data, work, large
        self.quality = Benchmarks(data, work, dev=False, sample=3000, ranker=None)

    def index(self) -> None:
        """Run it on a knowledge base that has not been asked anything yet."""
        print("build-candidates:", command([*KGQA, "build-candidates", "--kb", self.large], repeats=1))

    def cold(self) -> None:
        question = self._large_questions(KnowledgeBase(self.large), 2)[0]
        print("rank, large:", command([*KGQA, "rank", "--kb", self.large, "--question", question]))
        print("rank, example:", command([*KGQA, "rank", "--example", "--question", "Who directed Alien?"]))
        print("--help:", command([*KGQA, "--help"]))
        print("import sentence_transformers:", command([sys.executable, "-c", "import sentence_transformers"], 3))

    def warm(self) -> None:
        kb = KnowledgeBase(self.large)
        kb.prepare(sentences=False)
        times = []
        for question in self._large_questions(kb, 1000):
            kb.answerer.reader.paths.scorer.question.cache_clear()
            kb.answerer.reader.parser.states.cache_clear()
            started = time.perf_counter()
            kb.ask(question)
            times.append(1000 * (time.perf_counter() - started))
        print(
            "warm question, ms: median {:.1f}, 99th percentile {:.1f}, worst {:.1f}".format(
                *np.percentile(times, [50, 99, 100])
            )
        )

    def batch(self) -> None:
        questions = self._batch_questions()
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
            file.write("\n".join(questions))
            file.flush()
            took = command([*KGQA, "rank", "--kb", self.work / "metaqa", "--questions", file.name, "--json"], 1)
        print(f"rank --questions, start included: {len(questions) / float(took.split()[0]):.0f} questions/s")

    def sentences(self) -> None:
        """TREC QA's sentences share words with their questions. Many of WikiQA's do not, and get a second opinion."""
        self._sentences(read_sentence_questions(self.data / "trecqa/test.tsv.gz"))
        self._sentences([q for q in read_sentence_questions(self.data / "wikiqa/WikiQA-test.tsv.gz") if any(q.labels)])

    def _sentences(self, rows: list) -> None:
        pairs, ranker = [(row.text, answer) for row in rows for answer in row.answers], Ranker()

        def ours() -> list[float]:
            results = ranker.ask_many(Question(row.text, row.answers) for row in rows)
            return [a.score for result in results for a in sorted(result.answers, key=lambda answer: answer.id)]

        from sentence_transformers import CrossEncoder

        theirs = CrossEncoder(CROSS_ENCODER)
        contenders = {
            "kgqa": ours,
            "CrossEncoder": lambda: theirs.predict(pairs),
            "CrossEncoder, int8 ONNX": int8(theirs, pairs),
        }
        times: dict[str, list[float]] = {name: [] for name in contenders}
        for _ in range(3):
            for name, run in contenders.items():
                started = time.perf_counter()
                scores = np.split(np.array(run()), np.cumsum([len(row.answers) for row in rows])[:-1])
                times[name].append(time.perf_counter() - started)
                if len(times[name]) == 3:
                    quality = ranking_metrics(scores, [row.labels for row in rows]).map
                    print(f"{name}: {len(pairs) / np.median(times[name]):.0f} pairs/s, MAP {quality:.3f}")

    def server(self, seconds: float = 60, clients: int = 32) -> None:
        """The clients share the machine with the server, so they are plain sockets that cost little."""
        self.batch()
        bodies = [json.dumps({"question": question}).encode() for question in self._batch_questions()]
        serve = [*KGQA, "serve", "--kb", self.work / "metaqa", "--port", "0"]
        with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
            port = int(next(line for line in server.stderr if "Serving on" in line).rpartition(":")[2])
            statuses, memory, deadline = [], [], time.monotonic() + seconds

            async def client() -> None:
                reader, writer = await asyncio.open_connection("127.0.0.1", port)
                while time.monotonic() < deadline:
                    body = random.choice(bodies)
                    writer.write(b"POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n")
                    writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
                    head = await reader.readuntil(b"\r\n\r\n")
                    await reader.readexactly(int(head.lower().split(b"content-length:")[1].split()[0]))
                    statuses.append(int(head.split()[1]))

            async def watch() -> None:
                for _ in range(6):
                    await asyncio.sleep(seconds / 6)
                    memory.append(round(private_memory(server.pid) / 1e6))

            async def everything() -> None:
                await asyncio.gather(watch(), *(client() for _ in range(clients)))

            try:
                asyncio.run(everything())
            finally:
                server.terminate()
        errors = sum(status != 200 for status in statuses)
        print(f"server: {len(statuses) / seconds:.0f} questions/s, {errors} errors, MB over time {memory}")

    def commands(self) -> None:
        """The other commands, on MetaQA and on the large graph."""
        for folder in (self.work / "metaqa", self.large):
            graph = KnowledgeBase(folder).index.graph
            node = next(node for node in range(1000, len(graph.nodes)) if graph.name(node))
            name, relation = graph.text(node), graph.relations["id"][0].as_py()
            for arguments in (["info"], ["similar", name], ["predict", "--head", name, "--relation", relation]):
                print(f"{arguments[0]}, {graph.num_facts:,} facts:", command([*KGQA, *arguments, "--kb", folder], 3))

    def scaling(self) -> None:
        kb, sentence = self.quality.kb("metaqa"), "The film was shot in a small town over one long summer. "
        kb.prepare()
        work = {
            "question of 8n words": lambda n: kb.ask("who directed the film Alien and also Jaws " * n),
            "20n sentences": lambda n: kb.rank("Where was it shot?", [f"{at} {sentence}" for at in range(20 * n)]),
            "sentence of 120n words": lambda n: kb.rank("Where was it shot?", [sentence * 10 * n]),
        }
        for name, run in work.items():
            times = []
            for n in (1, 10, 100):
                started = time.perf_counter()
                run(n)
                times.append(round(1000 * (time.perf_counter() - started)))
            print(f"{name}, ms at n = 1, 10, 100: {times}")

    def _batch_questions(self) -> list[str]:
        self.quality.kb("metaqa").prepare()
        return [question.text for question in self.quality._metaqa(1)]

    @staticmethod
    def _large_questions(kb: KnowledgeBase, count: int) -> list[str]:
        """Topics are drawn by degree, so hubs are common. A third of the questions have two hops."""
        graph, rng, questions = kb.index.graph, random.Random(0), []
        while len(questions) < count:
            edge = rng.randrange(len(graph.steps))
            topic, middle = int(graph.offsets.searchsorted(edge, "right")) - 1, graph.targets[edge]
            steps = [graph.steps[edge], graph.steps[rng.randrange(*graph.offsets[middle : middle + 2])]]
            text = graph.name(topic)
            for step in steps[: 1 + (len(questions) % 3 == 2)] if text else ():
                words = kb.index.relation_words(relation_of(step)).rpartition(": ")[2]
                text = f"the things whose {words} is {text}" if is_backward(step) else f"the {words} of {text}"
            questions += [f"what are {text}?"] if text else []
        return questions


def int8(model, pairs: list[tuple[str, str]]):
    """The same CrossEncoder, exported by torch and quantised by ONNX Runtime, run in batches sorted by length."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    class Scores(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model.model

        def forward(self, input_ids, token_type_ids, attention_mask):
            return self.model(input_ids=input_ids, token_type_ids=token_type_ids, attention_mask=attention_mask).logits

    def encode(batch: list, kind: str):
        return dict(model.tokenizer(*map(list, zip(*batch, strict=True)), padding=True, return_tensors=kind))

    names = ["input_ids", "token_type_ids", "attention_mask"]
    with tempfile.TemporaryDirectory() as folder:
        path, example, axes = Path(folder, "model.onnx"), encode(pairs[:2], "pt"), {0: "batch", 1: "length"}
        inputs = tuple(example[name] for name in names)
        torch.onnx.export(
            Scores().eval(), inputs, path, input_names=names, dynamic_axes=dict.fromkeys(names, axes), dynamo=False
        )
        quantize_dynamic(path, path, per_channel=True, reduce_range=True)
        session = onnxruntime.InferenceSession(path)

    def run() -> np.ndarray:
        order = np.argsort([len(question + answer) for question, answer in pairs])
        batches = (encode([pairs[at] for at in part], "np") for part in np.array_split(order, len(pairs) // 16))
        return np.concatenate([session.run(None, batch)[0][:, 0] for batch in batches])[order.argsort()]

    return run


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="+", choices=[name for name in vars(Speed) if name[0] != "_"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--work", type=Path, default=Path("work"))
    parser.add_argument("--large", type=Path)
    arguments = parser.parse_args()
    speed = Speed(arguments.data, arguments.work, arguments.large)
    for topic in arguments.topics:
        getattr(speed, topic)()
