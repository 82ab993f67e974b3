package inquiry_test

import (
	"testing"

	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
)

func TestFloatingImage(t *testing.T) {
	for image, floats := range map[string]bool{
		"org/server":                      true,
		"org/server:latest":               true,
		"org/server:latest-cu130":         true,
		"host:5000/org/server:nightly":    true,
		"org/server:dev-cu13":             true,
		"org/server:v0.5.12-cu130":        false,
		"org/server:1.3.0rc2":             false,
		"org/server:nightly-20260317-1ee": false,
		"org/server:nightly-1eea7448":     false,
		"org/server:latest@sha256:12ab":   false,
		"/images/server.sqsh":             false,
	} {
		b := inquiry.Bisect{Versions: []inquiry.Version{{Candidate: plan.Candidate{Image: image}}}}
		if got := b.FloatingImage() != ""; got != floats {
			t.Errorf("%s: %t, want %t", image, got, floats)
		}
	}
}
