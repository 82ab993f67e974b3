// Package slurm runs long commands on a login node so that neither they nor the Slurm
// jobs that they submit depend on a connection, or outlive whoever asked for them.
package slurm

import (
	"fmt"
	"slices"
	"strings"
)

// Job is a Slurm job that has not ended.
type Job struct {
	ID, State, Reason, Partitions, Name string
}

// parseJob reads a line of list_jobs, in common.sh.
func parseJob(line string) (Job, bool) {
	fields := strings.SplitN(line, "|", 5)
	if len(fields) < 5 {
		return Job{}, false
	}
	return Job{ID: fields[0], State: fields[1], Reason: fields[2], Partitions: fields[3], Name: fields[4]}, true
}

func (j Job) String() string {
	text := fmt.Sprintf("Slurm job %s (%s) is %s", j.ID, j.Name, strings.ToLower(j.State))
	if j.State == pending && j.Reason != "None" {
		text += ": " + j.Reason
	}
	return text
}

const pending = "PENDING"

// lastingReasons are those for which Slurm accepts a job, and then keeps it pending for ever.
var lastingReasons = []string{
	"AccountNotAllowed", "BadConstraints", "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit", "QOSNotAllowed",
}

// CanNeverStart reports whether no waiting would start the job. A limit on
// one job or node cannot pass, unlike one on all the jobs of a user or group.
// The reason of a job with several partitions is that of any one of them.
func (j Job) CanNeverStart() bool {
	if strings.Contains(j.Partitions, ",") {
		return false
	}
	ownLimit := strings.Contains(j.Reason, "PerJob") || strings.Contains(j.Reason, "PerNode") || strings.HasPrefix(j.Reason, "QOSMin")
	return j.State == pending && (ownLimit || slices.Contains(lastingReasons, j.Reason))
}

// isUnwanted reports whether the job was to run only after another had ended in a way that it did not.
// It is cancelled, but is no error: it may be a clean-up after a failure that never came.
func (j Job) isUnwanted() bool { return j.State == pending && j.Reason == "DependencyNeverSatisfied" }

// Allocation is what a command of ours asks of Slurm: one task on one node.
type Allocation struct {
	Name, Account, Partition, Time string
	// Options are further ones of srun.
	Options []string
}

// Srun is the start of the command that runs a program in the allocation.
func (a Allocation) Srun() []string {
	args := []string{"srun", "--job-name=" + a.Name, "--partition=" + a.Partition, "--time=" + a.Time, "--nodes=1", "--ntasks=1"}
	if a.Account != "" {
		args = append(args, "--account="+a.Account)
	}
	return append(args, a.Options...)
}
