# What make dist builds. It gives VERSION, and publishes nothing.
version: 2
project_name: poller

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - id: command
    main: ./cmd/poller
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [lambda.norpc]
    ldflags: ["-s -w -X main.build={{ .Version }}"]
  # As scripts/build/bootstrap.sh builds it for SAM.
  - id: lambda
    main: ./cmd/poller
    binary: bootstrap
    targets: [linux_amd64, linux_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    tags: [lambda.norpc, poller.noprometheus]
    ldflags: ["-s -w -X main.build={{ .Version }}"]

archives:
  - id: command
    ids: [command]
    name_template: "poller_{{ .Os }}_{{ .Arch }}"
    format_overrides: [{goos: windows, formats: [zip]}]
    files: [LICENSE, README.md, docs/*, examples/routes.yaml]
  # Named by Lambda's word for the architecture, which is how the Terraform finds it.
  - id: lambda
    ids: [lambda]
    name_template: 'poller_lambda_{{ replace .Arch "amd64" "x86_64" }}'
    formats: [zip]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

release:
  disable: true
