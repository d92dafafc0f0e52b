"""Prints each action and resource that a role's policy "poller" allows, sorted."""

import os
import sys

import boto3


def main() -> None:
    iam = boto3.client("iam", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
    policy = iam.get_role_policy(RoleName=sys.argv[1], PolicyName="poller")["PolicyDocument"]
    grants = [f"{action} {arn}" for s in policy["Statement"] if s for action in s["Action"] for arn in s["Resource"]]
    print("\n".join(sorted(grants)))


main()
