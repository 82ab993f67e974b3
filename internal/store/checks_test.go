package store_test

import (
	"testing"

	"sweepbot/internal/store"
)

func TestCheckStaysDueUntilItIsFinalAndNothingIsNew(t *testing.T) {
	for name, c := range map[string]struct{ final, newEvent, wantDue bool }{
		"final":                  {final: true},
		"not final":              {wantDue: true},
		"an event came meantime": {final: true, newEvent: true, wantDue: true},
	} {
		t.Run(name, func(t *testing.T) {
			f := open(t)
			f.receive(store.Event{Subject: store.Pull(pull), Check: true})
			lease := f.acquirePull(0)
			f.receive(store.Event{Subject: store.Pull(pull), Check: c.newEvent})
			succeed(t, f.MarkChecked(t.Context(), lease, "c0de", "", c.final))
			f.release(lease)
			equal(t, "due", f.acquirePull(0).CheckDue, c.wantDue)
		})
	}
}

func TestPullRequestsOnOneCommitKnowEachOthersVerdicts(t *testing.T) {
	f := open(t)
	ctx := t.Context()
	var leases []*store.Lease
	for pull := 1; pull <= 2; pull++ {
		f.comment(pull, "comment-1")
		lease := f.acquire(repoID, store.Pull(pull), noon)
		equal(t, "news", must(f.SaveCheckVerdict(ctx, lease, "check", "c0de", pull))(t), true)
		equal(t, "news again", must(f.SaveCheckVerdict(ctx, lease, "check", "c0de", pull))(t), false)
		leases = append(leases, lease)
	}
	better := store.CheckVerdict{Subject: leases[0].ID, Pull: 1, Severity: 1}
	worse := store.CheckVerdict{Subject: leases[1].ID, Pull: 2, Severity: 2}
	equal(t, "verdicts", must(f.CheckVerdicts(ctx, leases[0], "check", "c0de"))(t), []store.CheckVerdict{worse, better})

	f.release(leases[0])
	succeed(t, f.WithdrawCheckVerdicts(ctx, leases[1], "f00d", noon))
	equal(t, "verdicts after a push", must(f.CheckVerdicts(ctx, leases[0], "check", "c0de"))(t), []store.CheckVerdict{better})
	equal(t, "due", f.duePulls(noon, 1), []int{1})
}
