package pipeline

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"sweepbot/internal/lists"
	"sweepbot/internal/pipeline/remote"
	"sweepbot/internal/pipeline/slurm"
	"sweepbot/internal/words"
)

// The stages that others refer to.
const (
	validateStage  = "validate"
	syncStage      = "sync"
	buildStage     = "build"
	testStage      = "test"
	artifactsStage = "artifacts"
	analyzeStage   = "analyze"
	reportStage    = "report"
)

// GitLab's own variables.
const (
	pipelineIDVariable  = "CI_PIPELINE_ID"
	pipelineURLVariable = "CI_PIPELINE_URL"
)

// stage is one row of the table of stages. Its functions are in the file of its name.
type stage struct {
	name     string
	settings func(Stages) Job
	run      func(*Chain, context.Context) error
	// plan says what run would do.
	plan func(*Chain) string
	// always makes it run after an earlier stage has failed.
	always bool
}

// stages is filled by init, as the stages' code reads the table.
var stages []stage

func init() {
	stages = []stage{
		{validateStage, func(s Stages) Job { return s.Validation }, (*Chain).validate, (*Chain).planValidate, false},
		{"init", func(s Stages) Job { return s.Init.Job }, (*Chain).initialize, (*Chain).planInit, false},
		{"scm", func(s Stages) Job { return s.SCM }, (*Chain).scm, (*Chain).planSCM, false},
		{syncStage, func(s Stages) Job { return s.Sync.Job }, (*Chain).sync, (*Chain).planSync, false},
		{buildStage, func(s Stages) Job { return s.Build.Job }, (*Chain).build, (*Chain).planBuild, false},
		{"setup", func(s Stages) Job { return s.Setup.Job }, (*Chain).setup, (*Chain).planSetup, false},
		{testStage, func(s Stages) Job { return s.Test.Job }, (*Chain).test, (*Chain).planTest, false},
		{artifactsStage, func(s Stages) Job { return s.Artifacts }, (*Chain).artifacts, (*Chain).planArtifacts, true},
		{analyzeStage, func(s Stages) Job { return s.Analyze }, (*Chain).analyze, (*Chain).planAnalyze, true},
		{reportStage, func(s Stages) Job { return s.Report }, (*Chain).report, (*Chain).planReport, true},
	}
}

// StageNames are those of every chain, in order.
func StageNames() []string { return lists.Map(stages, func(s stage) string { return s.name }) }

func stageIndex(name string) int { return slices.Index(StageNames(), name) }

// Chain runs the stages for one GPU.
type Chain struct {
	Profile
	Profiles *Profiles
	// Folder is where its state and its artifacts are, on this machine.
	Folder string
	Env    Environment
	Log    io.Writer

	state State
	// host is nil until a stage needs the cluster.
	host *remote.Host
}

func (c *Chain) printf(format string, args ...any) { fmt.Fprintf(c.Log, format+"\n", args...) }

// RunStage runs one stage, from the state that the earlier ones left.
func (c *Chain) RunStage(ctx context.Context, name string) (err error) {
	stage := stages[stageIndex(name)]
	c.state, err = c.loadState(name)
	if err != nil {
		return err
	}
	if err := c.state.firstFailure(name); err != nil && !stage.always {
		return fmt.Errorf("%s cannot run, since %w", name, err)
	}
	if err := c.forgetStates(name); err != nil {
		return err
	}
	// This is what stays on record if the process is killed.
	c.state.Stages = append(c.state.Stages, StageResult{Name: name, Try: rand.Text(), Failure: "it was killed before it ended"})
	if err := c.saveState(name); err != nil {
		return err
	}
	failure := c.runInTime(ctx, stage)
	result := &c.state.Stages[len(c.state.Stages)-1]
	result.Failure = ""
	if failure != nil {
		result.Failure = failure.Error()
	}
	return errors.Join(failure, c.saveState(name), c.disconnect())
}

