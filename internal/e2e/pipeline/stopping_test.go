package pipeline

import (
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"sweepbot/internal/fake/cluster"
)

const (
	list     = "DISAGG_MULTI_NODE_TEST_LIST="
	heldTest = list + cluster.Held
	oneTest  = list + cluster.Steady
)

func TestInterruptCancelsTheJobsBeforeItReturns(t *testing.T) {
	s := newSite(t)
	s.put("hold-test", "")
	run := s.run(heldTest)
	s.awaitLines("started", 2)
	run.signal(syscall.SIGINT)
	run.ends(1, "cancelled its Slurm jobs", "GB200 did not pass")
	s.expectNoJobs()
}

func TestKilledRunnerLeavesNoSlurmJob(t *testing.T) {
	for name, setting := range map[string]string{"tagged": "wckey: true", "untagged": "wckey: false"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.set("patience: 20s")
			s.set(setting)
			s.put("hold-test", "")
			run := s.run(heldTest)
			s.awaitLines("started", 2)
			run.signal(syscall.SIGKILL)
			run.ends(-1)
			s.await("the jobs' end", func() bool { return s.liveJobs() == nil })
			s.run("--from", "artifacts").ends(1, "GB200: test failed: it was killed before it ended")
		})
	}
}

func TestJobsEndWithTheirHarnessWhereverTheyWereSubmitted(t *testing.T) {
	s := newSite(t)
	s.edit("command: harness", `command: 'mkdir -p "$STORAGE/away"; cd "$STORAGE/away"; sbatch --output=/dev/null --wrap "sleep 200"; exit 3'`)
	s.run(oneTest, "FAILED_RERUN=0").ends(1, "JUnit report cannot be read", "exit status 3")
	s.expectNoJobs()
	if jobs := s.jobs("all"); strings.Count(strings.Join(jobs, "\n"), "wrap 1 ") != 2 {
		t.Errorf("the jobs were %q", jobs)
	}
}

func TestRetryStopsWhatAKilledJobLeft(t *testing.T) {
	s := newSite(t)
	release := s.put("hold-test", "")
	killed := s.run("--gpu", "GB200", heldTest)
	s.awaitLines("started", 1)
	killed.signal(syscall.SIGKILL)
	killed.ends(-1)
	again := s.run("--from", "test")
	s.awaitLines("started", 2)
	s.expectLines(s.liveJobs(), cluster.Held+" 2 RUNNING")
	release()
	again.ends(0, "which an earlier job left running", "GB200 passed.")
}

func TestTimedOutStageLeavesNoSlurmJob(t *testing.T) {
	s := newSite(t)
	s.edit("command: harness", "command: harness, timeout: 5s")
	s.put("hold-test", "")
	s.run(heldTest).ends(1, "it timed out after 5s", "GB200 did not pass.")
	s.expectNoJobs()
}

func TestConnectionThatStaysDownEndsBothSides(t *testing.T) {
	s := newSite(t)
	s.set("patience: 20s")
	s.put("hold-test", "")
	run := s.run("--gpu", "GB200", heldTest)
	s.awaitLines("started", 1)
	s.relay.Cut()
	s.await("the jobs' end", func() bool { return s.liveJobs() == nil })
	s.relay.Mend()
	run.ends(1, "GB200 did not pass.")
	s.expectLines(s.lines("started"), "GB200 "+cluster.Held)
}

func TestJobThatCanNeverStartFailsWithSlurmsReason(t *testing.T) {
	t.Run("a test's", func(t *testing.T) {
		s := newSite(t)
		s.run("--gpu", "GB300", list+cluster.TooLarge+" "+cluster.Steady).ends(1, "Slurm's reason is PartitionConfig", "passed  "+cluster.Steady)
		s.expectNoJobs()
	})
	t.Run("the build's", func(t *testing.T) {
		s := newSite(t)
		s.edit("command: bash build.sh", "command: bash build.sh, partition: short, options: --qos=long")
		s.run("--gpu", "GB200").ends(1, "build failed", "Slurm's reason is Partition")
		s.expectNoJobs()
	})
	t.Run("one over its partition's time", func(t *testing.T) {
		s := newSite(t)
		s.edit("command: bash build.sh", "command: bash build.sh, partition: short")
		s.run().ends(1, "validate failed: the job of build would never start: it asks for 4:00:00, and short allows 1:00")
	})
	t.Run("a clean-up that is not needed is no failure", func(t *testing.T) {
		s := newSite(t)
		s.edit("command: harness", `command: 'ok=$(sbatch --parsable --wrap true); sbatch --wait --dependency=afternotok:$ok --wrap true || true; harness'`)
		s.run("--gpu", "GB300", oneTest).ends(0, "DependencyNeverSatisfied")
	})
	t.Run("one that Slurm would not accept", func(t *testing.T) {
		s := newSite(t)
		s.edit("command: bash build.sh", "command: bash build.sh, options: --cpus-per-task=999")
		s.run().ends(1, "validate failed: the job of build would never start")
		s.expectLines(s.lines("conversions"))
	})
}

func TestKilledConversionLeavesNoBrokenImage(t *testing.T) {
	s := newSite(t)
	release := s.put("hold-convert", "")
	run := s.run("--gpu", "GB200", oneTest)
	s.awaitLines("conversions", 1)
	run.signal(syscall.SIGTERM)
	run.ends(1)
	s.expectNoJobs()
	s.expectLines(s.glob("images/*"))
	release()
	s.run("--from", "sync").ends(0, "Converted the image", "GB200 passed.")
}

func TestCollectingDoesNotStopATestThatIsFollowed(t *testing.T) {
	s := newSite(t)
	s.set("patience: 24s")
	release := s.put("hold-test", "")
	run := s.run("--gpu", "GB300", heldTest)
	s.awaitLines("started", 1)
	s.run("--from", "build").ends(1, "another run is still using")
	// In GitLab, each job has a copy of the states.
	s.ok(os.CopyFS(filepath.Join(s.folder, "copy"), os.DirFS(must(filepath.Glob(filepath.Join(s.folder, "pipeline-runs", "*")))(t)[0])))
	s.run("--dir", "copy", "--from", "artifacts").ends(1, "another job is still running in this chain")
	release()
	run.ends(0, "GB300 passed.")
}

// With the transport local, the supervisor dies with the runner's machine.
func TestNextChainCancelsJobsThatLostTheirSupervisor(t *testing.T) {
	s := newSite(t)
	folder := filepath.Join(s.storage, "sweepbot-"+must(user.Current())(t).Username, "runs", "dead")
	alive := filepath.Join(folder, "tasks", "test-1", "alive")
	s.ok(os.MkdirAll(filepath.Dir(alive), 0o700))
	s.ok(os.WriteFile(alive, nil, 0o600))
	must(s.cluster.Run(t.Context(), "sbatch", "--chdir", folder, "--wrap", "sleep 200"))(t)
	s.run("--gpu", "GB300", oneTest).ends(0)
	s.expectLines(s.liveJobs(), "wrap 1 RUNNING")
	s.ok(os.Chtimes(alive, time.Time{}, time.Now().Add(-time.Hour)))
	s.run("--gpu", "GB300", oneTest).ends(0, "which nobody looks after")
	s.expectNoJobs()
}
