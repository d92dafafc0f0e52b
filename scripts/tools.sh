#!/usr/bin/env bash
# Installs the pinned development tools into .tools/, skipping those that are current.
#
#   scripts/tools.sh [rie] [sam] [localstack] [moto] [elasticmq] [event-ruler] [extended-client] [golangci-lint] [apidiff]
#                    [goreleaser] [tofu]
#
# With no names it installs them all. sam brings cfn-lint. sam, localstack, moto and extended-client
# need Python 3.11 (set PYTHON to pick it); elasticmq and event-ruler need Java and Maven;
# goreleaser and tofu, which brings the AWS provider, need micromamba.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$root"/.tools/{bin,stamps}
# What is installed holds this path, so it must not lead through a work tree's link.
tools=$(cd "$root/.tools" && pwd -P)
pins=$root/scripts/pins

rie=github.com/aws/aws-lambda-runtime-interface-emulator/cmd/aws-lambda-rie@v0.0.0-20261030222936-bef5c4ba774d
linter=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
apidiff=golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
goreleaser=goreleaser=2.11.2
tofu=opentofu=1.11.5
aws_provider=terraform-provider-aws=6.46.0

install_go() { GOBIN=$tools/bin go install "$1"; }

# install_python LOCK NAME COMMAND... gives each tool its own environment, since their pins conflict.
install_python() {
	local lock=$1 venv=$tools/$2 command
	shift 2
	"${PYTHON:-$(command -v python3.11 || echo python3)}" -m venv --clear "$venv"
	"$venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --no-compile --requirement "$lock"
	for command in "$@"; do
		ln -sf "$venv/bin/$command" "$tools/bin/$command"
	done
}

install_maven() {
	rm -rf "${tools:?}/$2"
	mvn --quiet --batch-mode --file "$1" -DoutputDirectory="$tools/$2" \
		org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

# install_conda PACKAGE COMMAND PACKAGE...
install_conda() {
	rm -rf "${tools:?}/$2"
	micromamba create --quiet --yes --prefix "$tools/$2" --override-channels --channel conda-forge "$1" "${@:3}"
	ln -sf "$tools/$2/bin/$2" "$tools/bin/$2"
}

# ensure NAME INSTALLER PIN ARG... runs the installer unless it has already installed that pin here.
ensure() {
	local name=$1 pin=$3 stamp=$tools/stamps/$1 want
	shift
	want=$({ echo "$*"; [ ! -f "$pin" ] || cat "$pin"; } | cksum)
	if [ ! -f "$stamp" ] || [ "$(cat "$stamp")" != "$want" ]; then
		echo "installing $name" >&2
		rm -f "$stamp"
		"$@"
		echo "$want" >"$stamp"
	fi
}

[ $# -gt 0 ] || set -- rie sam localstack moto elasticmq event-ruler extended-client golangci-lint apidiff goreleaser tofu
for name in "$@"; do
	case $name in
	rie) ensure rie install_go "$rie" ;;
	golangci-lint) ensure golangci-lint install_go "$linter" ;;
	apidiff) ensure apidiff install_go "$apidiff" ;;
	goreleaser) ensure goreleaser install_conda "$goreleaser" goreleaser ;;
	tofu) ensure tofu install_conda "$tofu" tofu "$aws_provider" ;;
	sam | cfn-lint) ensure sam install_python "$pins/sam.txt" sam sam cfn-lint ;;
	localstack) ensure localstack install_python "$pins/localstack.txt" localstack ;;
	moto) ensure moto install_python "$pins/moto.txt" moto moto_server ;;
	extended-client) ensure extended-client install_python "$pins/extended-client.txt" extended-client ;;
	elasticmq) ensure elasticmq install_maven "$pins/elasticmq.xml" elasticmq ;;
	event-ruler) ensure event-ruler install_maven "$pins/event-ruler.xml" event-ruler ;;
	*)
		echo "tools.sh: unknown tool $name: use rie, sam, localstack, moto, elasticmq, event-ruler, extended-client, golangci-lint, apidiff, goreleaser or tofu" >&2
		exit 2
		;;
	esac
done
