#!/bin/sh
# Builds the main package in the working directory for Lambda, into SAM's
# ARTIFACTS_DIR, and packs the routes files that lie beside template.yaml.
#
#   bootstrap.sh GOARCH
set -eu

# For any other package, go build -o would write an archive and report success.
if [ "$(go list -f '{{.Name}}' .)" != main ]; then
	echo "Program: $PWD is not a Go main package" >&2
	exit 1
fi
CGO_ENABLED=0 GOOS=linux GOARCH=$1 go build -trimpath -tags lambda.norpc -ldflags '-s -w' -o "$ARTIFACTS_DIR/bootstrap" .

root=$(dirname "$0")/../..
for file in "$root"/routes*.yaml "$root"/routes*.yml "$root"/routes*.json; do
	# Lambda runs as another user, who must be able to read it.
	[ ! -f "$file" ] || install -m 644 "$file" "$ARTIFACTS_DIR"
done
