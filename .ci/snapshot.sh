#!/usr/bin/env bash
# Makes a git repository in a new folder, of the tracked files as they are now.
set -euo pipefail
mkdir "$1"
git ls-files -z | xargs -0 cp --parents -t "$1"
cd "$1"
git init -q
git add -A --force
git -c user.name=ci -c user.email=ci@localhost -c commit.gpgsign=false commit -qm snapshot
