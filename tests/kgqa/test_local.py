"""With the models cached, kgqa opens no outside connection, and writes only to the places that the manual names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

ROOT = Path(__file__).parents[2]
PROGRAM = """
import json, socket, threading, urllib.request
import kgqa, uvicorn
from kgqa.interfaces.web.server import Access, create_app

open("pets.csv", "w").write("Rex,owner,Ada Byron\\nTom,owner,Alan Kay\\nRex,breed,beagle\\n")
kb = kgqa.KnowledgeBase.build("pets.csv", "kb", settings=kgqa.EmbedSettings(epochs=1))
kb.ask("Who is the owner of Rex?"), kb.similar("Rex")
listener = socket.create_server(("127.0.0.1", 0))
server = uvicorn.Server(uvicorn.Config(create_app(kb, Access())))
threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
body = json.dumps({"question": "Who owns Rex?", "sentences": ["Ada does."], "with_facts": True}).encode()
address = f"http://127.0.0.1:{listener.getsockname()[1]}/rank"
request = urllib.request.Request(address, body, {"Content-Type": "application/json"})
assert json.load(urllib.request.urlopen(request))["answers"]
"""
CALLS = "connect,sendto,sendmsg,sendmmsg,openat,?open,?creat,?mkdir,mkdirat"


@pytest.mark.skipif(not shutil.which("strace"), reason="It watches system calls, since libraries make their own.")
def test_building_asking_and_serving_stay_on_this_machine(example, tmp_path):
    home, work, scratch = (tmp_path / name for name in ("home", "work", "scratch"))
    for folder in (home, work, scratch):
        folder.mkdir()
    inherited = {name: value for name, value in os.environ.items() if name in ("PATH", "KGQA_CACHE", "KGQA_MODELS")}
    places = {"HOME": home, "TMPDIR": scratch, "HF_HUB_CACHE": HF_HUB_CACHE, "PYTHONPATH": ROOT}
    tracer = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", f"trace={CALLS}", "-o", tmp_path / "trace"]
    subprocess.run([*tracer, sys.executable, "-c", PROGRAM], cwd=work, env=inherited | places, check=True)
    trace = (tmp_path / "trace").read_text()

    assert set(re.findall(r'inet_(?:addr\(|pton\(AF_INET6, )"([^"]+)"', trace)) == {"127.0.0.1"}
    writes = re.findall(r'^\d+ +(?:mkdir|creat|open(?=.*O_(?:WRONLY|RDWR)))\w*\([^"]*"([^"]+)"', trace, re.MULTILINE)
    written = {work / path for path in writes if "__pycache__" not in path}
    assert work / "kb" in written
    allowed = (work / "pets.csv", work / "kb", scratch, Path(os.environ["KGQA_CACHE"]), Path("/dev"), Path("/proc"))
    assert [path for path in written if not any(map(path.is_relative_to, allowed))] == []
    assert list(home.iterdir()) == []
