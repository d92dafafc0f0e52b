"""Sends standard input to a queue through a new bucket, with AWS's extended client.

    send_extended.py QUEUE_URL BUCKET current|legacy
"""

import sys

import boto3
import sqs_extended_client  # noqa: F401 - importing it extends boto3's SQS clients


def main(queue_url: str, bucket: str, names: str) -> None:
    s3 = boto3.client("s3")
    s3.create_bucket(Bucket=bucket)
    sqs = boto3.client("sqs")
    sqs.large_payload_support = bucket
    sqs.use_legacy_attribute = names == "legacy"
    sqs.s3_client = s3
    sqs.send_message(
        QueueUrl=queue_url,
        MessageBody=sys.stdin.buffer.read().decode(),
        MessageAttributes={"Tenant": {"DataType": "String", "StringValue": "acme"}},
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
