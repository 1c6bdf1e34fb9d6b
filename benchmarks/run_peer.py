"""run_peer.py MODULE.FUNCTION BATCH STACK OUTCOME: one peer or ceiling, in a process of its own."""

import importlib
import pickle
import sys
from pathlib import Path

from workload import Files

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    batch, stack, outcome = map(Path, sys.argv[2:])
    outcome.write_bytes(pickle.dumps(getattr(importlib.import_module(module), function)(Files(batch, stack))))
