package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/backend"
	"sweepbot/internal/checks"
	"sweepbot/internal/commands"
	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/plan"
	"sweepbot/internal/repo"
	"sweepbot/internal/store"
	"sweepbot/internal/words"
	"sweepbot/internal/yamldoc"
)

const (
	onDefaultBranch = "Correct it on the default branch."
	// trialKeys is how many keys may fail to plan before the error is taken to be the workflow's.
	trialKeys = 5
	// listed is how many names a finding shows.
	listed = 5
)

// judgeRepository judges a default branch, and its baselines unless those are
// nil. An error means that a file could not be fetched.
func judgeRepository(tree *repo.Snapshot, baselines *store.Coverage) ([]Finding, error) {
	settings, err := repo.LoadSettings(tree)
	if err != nil {
		return fileErrorFindings(err)
	}
	impact, err := diffscan.Scan(tree, tree, settings)
	if err != nil {
		return nil, err
	}
	catalog := impact.Head
	if len(catalog.Files) == 0 && settings.Disagg.Project == "" {
		return []Finding{{Warning, "It has no benchmarks: " + checks.DescribeSearch(catalog.Project, settings) + ".",
			"Or name its disagg project there, or take the repository out of the installation."}}, nil
	}
	invalid, err := fileErrorFindings(checks.ValidateSettings(tree, backend.Offline().Parse))
	if err != nil {
		return nil, err
	}
	labels, labelErr := judgeLabels(tree, settings)
	findings := orPass(slices.Concat(invalid, labels), "The settings are sound.")
	if len(catalog.Files) == 0 {
		if baselines != nil {
			findings = append(findings, judgePipelineBaselines(*baselines))
		}
		return findings, labelErr
	}
	workflow, workflowErr := judgeWorkflow(tree, trialKeysOf(catalog))
	project, projectErr := judgeProject(impact)
	findings = slices.Concat(findings, project, workflow)
	if baselines != nil {
		findings = append(findings, judgeBaselines(catalog.Keys(), *baselines))
	}
	return findings, cmp.Or(labelErr, projectErr, workflowErr)
}

// fileErrorFindings turns an error in a repository's file into a finding, and passes other errors on.
func fileErrorFindings(err error) ([]Finding, error) {
	if fileErr, ok := errors.AsType[*yamldoc.Error](err); ok {
		return []Finding{{Failure, fileErr.Error(), onDefaultBranch}}, nil
	}
	return nil, err
}

// judgeWorkflow plans a sweep of the default branch, and so objects to just what a real one would.
func judgeWorkflow(tree *repo.Snapshot, keys []string) ([]Finding, error) {
	target, err := plan.NewTarget(plan.Pull{Default: tree, MergeBase: tree, Head: tree}, backend.Offline())
	if err != nil {
		return fileErrorFindings(err)
	}
	path := target.Workflow.Path
	if target.Workflow.Missing {
		return []Finding{{Failure, "There is no " + path + ", so no sweep can start.",
			"Copy deploy/workflows/e2e-tests.yml there, or name another workflow in " + repo.SettingsFile(tree) + "."}}, nil
	}
	planned, err := trialPlan(target, keys)
	if mistake, refused := errors.AsType[*commands.Mistake](err); refused {
		return []Finding{{Failure, "A sweep is refused: " + mistake.Error(), onDefaultBranch}}, nil
	}
	if planned == nil {
		return nil, err
	}
	var findings []Finding
	if target.OnOwnBranch {
		findings = append(findings, Finding{Warning, path + " has no input ref, so a sweep cannot be pinned to a commit, nor run a fork.",
			"Add that input, and check it out in each job."})
	}
	if !target.Workflow.TitleShows(plan.InputName) {
		findings = append(findings, Finding{Warning, path + " does not show an input test-name in its run-name, so a run whose dispatch got no reply is hard to find.",
			"Add that input, and put ${{ inputs.test-name }} in run-name."})
	}
	return orPass(findings, "%s takes the inputs that a sweep sends.", path), nil
}

