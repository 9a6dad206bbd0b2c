"""Time a whole `kgqa embed-kb`, stage by stage, with the peak resident memory of its processes.

    python benchmarks/embed_kb.py [--workers N] GRAPH --kb DIR [other embed-kb options]

With --workers it runs under torchrun on this machine, and reports the largest worker.
"""

import argparse
import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress

import psutil


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, default=1)
    options, arguments = parser.parse_known_args()
    torchrun = ["-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--nproc-per-node={options.workers}"]
    command = [sys.executable, *torchrun * (options.workers > 1), "-m", "cli", "embed-kb", *arguments]
    child = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    stages, log = {"Starting": time.perf_counter()}, []

    def follow() -> None:
        for line in child.stderr:
            log.append(line)
            if line.startswith(("Reading", "Preparing", "Training", "Indexing")):
                stages.setdefault(line.split()[0], time.perf_counter())

    threading.Thread(target=follow, daemon=True).start()
    peaks: dict[str, int] = defaultdict(int)
    while child.poll() is None:
        with suppress(psutil.Error):
            stage, sizes = list(stages)[-1], [p.memory_info().rss for p in (child, *child.children(recursive=True))]
            peaks[stage] = max(peaks[stage], max(sizes) if options.workers > 1 else sum(sizes))
        time.sleep(0.1)
    if child.returncode:
        sys.exit("".join(log))
    times = [*stages.values(), time.perf_counter()]
    for stage, start, end in zip(stages, times, times[1:], strict=False):
        print(f"{stage:10} {end - start:7.1f} s {peaks[stage] / 1e9:6.2f} GB")
    print(f"{'In all':10} {times[-1] - times[0]:7.1f} s {max(peaks.values()) / 1e9:6.2f} GB")


if __name__ == "__main__":
    main()
