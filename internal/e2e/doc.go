// Package e2e tests the whole bot against the simulated GitHub, over HTTP, with
// real git and SQLite. It has only tests.
package e2e
