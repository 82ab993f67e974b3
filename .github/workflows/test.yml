name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    services:
      postgres:
        image: postgres:17
        env:
          POSTGRES_HOST_AUTH_METHOD: trust
        ports: ["5432:5432"]
        options: --health-cmd pg_isready --health-interval 2s --health-retries 30
    env:
      POSTGRES: postgres://postgres@127.0.0.1:5432/postgres?sslmode=disable
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
          fetch-depth: 0 # The upgrade test builds the last release.
      - uses: actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0
        with:
          go-version-file: go.mod
      - name: Lint
        run: .ci/lint
      # The reference data is not distributed. With CI unset, its tests skip.
      - name: Test on SQLite
        run: CI='' SWEEPBOT_TEST_POSTGRES_SERVER=$POSTGRES go test -race -timeout 40m ./...
      - name: Test on PostgreSQL
        run: CI='' SWEEPBOT_TEST_POSTGRES=$POSTGRES go test -race -timeout 40m -parallel 2 -p 1 ./internal/store/... ./internal/e2e
