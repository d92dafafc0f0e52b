# shellcheck shell=bash
# Source this to keep AWS's SDKs and tools on this machine: they get dummy
# credentials and a loopback endpoint, whatever the shell held before.
case ${AWS_ENDPOINT_URL:-} in
http://127.0.0.1:*) local_endpoint=$AWS_ENDPOINT_URL ;;
*) local_endpoint=http://127.0.0.1:4566 ;;
esac
# A profile or a service's own endpoint would outrank what follows. The certificate bundle is harmless.
for local_name in $(env | sed -n 's/^\(AWS_[A-Z0-9_]*\)=.*/\1/p'); do
	[ "$local_name" = AWS_CA_BUNDLE ] || unset "$local_name"
done
export AWS_ENDPOINT_URL="$local_endpoint"
# Go's SDK makes the client that assumes a profile's role before it reads that.
export AWS_ENDPOINT_URL_STS="$local_endpoint"
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test
export AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
export AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null
export AWS_EC2_METADATA_DISABLED=true SAM_CLI_TELEMETRY=0
unset local_endpoint local_name
