#!/bin/sh
# npm's `prepare`: builds dist/ for a tarball or an install from git.
set -eu

# In a global install from git, npm puts the build tools in the global folder and not here.
if [ ! -x node_modules/.bin/tsx ]; then
  npm ci --ignore-scripts --global=false --prefix . --include=dev --no-audit --no-fund
fi
node_modules/.bin/tsx build.ts
