#!/usr/bin/env bash
# Lays out the Functions app in DIR as the host wants it, but for the binary.
set -euo pipefail
dir=${1:?usage: scripts/stage.sh DIR}
root=$(dirname "$0")/..

rm -rf "$dir"
mkdir -p "$dir"
cp "$root/host.json" "$dir"
for file in "$root"/functions/*/function.json; do
	name=$(basename "$(dirname "$file")")
	mkdir "$dir/$name"
	cp "$file" "$dir/$name"
done
