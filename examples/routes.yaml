# Three routes. To deploy them, copy this beside template.yaml and follow docs/deploy.md.
routes:
  - queue: orders.fifo
    dead-letter-queue: orders-dead.fifo
    target: https://example.com/hook
    rate-limit: 600/m
    http-secret: shop/hook
    http-headers:
      Authorization: Bearer {secret}
  - queue: thumbnails
    dead-letter-queue: thumbnails-dead
    target: arn:aws:lambda:us-east-1:123456789012:function:resize
  - name: nightly-redrive
    queue: mail-dlq
    dead-letter-queue: none
    target: arn:aws:sqs:us-east-1:123456789012:mail
    active-hours: 01:00-05:00 Europe/Berlin
