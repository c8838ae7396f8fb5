#!/bin/sh
# Usage: install-programs.sh [node] [make] [git] [git-lfs] [tmux] [redis] [bubblewrap] [socat] [chromium] [openssl] [curl] [docker]
# Installs those that are missing, with apt or Homebrew. Names what it cannot install, and never asks for a password.
set -eu

has() { command -v "$1" >/dev/null 2>&1; }

# at_least TEXT MAJOR MINOR. Text without a version number is a build from source, and passes.
at_least() {
  version=$(echo "$1" | sed -n 's/^[^0-9]*\([0-9][0-9]*\)\.\([0-9][0-9]*\).*/\1 \2/p')
  [ -n "$version" ] || return 0
  [ "${version% *}" -gt "$2" ] || { [ "${version% *}" -eq "$2" ] && [ "${version#* }" -ge "$3" ]; }
}

is_usable() {
  case $1 in
    node) has node && has npm && at_least "$(node --version)" 20 19 ;;
    tmux) has tmux && at_least "$(tmux -V)" 3 2 ;;
    redis) has redis-server || has valkey-server || { has docker && docker info >/dev/null 2>&1; } ;;
    chromium) [ -x "${CHROMIUM_PATH:-}" ] || has chromium || has chromium-browser || has google-chrome || [ -d '/Applications/Google Chrome.app' ] ;;
    # Only Linux has a sandbox.
    bubblewrap) [ "$(uname)" != Linux ] || has bwrap ;;
    socat) [ "$(uname)" != Linux ] || has socat ;;
    docker) docker info >/dev/null 2>&1 && docker compose version >/dev/null 2>&1 ;;
    *) has "$1" ;;
  esac
}

describe() {
  case $1 in
    node) echo "Node.js 20.19 or later, with npm (found: $(node --version 2>/dev/null || echo none)): https://nodejs.org" ;;
    tmux) echo "tmux 3.2 or later (found: $(tmux -V 2>/dev/null || echo none)): sudo apt-get install tmux, or brew install tmux" ;;
    redis) echo "redis-server, valkey-server or a running Docker: sudo apt-get install redis-server, or brew install redis" ;;
    chromium) echo "Chromium or Chrome, to test the status page: sudo apt-get install chromium, or brew install google-chrome" ;;
    bubblewrap | socat) echo "$1, to confine agents: sudo apt-get install $1" ;;
    docker) echo "a Docker engine that answers \`docker info\`, with Compose: https://docs.docker.com/engine/install/" ;;
    *) echo "$1: sudo apt-get install $1, or brew install $1" ;;
  esac
}

install() {
  if has apt-get && [ "$(id -u)" -eq 0 ]; then
    install_with_apt env "$@"
  elif has apt-get && sudo -n true 2>/dev/null; then
    install_with_apt 'sudo -n env' "$@"
  elif has brew; then
    echo "Installing with Homebrew: $*"
    brew install "$@"
  fi
}

install_with_apt() {
  as_root=$1
  shift
  packages=$(echo "$*" | sed 's/redis/redis-server/')
  echo "Installing with apt: $packages"
  # One unreachable source fails the update, though the others may have what we need.
  $as_root apt-get update -qq || true
  $as_root DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages
}

missing=
for program in "$@"; do
  # Node and Docker are only named: distributions ship old ones, and people manage their own.
  [ "$program" = node ] || [ "$program" = docker ] || is_usable "$program" || missing="$missing $program"
done
[ -z "$missing" ] || install $missing || true

status=0
for program in "$@"; do
  is_usable "$program" && continue
  echo "the-loop needs $(describe "$program")" >&2
  status=1
done
exit $status
