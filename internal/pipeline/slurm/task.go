package slurm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/pipeline/remote"
	"sweepbot/internal/words"
)

const (
	// logChunk is the most of a log that one poll brings.
	logChunk = 1 << 20
	// stopTimeout bounds the stopping of a task. Past it, the supervisor notices by itself.
	stopTimeout = time.Minute
)

// Task is a command that may take long, and may submit Slurm jobs.
type Task struct {
	Name string
	// Folder is where it runs, within the workspace.
	Folder string
	// Env has NAME=VALUE pairs, beyond those of every script.
	Env  []string
	Args []string
}

// Result is how a task's command ended.
type Result struct {
	ExitStatus int
	// LastLine is that of its output.
	LastLine string
	// Unschedulable are the jobs that were cancelled since they could never start.
	Unschedulable []Job
}

// UnschedulableErr gives Slurm's reasons, or is nil.
func (r Result) UnschedulableErr() error {
	var errs []error
	for _, job := range r.Unschedulable {
		errs = append(errs, fmt.Errorf("job %s (%s) can never start, and was cancelled; Slurm's reason is %s", job.ID, job.Name, job.Reason))
	}
	return errors.Join(errs...)
}

// Err is nil if the command succeeded.
func (r Result) Err() error {
	if r.Unschedulable != nil || r.ExitStatus == 0 {
		return r.UnschedulableErr()
	}
	if r.LastLine == "" {
		return fmt.Errorf("exit status %d", r.ExitStatus)
	}
	return fmt.Errorf("exit status %d, after: %s", r.ExitStatus, words.Clip(r.LastLine, 200))
}

// Run runs a task exactly once, and follows it to its end. Whatever happens, the task's Slurm jobs end with it.
// An error means that the command did not get to end by itself.
func (w Workspace) Run(ctx context.Context, task Task) (Result, error) {
	id := fmt.Sprintf("%s-%d", task.Name, time.Now().UnixNano())
	f := follower{Workspace: w, task: id, log: path.Join(w.Folder, LogFolder, id+".log"), told: map[string]Job{}}
	err := f.start(ctx, task)
	if err == nil {
		err = f.follow(ctx)
	}
	if err == nil {
		return f.result, nil
	}
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), min(stopTimeout, w.Patience+20*time.Second))
	defer cancel()
	if stopErr := w.stop(stopping, id); stopErr != nil {
		return f.result, fmt.Errorf("%w; its Slurm jobs could not be cancelled from here (%w), so the login node does that within %s", err, stopErr, w.Patience)
	}
	fmt.Fprintln(w.Log, "Stopped the command, and cancelled its Slurm jobs.")
	return f.result, err
}

// follower is what is known of a task that runs.
type follower struct {
	Workspace
	task, log string
	// offset is how much of the log has been read.
	offset int
	// told has each job as it was last shown.
	told   map[string]Job
	result Result
}

const startScript = `
mkdir -p "$task" "$(dirname "$1")"
replace_file "$task/command" "$3"
replace_file "$task/supervise" "$4"
cd "$workspace"
setsid --fork bash "$task/supervise" "$workspace" "$tag" "$task" "$1" "$2" >/dev/null 2>&1`

func (f *follower) start(ctx context.Context, task Task) error {
	command := fmt.Sprintf("cd %s && exec env %s", remote.Quote(task.Folder), remote.Quote(slices.Concat(task.Env, f.TagEnv(), task.Args)...))
	_, err := f.about(ctx, f.task, startScript, f.log, strconv.Itoa(int(f.Patience.Seconds())), command, commonScript+superviseScript)
	return err
}

// The outcome is read before the log, so that the log of a task that has ended is whole.
// The heartbeat comes first, as squeue hangs for a while when Slurm's controller is down.
const pollScript = `
replace_file "$workspace/heartbeat" "$3"
echo "$(cat "$task/outcome" 2>/dev/null)"
echo "$(cat "$task/alive" 2>/dev/null)"
list_jobs 2>/dev/null || true
echo
if [[ -e $1 ]]; then dd if="$1" skip="$2" count="$4" bs=64k iflag=skip_bytes,count_bytes status=none; fi`

// poll is what one look at a task shows.
type poll struct {
	// outcome is "" until the task and its jobs have ended. alive changes while its supervisor runs.
	outcome, alive string
	jobs           []Job
	log            string
}

func parsePoll(output string) poll {
	var p poll
	p.outcome, output, _ = strings.Cut(output, "\n")
	p.alive, output, _ = strings.Cut(output, "\n")
	jobs, log, _ := strings.Cut("\n"+output, "\n\n")
	p.log = log
	for line := range strings.SplitSeq(jobs, "\n") {
		if job, ok := parseJob(line); ok {
			p.jobs = append(p.jobs, job)
		}
	}
	return p
}

func (f *follower) follow(ctx context.Context) error {
	alive, heard := "", time.Now()
	for pause := time.Second / 10; ; pause = min(pause*5/4, f.longestPause()) {
		beat := strconv.FormatInt(time.Now().UnixNano(), 10)
		output, err := f.about(ctx, f.task, pollScript, f.log, strconv.Itoa(f.offset), beat, strconv.Itoa(logChunk))
		if err != nil {
			return err
		}
		p := parsePoll(output)
		f.showLog(p.log)
		if err := f.watchJobs(ctx, p.jobs); err != nil {
			return err
		}
		if p.alive != alive {
			alive = p.alive
			heard = time.Now()
		}
		switch {
		case len(p.log) == logChunk:
			continue
		case p.outcome != "":
			return f.end(p.outcome)
		case time.Since(heard) > f.Patience:
			return errors.New("the command's supervisor on the login node has died, as it does when the node restarts")
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (f *follower) showLog(text string) {
	f.offset += len(text)
	_, _ = io.WriteString(f.Log, text) // A log that cannot be shown is still on the cluster.
	text = strings.TrimSpace(text)
	if text != "" {
		f.result.LastLine = text[strings.LastIndexByte(text, '\n')+1:]
	}
}

// watchJobs tells of changes, and cancels the jobs that can never start.
func (f *follower) watchJobs(ctx context.Context, jobs []Job) error {
	for _, job := range jobs {
		if f.told[job.ID] == job || job.State == "COMPLETING" {
			continue
		}
		f.told[job.ID] = job
		fmt.Fprintln(f.Log, job)
		if job.CanNeverStart() {
			f.result.Unschedulable = append(f.result.Unschedulable, job)
		} else if !job.isUnwanted() {
			continue
		}
		id, _, _ := strings.Cut(job.ID, "_")
		if _, err := f.Output(ctx, `scancel -- "$1"`, id); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) end(outcome string) (err error) {
	if outcome == "abandoned" {
		return fmt.Errorf("the login node heard nothing from this job for %s, and ended the command; raise the cluster's patience if outages last longer", f.Patience)
	}
	f.result.ExitStatus, err = strconv.Atoi(outcome)
	if err != nil {
		return errors.New("the command was stopped on the login node")
	}
	return nil
}
