#!/bin/sh
# Builds the main package in the working directory for Lambda, into SAM's
# ARTIFACTS_DIR, and checks and packs the routes files that lie beside template.yaml.
#
#   bootstrap.sh GOARCH
set -eu

# For any other package, go build -o would write an archive and report success.
if [ "$(go list -f '{{.Name}}' .)" != main ]; then
	echo "Program: $PWD is not a Go main package" >&2
	exit 1
fi

root=$(dirname "$0")/../..
for file in "$root"/routes*.yaml "$root"/routes*.yml "$root"/routes*.json; do
	[ -f "$file" ] || continue
	# The check runs on this machine, whatever the function is built for.
	GOOS='' GOARCH='' go run -C "$root" ./cmd/poller template --check --config "${file##*/}"
	# Lambda runs as another user, who must be able to read it.
	install -m 644 "$file" "$ARTIFACTS_DIR"
done

CGO_ENABLED=0 GOOS=linux GOARCH=$1 go build -trimpath -tags lambda.norpc,poller.noprometheus -ldflags '-s -w' -o "$ARTIFACTS_DIR/bootstrap" .
