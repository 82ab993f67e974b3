package diffscan_test

import (
	"cmp"
	"os"
	"testing"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/repo"
)

// BenchmarkScanClone scans, from cold, a commit of the clone that SWEEPBOT_CLONE
// names: SWEEPBOT_COMMIT, or else one of InferenceX.
func BenchmarkScanClone(b *testing.B) {
	dir, commit := os.Getenv("SWEEPBOT_CLONE"), cmp.Or(os.Getenv("SWEEPBOT_COMMIT"), "843c6254f")
	if dir == "" {
		b.Skip("SWEEPBOT_CLONE names no clone")
	}
	for b.Loop() {
		b.StopTimer()
		clone, err := repo.Open(b.Context(), dir)
		check(b, err)
		base, err := clone.Snapshot(b.Context(), commit+"^")
		check(b, err)
		head, err := clone.Snapshot(b.Context(), commit)
		check(b, err)
		b.StartTimer()
		_, err = diffscan.Scan(base, head, repo.DefaultSettings())
		check(b, err)
		check(b, clone.Close())
	}
}

// BenchmarkScanLibrary scans an edit to the library that most scripts of the fixture source.
func BenchmarkScanLibrary(b *testing.B) {
	base := repository(b)
	head := base.with(b, replace(library, "sleep 5", "sleep 9"))
	for b.Loop() {
		scan(b, base, head)
	}
}
