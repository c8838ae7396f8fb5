#!/bin/sh
# Makes sure that the tests find a Gitea: GITEA_BINARY, one on PATH, or conda-forge's, which is installed once.
set -eu

# Gitea refuses to run as root, and the user it then runs as cannot read root's home folder.
# test/support/gitea/server.ts looks in the same place.
prefix=/var/tmp/the-loop-gitea-$(id -u)

fail() {
  echo "$1" >&2
  exit 1
}

if [ -n "${GITEA_BINARY:-}" ]; then
  [ -x "$GITEA_BINARY" ] || fail "GITEA_BINARY is $GITEA_BINARY, which is not a program. Mend it, or unset it."
  exit 0
fi
command -v gitea >/dev/null 2>&1 && exit 0

if [ -e "$prefix" ] || [ -L "$prefix" ]; then
  [ -O "$prefix" ] && [ ! -L "$prefix" ] || fail "$prefix is not your own folder. Remove it, or set GITEA_BINARY."
  [ -x "$prefix/env/bin/gitea" ] && exit 0
fi

command -v micromamba >/dev/null 2>&1 ||
  fail "This needs Gitea: put gitea on PATH (https://docs.gitea.com/installation/install-from-binary, or brew install gitea), set GITEA_BINARY, or install micromamba and run this again."

echo "Installing Gitea from conda-forge in $prefix"
umask 022
[ -d "$prefix" ] || mkdir "$prefix"
rm -rf "$prefix/env"
micromamba create -y -q -p "$prefix/env" -c conda-forge gitea ||
  fail "micromamba could not install Gitea. Put gitea on PATH, or set GITEA_BINARY."
