#!/usr/bin/env bash
# Fails if the exported API would break a program written against the release.
#
#   scripts/api.sh                   compare with the snapshots in scripts/pins/api
#   scripts/api.sh snapshot COMMIT   after a release, take new snapshots
set -euo pipefail

cd "$(dirname "$0")/.."
apidiff=$PWD/.tools/bin/apidiff
snapshots=$PWD/scripts/pins/api
module=$(go list -m)
packages=("$module" "$module/target" "$module/pollertest")

if [ "${1:-}" = snapshot ]; then
	release=$(mktemp -d)
	trap 'rm -rf "$release"' EXIT
	git archive "${2:?give the released commit}" | tar -x -C "$release"
	cd "$release"
	for package in "${packages[@]}"; do
		# A snapshot names source files; -trimpath leaves out where they lay.
		GOFLAGS=-trimpath "$apidiff" -w "$snapshots/${package##*/}.export" "$package"
	done
	exit
fi

status=0
for package in "${packages[@]}"; do
	# apidiff exits with 0 whatever it finds.
	breaks=$("$apidiff" -incompatible "$snapshots/${package##*/}.export" "$package")
	if [ -n "$breaks" ]; then
		printf '%s would break programs written against the release:\n%s\n' "$package" "$breaks" >&2
		status=1
	fi
done
exit $status
