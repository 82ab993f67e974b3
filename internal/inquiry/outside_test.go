package inquiry_test

import (
	"strings"
	"testing"

	"sweepbot/internal/bisect"
	"sweepbot/internal/inquiry"
	"sweepbot/internal/plan"
	"sweepbot/internal/results"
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

func TestSlowNodes(t *testing.T) {
	for name, c := range map[string]struct{ fast, slow, want string }{
		"one node ran both":      {"a_0 a_1", "a_1", ""},
		"one other node":         {"a_0", "a_1 a_1", "a_1"},
		"several of the pool":    {"a_0", "a_1 a_2", ""},
		"several of other pools": {"a_0 a_1", "b_0 c_0", "b_0 c_0"},
	} {
		b := inquiry.Bisect{Step: bisect.Step{First: 1}}
		for version, nodes := range []string{c.fast, c.slow} {
			for node := range strings.FieldsSeq(nodes) {
				b.Fresh = append(b.Fresh, inquiry.Result{Version: version, Sighting: results.Sighting{Node: node}})
			}
		}
		if got := strings.Join(b.SlowNodes(), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
