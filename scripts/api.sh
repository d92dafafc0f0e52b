#!/usr/bin/env bash
# Fails if the exported API would break a program written against any release.
#
#   scripts/api.sh                   compare with the snapshots in scripts/pins/api/COMMIT
#   scripts/api.sh snapshot COMMIT   after a release, add its snapshots
set -euo pipefail

cd "$(dirname "$0")/.."
apidiff=$PWD/.tools/bin/apidiff
snapshots=$PWD/scripts/pins/api
module=$(go list -m)

if [ "${1:-}" = snapshot ]; then
	commit=$(git rev-parse --short=7 --verify "${2:?give the released commit}^{commit}")
	release=$(mktemp -d)
	trap 'rm -rf "$release"' EXIT
	git archive "$commit" | tar -x -C "$release"
	cd "$release"
	mkdir -p "$snapshots/$commit"
	for package in "$module" "$module"/{target,pollertest,s3payload,limittable}; do
		[ -d ".${package#"$module"}" ] || continue # a later release added it
		# A snapshot names source files; -trimpath leaves out where they lay.
		GOFLAGS=-trimpath "$apidiff" -w "$snapshots/$commit/${package##*/}.export" "$package"
	done
	exit
fi

status=0
for snapshot in "$snapshots"/*/*.export; do
	commit=$(basename "$(dirname "$snapshot")")
	name=$(basename "$snapshot" .export)
	package=$module/$name
	[ "$name" != "${module##*/}" ] || package=$module
	# apidiff exits with 0 whatever it finds.
	breaks=$("$apidiff" -incompatible "$snapshot" "$package")
	if [ -n "$breaks" ]; then
		printf '%s would break programs written against release %s:\n%s\n' "$package" "$commit" "$breaks" >&2
		status=1
	fi
done
exit $status
