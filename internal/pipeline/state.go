package pipeline

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"
)

// State is what a chain knows after a stage. It is JSON, which no shell reads.
type State struct {
	// Pipeline is GitLab's id of it, and "" outside GitLab.
	Pipeline  string    `json:"pipeline,omitempty"`
	Variables Variables `json:"variables,omitempty"`
	// Root is the account's folder on the cluster, and Folder the chain's within it.
	Root   string `json:"root,omitempty"`
	Folder string `json:"folder,omitempty"`

	// TestTime is TEST_TIME, within the partition's limit.
	TestTime SlurmTime `json:"test_time,omitempty"`

	Image      Image     `json:"image,omitzero"`
	Wheel      Wheel     `json:"wheel,omitzero"`
	Commit     string    `json:"commit,omitempty"`
	CommitTime time.Time `json:"commit_time,omitzero"`
	Selection  Selection `json:"selection,omitzero"`

	// Output is the name of the test stage's folder, and Tests what it found.
	Output   string       `json:"output,omitempty"`
	TestedAt time.Time    `json:"tested_at,omitzero"`
	Tests    []TestResult `json:"tests,omitempty"`
	// Performance is what analyze has to say.
	Performance []string `json:"performance,omitempty"`

	// Stages are those that have started, in order.
	Stages []StageResult `json:"stages"`
}

// StageResult is how a stage ended.
type StageResult struct {
	Name string `json:"name"`
	// Try tells it from other runs of the same stage.
	Try string `json:"try"`
	// Failure is "" for a stage that succeeded.
	Failure string `json:"failure,omitempty"`
}

func (s State) succeeded(stage string) bool {
	return slices.ContainsFunc(s.Stages, func(result StageResult) bool { return result.Name == stage && result.Failure == "" })
}

// firstFailure says what kept the chain from passing the stages before this one, or is nil.
func (s State) firstFailure(before string) error {
	for _, name := range StageNames()[:stageIndex(before)] {
		i := slices.IndexFunc(s.Stages, func(result StageResult) bool { return result.Name == name })
		if i < 0 {
			return fmt.Errorf("%s was cancelled, or has not run since the stage before it", name)
		}
		if failure := s.Stages[i].Failure; failure != "" {
			return fmt.Errorf("%s failed: %s", name, failure)
		}
	}
	return nil
}

// statePath is a stage's own file, so that it does not matter in which order GitLab unpacks several jobs' artifacts.
func statePath(gpu, stage string) string { return path.Join("state_"+gpu, stage+".json") }

// loadState reads the state of the last stage before this one that left any. With none, it is empty.
// It passes over a state that another pipeline has left, or that came from a stage which has since run again.
func (c *Chain) loadState(before string) (State, error) {
	latest := State{Pipeline: c.Env[pipelineIDVariable]}
	for _, name := range StageNames()[:stageIndex(before)] {
		file := filepath.Join(c.Folder, statePath(c.GPU, name))
		content, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var state State
		if err == nil {
			err = json.Unmarshal(content, &state)
		}
		if err != nil {
			return State{}, fmt.Errorf("cannot read %s; run %s again: %w", file, name, err)
		}
		if state.follows(latest) {
			latest = state
		}
	}
	return latest, nil
}

func (s State) follows(earlier State) bool {
	known := len(earlier.Stages)
	return s.Pipeline == earlier.Pipeline && len(s.Stages) > known && slices.Equal(s.Stages[:known], earlier.Stages)
}

func (c *Chain) saveState(stage string) error {
	content, err := json.MarshalIndent(c.state, "", "  ")
	if err != nil {
		return err
	}
	return c.writeFile(statePath(c.GPU, stage), content)
}

// forgetStates removes the states of a stage and those after it, which an earlier try has left.
func (c *Chain) forgetStates(from string) error {
	for _, name := range StageNames()[stageIndex(from):] {
		if err := os.RemoveAll(filepath.Join(c.Folder, statePath(c.GPU, name))); err != nil {
			return err
		}
	}
	return nil
}

// writeFile replaces a file in the chain's local folder, or leaves it as it was.
func (c *Chain) writeFile(name string, content []byte) error {
	name = filepath.Join(c.Folder, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(name+".part", content, 0o644); err != nil { //nolint:gosec // GitLab's helper, another user, uploads it.
		return err
	}
	return os.Rename(name+".part", name)
}
