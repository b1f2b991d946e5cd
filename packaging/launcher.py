"""The frozen app's entry point."""

import multiprocessing
import os
import sys

if __name__ == "__main__":
    # A program without a console has no standard streams, and TensorFlow writes to them.
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, "r+")  # noqa: SIM115
            os.dup2(stream.fileno(), number)
            setattr(sys, name, stream)
    multiprocessing.freeze_support()  # a worker process starts here too, and never returns

    from mcigui.cli.main import main

    main()
