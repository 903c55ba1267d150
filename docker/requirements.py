"""Print the dependencies of the pyproject.toml on standard input, with the extras named."""

import sys
import tomllib

project = tomllib.load(sys.stdin.buffer)["project"]
print(*project["dependencies"], sep="\n")
for extra in sys.argv[1:]:
    print(*project["optional-dependencies"][extra], sep="\n")
