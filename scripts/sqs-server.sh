#!/usr/bin/env bash
# Runs an SQS that we did not write, from .tools/, in the foreground, on loopback, without Docker.
#
#   scripts/sqs-server.sh localstack|elasticmq PORT STATE_DIR
set -euo pipefail

usage='usage: sqs-server.sh localstack|elasticmq PORT STATE_DIR'
server=${1:?$usage} port=${2:?$usage} state=${3:?$usage}
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "$state"
cd "$state"
export AWS_ENDPOINT_URL=http://127.0.0.1:$port
# shellcheck source=scripts/local-env.sh
. "$root/scripts/local-env.sh"

case $server in
localstack)
	# If LocalStack believes that it is in its container, it listens on every
	# interface, probes private addresses, serves DNS and edits resolv.conf.
	export OVERRIDE_IN_DOCKER=0 DOCKER_BRIDGE_IP=127.0.0.1 DNS_ADDRESS=0
	export GATEWAY_LISTEN=127.0.0.1:$port LOCALSTACK_HOST=127.0.0.1:$port FILESYSTEM_ROOT=$PWD
	# Its default server, Twisted, takes only the port from GATEWAY_LISTEN.
	export GATEWAY_SERVER=hypercorn
	export DISABLE_EVENTS=1 SKIP_SSL_CERT_DOWNLOAD=1 SKIP_INFRA_DOWNLOADS=1
	export SQS_ENDPOINT_STRATEGY=path SQS_DISABLE_CLOUDWATCH_METRICS=1
	# Not lambda, which needs Docker; nor may anything else find this machine's.
	export DOCKER_HOST=unix://$PWD/no-docker
	export SERVICES=sqs,cloudwatch,cloudformation,s3,iam,sts,events,logs,secretsmanager
	exec "$root/.tools/localstack/bin/python" -m localstack.runtime.main
	;;
elasticmq)
	exec java -cp "$root/.tools/elasticmq/*" \
		-Drest-sqs.bind-hostname=127.0.0.1 -Drest-sqs.bind-port="$port" -Drest-sqs.sqs-limits=strict \
		-Dnode-address.host=127.0.0.1 -Dnode-address.port="$port" -Drest-stats.enabled=false \
		-Daws.region="$AWS_REGION" org.elasticmq.server.Main
	;;
*)
	echo "$usage" >&2
	exit 2
	;;
esac
