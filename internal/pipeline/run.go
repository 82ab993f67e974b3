package pipeline

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// Run runs the stages from one on, as GitLab would: after a failure, only those that always run.
// It stops at once when ctx ends.
func (c *Chain) Run(ctx context.Context, from string) error {
	lock, err := c.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := c.checkResumable(from); err != nil {
		return err
	}
	var first error
	for _, stage := range stages[stageIndex(from):] {
		if first != nil && !stage.always {
			continue
		}
		began := time.Now()
		c.printf("== %s", stage.name)
		err := c.RunStage(ctx, stage.name)
		if err == nil {
			c.printf("== %s succeeded in %s", stage.name, time.Since(began).Round(time.Second))
			continue
		}
		if stage.name == reportStage {
			return err // It repeats the first failure.
		}
		c.printf("== %s failed: %v", stage.name, err)
		first = errors.Join(first, fmt.Errorf("%s failed: %w", stage.name, err))
		if ctx.Err() != nil {
			break
		}
	}
	return first
}

// lock keeps a second run out of the chain's folder, whose states it would replace. Closing the file releases it.
func (c *Chain) lock() (*os.File, error) {
	if err := os.MkdirAll(c.Folder, 0o750); err != nil {
		return nil, err
	}
	folder, err := os.Open(c.Folder)
	if err != nil {
		return nil, err
	}
	// A file system that has no locks gives another error, and is used without.
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(fmt.Errorf("another run is still using %s; wait for it, or stop it", c.Folder), folder.Close())
	}
	return folder, nil
}

// WouldRepeat reports whether resuming from a stage would run tests again that have all passed.
func (c *Chain) WouldRepeat(from string) bool {
	state, err := c.loadState(artifactsStage)
	return err == nil && state.firstFailure(artifactsStage) == nil && !stages[stageIndex(from)].always
}

// checkResumable refuses to start within a chain that has not got so far, or with other variables than it began with.
func (c *Chain) checkResumable(from string) error {
	if from == validateStage {
		return nil
	}
	state, err := c.loadState(from)
	if err != nil {
		return err
	}
	if err := state.firstFailure(from); err != nil && (!stages[stageIndex(from)].always || state.Stages == nil) {
		return fmt.Errorf("cannot resume from %s, since %w", from, err)
	}
	given, err := c.Profiles.readVariables(c.Env)
	if err != nil {
		return err
	}
	for _, name := range variableNames() {
		if _, isSet := c.Env[name]; isSet && given[name] != state.Variables[name] {
			return fmt.Errorf("%s differs from what the chain began with; unset it, or start a new run", name)
		}
	}
	return nil
}

// Plan prints what Run would do. It touches neither the network nor any file.
func (c *Chain) Plan(from string) (err error) {
	if err := c.checkResumable(from); err != nil {
		return err
	}
	if from == validateStage {
		err = c.readVariables()
	} else {
		c.state, err = c.loadState(from)
	}
	if err != nil {
		return err
	}
	for _, stage := range stages[stageIndex(from):] {
		c.printf("%-10s %s", stage.name, strings.ReplaceAll(stage.plan(c), "\n", "\n           "))
	}
	return nil
}
