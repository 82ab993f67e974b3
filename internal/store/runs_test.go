package store_test

import (
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"sweepbot/internal/store"
	"sweepbot/internal/sweep"
)

// raceToSend has several callers, each with its own copy of a sweep, try to send its runs at once. It counts those that may.
func (f fixture) raceToSend(leases ...*store.Lease) int64 {
	f.t.Helper()
	start := make(chan struct{})
	var allowed atomic.Int64
	var callers errgroup.Group
	for i := range 12 {
		lease := leases[i%len(leases)]
		s := f.sweeps(repoID, lease.Pull)[0]
		callers.Go(func() error {
			<-start
			begun, err := f.BeginSend(f.t.Context(), lease, s, s.Runs[i%2], noon)
			if begun {
				allowed.Add(1)
			}
			return err
		})
	}
	close(start)
	succeed(f.t, callers.Wait())
	return allowed.Load()
}

func TestOnlyOneCallerMaySendARun(t *testing.T) {
	f := open(t)
	lease, _ := f.addAdmitted(pull, "test-name")
	equal(t, "sends of 2 runs", f.raceToSend(lease), 2)
	equal(t, "active runs", must(f.ActiveRuns(t.Context()))(t), 2)
}

func TestRunThatIsNotAdmittedIsNotSent(t *testing.T) {
	f := open(t)
	lease, _ := f.addSweep(pull, "test-name")
	equal(t, "sends", f.raceToSend(lease), 0)
}

func TestOneSendWithoutATokenAmongAllPullRequests(t *testing.T) {
	f := open(t)
	var leases []*store.Lease
	for pull := 1; pull <= 5; pull++ {
		lease, _ := f.addAdmitted(pull, "")
		leases = append(leases, lease)
	}
	equal(t, "sends", f.raceToSend(leases...), 1)
}

func TestSendsWithoutATokenTakeTurns(t *testing.T) {
	f := open(t)
	lease, s := f.addAdmitted(pull, "")
	begin := func(i int) bool { return must(f.BeginSend(t.Context(), lease, s, s.Runs[i], noon))(t) }
	if !begin(0) || begin(1) {
		t.Fatal("want just the first send")
	}
	s.Runs[0].MarkStarted(sweep.Match{ID: 1 << 40})
	succeed(t, f.SaveSweep(t.Context(), lease, s))
	if !begin(1) {
		t.Error("the second send still waits")
	}
}

func TestSendThatHadNoEffectCanBeRepeated(t *testing.T) {
	f := open(t)
	lease, s := f.addAdmitted(pull, "test-name")
	for range 2 {
		if !must(f.BeginSend(t.Context(), lease, s, s.Runs[0], noon))(t) {
			t.Fatal("the send was refused")
		}
		s.Runs[0].MarkUnsent()
		succeed(t, f.SaveSweep(t.Context(), lease, s))
	}
}

func TestPlatformsRunHasOneOwner(t *testing.T) {
	f := open(t)
	follow := func(pull int) error {
		lease, s := f.addAdmitted(pull, "test-name")
		s.Runs[0].MarkStarted(sweep.Match{ID: 42})
		return f.SaveSweep(t.Context(), lease, s)
	}
	succeed(t, follow(1))
	if follow(2) == nil {
		t.Error("two sweeps follow one run")
	}
	equal(t, "claimed", must(f.Claimed(t.Context(), repoID, "actions", 42))(t), true)
	equal(t, "claimed on another platform", must(f.Claimed(t.Context(), repoID, "gitlab", 42))(t), false)
}
