"""Run lines of shell that call `pydsl`, in one process, and print what each prints."""

import json
import shlex
import sys
from pathlib import Path

from command import pydsl_command

printed = {}
for line in sys.argv[1:]:
    command, _, source = line.partition(" < ")
    stdin = Path(source).read_text() if source else ""
    printed[line] = pydsl_command(*shlex.split(command)[1:], stdin=stdin)
print(json.dumps(printed))
