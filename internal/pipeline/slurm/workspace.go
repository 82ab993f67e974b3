package slurm

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/pipeline/remote"
)

var (
	//go:embed common.sh
	commonScript string
	//go:embed supervise.sh
	superviseScript string
)

// Workspace is a folder on a cluster, in which one task runs at a time.
type Workspace struct {
	Host *remote.Host
	// Folder has no symlink in it, as Slurm reports none in a job's.
	Folder string
	// Patience is how long the two sides may not hear from each other, before each gives the other up.
	Patience time.Duration
	// NoWCKey leaves jobs untagged, for a site that restricts wckeys.
	NoWCKey bool
	// Log gets the tasks' output, and news of their jobs.
	Log io.Writer
}

// LogFolder is where a workspace keeps its tasks' output.
const LogFolder = "output/logs"

// Tag is the wckey of the workspace's jobs.
func (w Workspace) Tag() string { return fmt.Sprintf("sweepbot-%.8x", sha256.Sum256([]byte(w.Folder))) }

// TagEnv makes Slurm's commands tag the jobs that they submit.
func (w Workspace) TagEnv() []string {
	if w.NoWCKey {
		return nil
	}
	return []string{"SBATCH_WCKEY=" + w.Tag(), "SLURM_WCKEY=" + w.Tag(), "SALLOC_WCKEY=" + w.Tag()}
}

// Retry repeats a call for as long as the connection may come back. The call must be safe to repeat.
func (w Workspace) Retry(ctx context.Context, call func() error) error {
	var lost time.Time
	for pause := time.Second / 4; ; pause = min(2*pause, w.longestPause()) {
		err := call()
		switch {
		case !errors.Is(err, remote.ErrConnection):
			return err
		case lost.IsZero():
			lost = time.Now()
			fmt.Fprintf(w.Log, "Trying again for up to %s: %v\n", w.Patience, err)
		case time.Since(lost) > w.Patience:
			return err
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Output runs a short script that is safe to repeat.
func (w Workspace) Output(ctx context.Context, script string, args ...string) (output string, err error) {
	err = w.Retry(ctx, func() (err error) {
		output, err = w.Host.Output(ctx, script, args...)
		return err
	})
	return output, err
}

// WriteFile replaces a file, and makes its folder.
func (w Workspace) WriteFile(ctx context.Context, name, content string) error {
	_, err := w.Output(ctx, `mkdir -p "$(dirname "$1")"; printf %s "$2" >"$1.$$"; mv -f "$1.$$" "$1"`, name, content)
	return err
}

// about runs a script about a task, with common.sh before it.
func (w Workspace) about(ctx context.Context, task, script string, args ...string) (string, error) {
	return w.Output(ctx, commonScript+script, append([]string{w.Folder, w.Tag(), w.taskFolder(task)}, args...)...)
}

func (w Workspace) taskFolder(task string) string { return path.Join(w.Folder, "tasks", task) }

func (w Workspace) longestPause() time.Duration { return min(10*time.Second, w.Patience/8) }

// A supervisor that does not answer is dead, or on another login node that is, so its work is done here.
const stopScript = `
mkdir -p "$task"
touch "$task/stop"
if ! mkdir "$task/claimed" 2>/dev/null; then
  for _ in {1..60}; do
    if [[ -e $task/outcome ]]; then exit 0; fi
    sleep 0.25
  done
fi
end_processes
cancel_jobs
replace_file "$task/outcome" stopped`

// stop ends a task and its jobs, and keeps one that has yet to start from starting.
func (w Workspace) stop(ctx context.Context, task string) error {
	_, err := w.about(ctx, task, stopScript)
	return err
}

// Whoever follows a task changes the heartbeat at every poll.
const unfinishedScript = `
[[ -d $1 ]] || { echo "$1 is gone from the cluster; start a new pipeline" >&2; exit 1; }
touch "$1/heartbeat"
tasks=$(for task in "$1"/tasks/*/; do
  if [[ -d $task && ! -e $task/outcome ]]; then basename "$task"; fi
done)
[[ -n $tasks ]] || exit 0
beat=$(cat "$1/heartbeat")
sleep "$2"
[[ $(cat "$1/heartbeat") == "$beat" ]] || { echo "another job is still running in this chain; wait for it, or cancel it" >&2; exit 1; }
echo "$tasks"`

// StopLeftovers ends the tasks of an earlier stage or try, whose process was killed. One that is still followed is an error.
func (w Workspace) StopLeftovers(ctx context.Context) error {
	tasks, err := w.Output(ctx, unfinishedScript, w.Folder, strconv.Itoa(int(w.longestPause().Seconds())+3))
	if err != nil {
		return err
	}
	for task := range strings.FieldsSeq(tasks) {
		fmt.Fprintf(w.Log, "Stopping %s, which an earlier job left running.\n", task)
		if err := w.stop(ctx, task); err != nil {
			return err
		}
	}
	return nil
}

// A supervisor that runs writes to "alive" every second, or every few while it waits for Slurm.
const orphansScript = `
for alive in "$1"/*/tasks/*/alive; do
  task=${alive%/alive}
  if [[ ! -e $task/outcome && -n $(find "$alive" -mmin +"$2" 2>/dev/null) ]]; then echo "$task"; fi
done`

// orphanAge is far above any pause of a supervisor that runs.
const orphanAge = 15 * time.Minute

// StopOrphans cancels the jobs of the workspaces beside this one whose supervisor has died with its machine.
func (w Workspace) StopOrphans(ctx context.Context) error {
	tasks, err := w.Output(ctx, orphansScript, path.Dir(w.Folder), strconv.Itoa(int(orphanAge.Minutes())))
	if err != nil {
		return err
	}
	for task := range strings.Lines(tasks) {
		other := w
		other.Folder = path.Dir(path.Dir(task))
		fmt.Fprintf(w.Log, "Cancelling the Slurm jobs of %s, which nobody looks after.\n", other.Folder)
		if err := other.stop(ctx, path.Base(strings.TrimSpace(task))); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(length):
		return nil
	}
}
