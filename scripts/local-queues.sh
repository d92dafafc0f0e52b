#!/usr/bin/env bash
# Creates the queues of events/env*.json on LocalStack, and adds 100 messages
# to orders and 60, in 4 groups, to orders.fifo.
set -euo pipefail
# shellcheck source=scripts/local-env.sh
. "$(dirname "$0")/local-env.sh"

sqs() {
	curl --silent --show-error --fail --noproxy '*' "$AWS_ENDPOINT_URL" --data "$2" \
		--header "X-Amz-Target: AmazonSQS.$1" --header 'Content-Type: application/x-amz-json-1.0'
}

# fill QUEUE ATTRIBUTES MESSAGES GROUPS
fill() {
	local url entries='' entry i
	url=$(sqs CreateQueue "{\"QueueName\": \"$1\", \"Attributes\": $2}" | sed 's/.*"QueueUrl": *"\([^"]*\)".*/\1/')
	for ((i = 1; i <= $3; i++)); do
		entry="\"Id\": \"$i\", \"MessageBody\": \"{\\\"id\\\": $i}\""
		# The process id keeps a second filling from being dropped as a duplicate.
		(($4 == 0)) || entry+=", \"MessageGroupId\": \"customer-$((i % $4))\", \"MessageDeduplicationId\": \"$$-$i\""
		entries+="${entries:+, }{$entry}"
		if ((i % 10 == 0 || i == $3)); then
			sqs SendMessageBatch "{\"QueueUrl\": \"$url\", \"Entries\": [$entries]}" >/dev/null
			entries=''
		fi
	done
	echo "$1: $3 messages sent"
}

fill orders '{}' 100 0
fill orders.fifo '{"FifoQueue": "true"}' 60 4
