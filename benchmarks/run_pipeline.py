"""Run one preprocessing pipeline, from file to files.

The scans are named as arguments, or else one a line on standard input. After each it prints a line
of JSON, with its times and the peak memory so far.
"""

import json
import sys
from functools import partial
from pathlib import Path

from benchmarks.common import peak_mb, timed

if __name__ == "__main__":
    name, out, *scans = sys.argv[1:]
    if name == "ours":
        from mcigui import preprocess_files as pipeline
    else:
        from benchmarks.peer_preprocess import Peer

        pipeline = Peer(tuned=name == "tuned")
    for number, line in enumerate(scans or sys.stdin):
        scan, folder = Path(line.rstrip("\n")), Path(out, name, str(number))
        seconds, cpu_seconds = timed(partial(pipeline, scan, folder))
        found = {"seconds": seconds, "cpu_seconds": cpu_seconds, "peak_mb": peak_mb()}
        print(json.dumps(found), flush=True)
