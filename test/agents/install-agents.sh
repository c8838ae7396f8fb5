#!/bin/sh
# Installs the versions that the harnesses are tested with, outside the project's own dependencies.
set -eu
CLAUDE=2.1.358
CODEX=0.177.3
folder=.cache/agents

[ "$(cat "$folder/versions" 2>/dev/null)" = "$CLAUDE $CODEX" ] && exit 0
mkdir -p "$folder"
echo '{}' >"$folder/package.json"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund \
  "@anthropic-ai/claude-code@$CLAUDE" "@openai/codex@$CODEX"
# Its install script only puts the native program in place.
node "$folder/node_modules/@anthropic-ai/claude-code/install.cjs"
echo "$CLAUDE $CODEX" >"$folder/versions"
