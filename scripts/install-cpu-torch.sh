#!/bin/sh
# Usage: install-cpu-torch.sh PIP [INDEX]
# Installs the CPU build of the torch that constraints.txt pins, without its dependencies.
# Does nothing without an index, or outside Linux, where PyPI's build has no CUDA anyway.
set -eu
pip=$1
index=${2:-}
[ -n "$index" ] && [ "$(uname -s)" = Linux ] || exit 0

torch="$(grep '^torch==' constraints.txt)+cpu"
# A wheel that is installed, or in one of pip's local folders, saves the download.
"$pip" install --no-deps --no-index "$torch" 2>/dev/null ||
    "$pip" install --no-deps --retries 1 --index-url "$index" "$torch"
