#!/usr/bin/env bash
# Runs every fuzz test for a time (default 10s). Go fuzzes only one per run.
set -euo pipefail
cd "$(dirname "$0")/.."

for dir in $(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}' ./...); do
	for name in $(sed -nE 's/^func (Fuzz[A-Za-z0-9_]*)\(.*/\1/p' "$dir"/*_test.go); do
		echo "== ${dir#"$PWD"/} $name"
		go test "$dir" -run '^$' -fuzz "^$name\$" -fuzztime "${1:-10s}"
	done
done
