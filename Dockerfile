# A static, non-root image of poller serve: see docs/cli.md.
# It needs BuildKit, which sets BUILDPLATFORM and TARGETARCH.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -tags lambda.norpc -ldflags '-s -w' -o poller ./cmd/poller

# The binary has its own time zones, so it needs only the root certificates.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/poller /poller
USER 65532:65532
ENV POLLER_LOG_FORMAT=json
ENTRYPOINT ["/poller"]
CMD ["serve"]
