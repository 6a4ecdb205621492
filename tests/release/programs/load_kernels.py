"""Load the pickles that `dump_kernels.py` wrote, and print what their calls do."""

import json
import pickle
import sys
import traceback
from pathlib import Path

from outcomes import outcome

seen = {}
for path in map(Path, sys.argv[1:]):
    try:
        kernel, calls = pickle.loads(path.read_bytes())
        seen[path.stem] = [outcome(kernel, arguments) for arguments in calls]
    except Exception:
        seen[path.stem] = traceback.format_exc()
print(json.dumps(seen))
