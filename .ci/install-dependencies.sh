#!/bin/sh
# Runs `npm ci` if node_modules is missing, half installed or older than the lock file.
set -eu
cd "$(dirname "$0")/.."

sh .ci/install-programs.sh node

# A linked node_modules belongs to another checkout, and `npm ci` would empty it.
if [ -L node_modules ]; then exit 0; fi

# npm writes this file last.
installed=node_modules/.package-lock.json
if [ ! -f "$installed" ] || [ package-lock.json -nt "$installed" ]; then
  npm ci --include=dev --no-audit --no-fund
fi
