version: 2
project_name: sweepbot

builds:
  - &program
    id: bot
    main: ./cmd/bot
    binary: bot
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  # It holds its example repository, and needs only git.
  - <<: *program
    id: sandbox
    main: ./cmd/sandbox
    binary: sandbox

archives:
  - wrap_in_directory: true
    files:
      - README.md
      - CONTRIBUTING.md
      - LICENSE
      - app.yml
      - docs/*.md
      - docs/*.json
      - docs/*.png
      - examples/pipeline/clusters.yml
      # By name, since a checkout may hold an operator's sweepbot.env there.
      - deploy/Dockerfile
      - deploy/compose.yaml
      - deploy/sweepbot.service
      - deploy/*/*.y*ml

checksum:
  name_template: checksums.txt

changelog:
  sort: asc
