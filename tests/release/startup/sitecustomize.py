"""Turn off editable installs, which would supply a module that the tree under test has lost."""

import sys

sys.meta_path[:] = [f for f in sys.meta_path if not f.__module__.startswith("__editable__")]
