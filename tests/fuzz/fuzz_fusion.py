"""Compare random array programs with NumPy, and print those that differ.

python tests/fuzz/fuzz_fusion.py FIRST_SEED COUNT [tiled]
"""

import sys
import traceback
from pathlib import Path

# With the checkout there too, `tests/dialects` cannot pass for the package of an editable install.
sys.path.extend(map(str, Path(__file__).resolve().parents[1:3]))

from support.array_programs import check_program
from support.tiled_programs import check_tiled_program

if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    check = check_tiled_program if "tiled" in sys.argv else check_program
    for seed in range(first, first + count):
        try:
            check(seed)
        except Exception as error:
            print("".join(traceback.format_exception_only(error)), flush=True)
