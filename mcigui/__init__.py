"""Measure and score baseline and follow-up T1 scans, and see why.

These functions are what the window and the command line call. Each is imported on first use, so
that `import mcigui` loads neither TensorFlow nor Qt. __init__.pyi lists them.
"""

from importlib.metadata import version

import lazy_loader

__version__ = version("mcigui")
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