func (c *Chain) runInTime(ctx context.Context, stage stage) error {
	limit := cmp.Or(stage.settings(c.Stages).Timeout.value(), c.state.Variables.timeout(), time.Hour)
	timedOut := fmt.Errorf("it timed out after %s; raise stages.%s.timeout in the profiles", limit, stage.name)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, timedOut)
	defer cancel()
	err := stage.run(c, ctx)
	if cause := context.Cause(ctx); err != nil && cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

// connect makes no connection yet: each call does, where there is none.
func (c *Chain) connect() (err error) {
	if c.host != nil {
		return nil
	}
	shell := remote.Shell{Setup: c.ShellSetup, Env: c.Cluster.Env}
	if c.Transport == Local {
		c.host = remote.Local(shell, c.Env.pairs())
		return nil
	}
	login := remote.Login{
		Host: string(c.Host), Port: int(c.Port), User: cmp.Or(c.state.Variables[userVariable], string(c.User)),
		Kerberos: c.Transport == Kerberos, Key: c.Env[string(c.KeyVariable)], Options: words.Strings(c.SSHOptions),
	}
	for _, key := range c.HostKeys {
		login.HostKeys = append(login.HostKeys, key.keys()...)
	}
	c.host, err = remote.SSH(login, shell, c.Env.pairs())
	return err
}

func (c *Chain) disconnect() error {
	host := c.host
	if host == nil {
		return nil
	}
	c.host = nil
	return host.Close()
}

func (c *Chain) workspace() slurm.Workspace {
	return slurm.Workspace{Host: c.host, Folder: c.state.Folder, Patience: c.Patience.value(), NoWCKey: !c.WCKey, Log: c.Log}
}

// enter gives the chain's folder on the cluster, with nothing running in it.
func (c *Chain) enter(ctx context.Context) (slurm.Workspace, error) {
	if err := c.connect(); err != nil {
		return slurm.Workspace{}, err
	}
	return c.workspace(), c.workspace().StopLeftovers(ctx)
}

// runTask runs a task that must succeed.
func (c *Chain) runTask(ctx context.Context, task slurm.Task) error {
	result, err := c.workspace().Run(ctx, task)
	if err != nil {
		return err
	}
	return result.Err()
}

// retryTask is runTask for a download. Only a command that failed by itself is worth another try.
func (c *Chain) retryTask(ctx context.Context, task slurm.Task) error {
	return c.retry(ctx, func() error {
		result, err := c.workspace().Run(ctx, task)
		if err != nil {
			return finalError{err}
		}
		if err := result.UnschedulableErr(); err != nil {
			return finalError{err}
		}
		return result.Err()
	})
}

// onCluster is a path in the chain's folder there.
func (c *Chain) onCluster(parts ...string) string {
	return path.Join(append([]string{c.state.Folder}, parts...)...)
}

// The folders in a chain's.
const (
	sourceFolder = "source"
	wheelFolder  = "wheel"
	envFolder    = "env"
	outputFolder = "output"
)

// bash is the command that runs a script, and stops at its first failure.
func bash(script string, args ...string) []string {
	return append([]string{"bash", "-e", "-o", "pipefail", "-c", script, "bash"}, args...)
}

func (c *Chain) allocation(name string, settings SlurmStage) slurm.Allocation {
	return slurm.Allocation{
		Name: "sweepbot-" + name, Account: string(c.Account), Partition: string(cmp.Or(settings.Partition, c.Partition)),
		Time: string(settings.Time), Options: words.Strings(settings.Options),
	}
}

// attempts bounds the tries of a download or a lookup.
const attempts = 3

// finalError is one that another try would only repeat.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// retry calls try until it succeeds, fails for good, or has had its attempts.
func (c *Chain) retry(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if _, final := errors.AsType[finalError](err); err == nil || final || attempt == attempts || ctx.Err() != nil {
			return err
		}
		c.printf("Try %d of %d failed: %v", attempt, attempts, err)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Duration(attempt*attempt) * time.Second):
		}
	}
}
