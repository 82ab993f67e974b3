package disagg

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/repo"
)

// Pipeline is what one pipeline is asked to do. Its JSON form is stored.
type Pipeline struct {
	// Project and Ref are where the pipeline is defined, in GitLab.
	Project string `json:"project"`
	Ref     string `json:"ref"`
	// Variables are exactly what is sent, but for TokenVariable.
	Variables map[string]string `json:"variables"`
	// GPUs are the chains that run.
	GPUs []string `json:"gpus"`
	// Tests is nil where only the pipeline can tell which run. A Filter may leave some out.
	Tests []Test `json:"tests,omitempty"`
	// Inferred means that changed configs selected the tests.
	Inferred bool `json:"inferred,omitempty"`
	// Foreign means that another branch or repository than the head's is tested.
	Foreign  bool     `json:"foreign,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Repository is the OWNER/NAME from which the pipeline fetches the code.
func (p Pipeline) Repository() string { return p.Variables[sourceRepo] }

// Revision is the SHA or branch that the pipeline fetches.
func (p Pipeline) Revision() string { return p.Variables[sourceBranch] }

// Filter is the -k expression that was asked for, or "".
func (p Pipeline) Filter() string { return p.Variables[testModel] }

// Prebuilt reports whether the library that is measured is the image's or the
// latest post-merge one, whatever code is fetched.
func (p Pipeline) Prebuilt() bool {
	return p.Variables[installMode] == "none" || p.Variables[installMode] == "wheel" && p.Variables[wheelURL] == ""
}

var fullSHA = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)

// RanOtherCommit reports whether a chain checked out another commit than the pinned one.
func (p Pipeline) RanOtherCommit(c Chain) bool {
	return fullSHA.MatchString(p.Revision()) && differ(p.Revision(), c.Commit)
}

// differ compares two hashes that may be shortened, or unknown.
func differ(a, b string) bool { return !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a) }

// Counts reports whether a chain's results are those of the pull request's head.
func (p Pipeline) Counts(c Chain) bool { return !p.Foreign && !p.RanOtherCommit(c) }

// Unasked lists the chains that run although they were not asked for. A pipeline
// that has none of the GPUs that are asked of it runs all its own.
func (p Pipeline) Unasked(chains []Chain) []string {
	var gpus []string
	for _, chain := range chains {
		if !hasGPU(p.GPUs, chain.GPU) {
			gpus = append(gpus, chain.GPU)
		}
	}
	return gpus
}

// MayTest reports whether the variables of a pipeline that we did not start leave
// it possible that it tests a repository's branch. Those that it lacks have
// defaults that only the pipeline knows.
func MayTest(variables map[string]string, repository, branch string) bool {
	agrees := func(name, want string) bool { return variables[name] == "" || strings.EqualFold(variables[name], want) }
	return agrees(testType, "disagg") && agrees(sourceRepo, repository) && agrees(sourceBranch, branch)
}

// expected lists the tests that a chain is certain to run, or nil.
func (p Pipeline) expected(gpu string) []string {
	if p.Filter() != "" {
		return nil
	}
	return idsOf(p.testsOn([]string{gpu}))
}

// testsOn narrows the tests to some chains.
func (p Pipeline) testsOn(gpus []string) []Test {
	var tests []Test
	for _, test := range p.Tests {
		test.Chains = slices.DeleteFunc(slices.Clone(test.Chains), func(gpu string) bool { return !hasGPU(gpus, gpu) })
		if len(test.Chains) > 0 {
			tests = append(tests, test)
		}
	}
	return tests
}

// on is the pipeline with only some of its chains turned on. There must be at
// least one, since with none the pipeline runs every chain that it has.
func (p Pipeline) on(gpus []string) Pipeline {
	p.Variables = maps.Clone(p.Variables)
	for _, gpu := range p.GPUs {
		p.Variables[runPrefix+repo.GPU(gpu).Key()] = strconv.FormatBool(hasGPU(gpus, gpu))
	}
	p.GPUs = gpus
	p.Tests = p.testsOn(gpus)
	return p
}

// Only is the pipeline with all but some of its chains turned off. At least one must stay.
func (p Pipeline) Only(gpus []string) Pipeline { return p.on(gpus) }

// defaults are the values that mean the same as not sending the variable.
var defaults = map[string]string{failedRerun: "0", dockerImage: "", wheelURL: "", forkGitHub: "true"}

// Fingerprint is equal for pipelines that run a test alike, whichever GPUs and known tests they select. It is stored.
func (p Pipeline) Fingerprint() string {
	variables := maps.Clone(p.Variables)
	maps.DeleteFunc(variables, func(name, value string) bool {
		usual, hasDefault := defaults[name]
		selects := strings.HasPrefix(name, runPrefix) || name == testList && p.Tests != nil
		return selects || hasDefault && value == usual
	})
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", p.Project, p.Ref, variables)))
}