// trialKeysOf lists the keys that test-config gives jobs for with no further flag.
func trialKeysOf(generator matrix.Generator) []string {
	var keys []string
	for _, config := range generator.Configs {
		if len(config.Rows) > 0 && config.Rows[0].Workload.Scenario != matrix.Video {
			keys = append(keys, config.Key)
		}
	}
	return keys
}

// trialPlan plans the first key that can run. If none of the first few can, the error is the first one's.
func trialPlan(target *plan.Target, keys []string) (planned *plan.Plan, refusal error) {
	for _, key := range keys[:min(len(keys), trialKeys)] {
		command, err := commands.Parse(commands.Trigger + " test-config --config-keys " + key)
		if err == nil {
			planned, err = target.Plan(command)
		}
		if _, refused := errors.AsType[*commands.Mistake](err); !refused {
			return planned, err
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, refusal
}

func judgeLabels(tree *repo.Snapshot, settings repo.Settings) (findings []Finding, err error) {
	labels := slices.Sorted(maps.Keys(settings.Labels))
	if settings.Check.WaiveLabel != "" {
		labels = append(labels, settings.Check.WaiveLabel)
	}
	for _, path := range tree.Find(repo.WorkflowFiles) {
		for _, label := range labels {
			shared, err := judgeSharedLabel(tree, settings, path, label)
			// GitHub does not run a workflow that does not parse.
			if _, unparsed := errors.AsType[*yamldoc.Error](err); err != nil && !unparsed {
				return findings, err
			}
			findings = append(findings, shared...)
		}
	}
	return findings, nil
}

func judgeSharedLabel(tree *repo.Snapshot, settings repo.Settings, path, label string) ([]Finding, error) {
	workflow, err := tree.YAML(path)
	if err != nil || !consumes(workflow, strings.ToLower(label)) {
		return nil, err
	}
	message := fmt.Sprintf("The label %q is in the settings, and %s acts on it too", label, path)
	finding := Finding{Warning, message + ".", "Give sweepbot a label of its own in " + repo.SettingsFile(tree) + "."}
	benchmarks, err := plan.RunsBenchmarks(tree, settings, path)
	if benchmarks && settings.LabelCommand(label) != "" {
		finding.Level, finding.Message = Failure, message+", so its benchmarks would run twice."
	}
	return []Finding{finding}, err
}

// consumes reports whether some condition or script speaks of labels and quotes this one, which is in lower case.
func consumes(node *yamldoc.Node, label string) bool {
	text := strings.ToLower(node.Scalar())
	return strings.Contains(text, "label") && (strings.Contains(text, "'"+label+"'") || strings.Contains(text, `"`+label+`"`)) ||
		slices.ContainsFunc(node.Elements(), func(item *yamldoc.Node) bool { return consumes(item, label) }) ||
		slices.ContainsFunc(node.Entries(), func(field yamldoc.Field) bool { return consumes(field.Value, label) })
}

const noBaselines = "There are no baselines, so no result can be judged."

func someBaselines(coverage store.Coverage) string {
	return fmt.Sprintf("There are baselines for %s, the newest of %s", words.Count(coverage.Series, "point"), coverage.Newest.UTC().Format(time.DateOnly))
}

// judgePipelineBaselines is for a repository that has only the pipeline, and so no keys.
func judgePipelineBaselines(coverage store.Coverage) Finding {
	if coverage.Series == 0 {
		return Finding{Warning, noBaselines, "Schedule the pipeline in GitLab, with this repository as TRT_LLM_REPO and its default branch as TRT_LLM_BRANCH."}
	}
	return pass("%s.", someBaselines(coverage))
}

func judgeBaselines(keys []string, coverage store.Coverage) Finding {
	const fix = "Load earlier results with bot results import, or comment /sweep baseline. Runs of the default branch add them too."
	if coverage.Series == 0 {
		return Finding{Warning, noBaselines, fix}
	}
	bare := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return slices.Contains(coverage.Keys, key) })
	message := someBaselines(coverage)
	if len(bare) == 0 {
		return pass("%s, and for every key.", message)
	}
	return Finding{Warning, fmt.Sprintf("%s. None is known for %d of %s: %s.", message, len(bare), words.Count(len(keys), "key"), words.List(bare, listed)),
		fix + " An imported one counts for a key once that has been swept."}
}
