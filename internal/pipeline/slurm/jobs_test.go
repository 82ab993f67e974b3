package slurm

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCanNeverStart(t *testing.T) {
	for reason, want := range map[string]bool{
		"PartitionNodeLimit": true, "PartitionTimeLimit": true, "QOSMaxWallDurationPerJobLimit": true, "QOSMinGRES": true,
		"None": false, "Priority": false, "Resources": false, "Dependency": false, "PartitionDown": false, "QOSMaxJobsPerUserLimit": false, "AssocGrpGRES": false,
		"ReqNodeNotAvail, Reserved for maintenance": false,
	} {
		if got := (Job{State: pending, Reason: reason}).CanNeverStart(); got != want {
			t.Errorf("%s: got %t", reason, got)
		}
		if (Job{State: pending, Reason: reason, Partitions: "batch,short"}).CanNeverStart() {
			t.Errorf("%s counts for all of several partitions", reason)
		}
	}
}

func TestParsePoll(t *testing.T) {
	for output, want := range map[string]poll{
		"\n\n\n":          {},
		"0\n7\n\n\n\nend": {outcome: "0", alive: "7", log: "\n\nend"},
		"\n7\n12|PENDING|Priority|batch|a|b\n\n1|2|3|4\n": {alive: "7", jobs: []Job{{"12", pending, "Priority", "batch", "a|b"}}, log: "1|2|3|4\n"},
	} {
		if diff := cmp.Diff(want, parsePoll(output), cmp.AllowUnexported(poll{})); diff != "" {
			t.Errorf("%q: %s", output, diff)
		}
	}
}
