package repo

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ScriptSettings say how keys reach scripts and other files.
type ScriptSettings struct {
	Launchers []Launcher        `yaml:"launchers" doc:"The scripts that a job starts at, as shell words over the job's variables. RUNNER_NAME is each node of its runner label."`
	Variables map[string]string `yaml:"variables" doc:"Variables to give the launchers besides those of the workflow, such as ENGINE: ${{ job.framework }}."`
	Watch     []Pattern         `yaml:"watch" doc:"Folders outside the project, or in .github, whose changed files are also listed when no key reaches them."`
	Ignore    []Pattern         `yaml:"ignore" doc:"Files or folders that no benchmark uses. They are not listed, but still count for a key that reaches them."`
	Rules     []PathRule        `yaml:"rules" doc:"Files that affect keys although no script names them."`
}

func defaultScriptSettings() ScriptSettings {
	return ScriptSettings{Launchers: []Launcher{"runners/launch_${RUNNER_NAME%%_*}.sh"}}
}

// Launcher is a path from the repository's root, with shell variables in it.
type Launcher string

// Validate refuses what the shell could not expand.
func (l Launcher) Validate() error {
	if l == "" || path.IsAbs(string(l)) {
		return fmt.Errorf("%q must be a path from the repository's root, such as ci/run_${FRAMEWORK}.sh", string(l))
	}
	if _, err := syntax.NewParser().Document(strings.NewReader(string(l))); err != nil {
		return fmt.Errorf("%q is not a valid shell word: %w", string(l), err)
	}
	return nil
}

// PathRule ties files to keys.
type PathRule struct {
	Paths    []Pattern `yaml:"paths" doc:"Files or folders. A * matches within one folder."`
	Keys     []Pattern `yaml:"keys" doc:"The config keys that they affect; * is a wildcard."`
	Advisory bool      `yaml:"advisory" doc:"Show the keys without demanding a changelog entry."`
}

// Validate refuses a rule that could never apply.
func (r PathRule) Validate() error {
	if len(r.Paths) == 0 || len(r.Keys) == 0 {
		return errors.New("a rule needs both paths and keys")
	}
	return nil
}

// Covers reports whether the pattern matches a name, or a folder above it.
func (p Pattern) Covers(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if matches, _ := path.Match(string(p), name); matches {
			return true
		}
	}
	return p == "."
}
