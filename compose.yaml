# LocalStack for `make local`. Releases after 4.14.0 need an account.
services:
  localstack:
    image: localstack/localstack:4.13.1
    ports: ["127.0.0.1:4566:4566"]
    environment:
      SERVICES: sqs,cloudwatch
      SQS_ENDPOINT_STRATEGY: path
      SQS_DISABLE_CLOUDWATCH_METRICS: "1"
      DISABLE_EVENTS: "1"
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4566/_localstack/health"]
      interval: 2s
      retries: 30

# samconfig.toml joins the function's container to this network.
networks:
  default:
    name: poller-local
