"""Run one preprocessing pipeline over scans, from file to files, and print its times and memory."""

import json
import sys
import time
from pathlib import Path

from benchmarks.common import peak_mb

if __name__ == "__main__":
    name, out, *scans = sys.argv[1:]
    if name == "ours":
        from mcigui import preprocess_files as pipeline
    else:
        from benchmarks.peer_preprocess import Peer

        pipeline = Peer(tuned=name == "tuned")
    seconds = []
    for number, scan in enumerate(scans):
        start = time.perf_counter()
        pipeline(Path(scan), Path(out, name, str(number)))
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": seconds, "peak_mb": peak_mb()}))
