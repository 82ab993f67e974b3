package disagg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Source is a pull request's head.
type Source struct {
	// Repository is the OWNER/NAME that holds it, and SHA is in full.
	Repository, SHA string
	// Upstream is the repository that the pull request is made to.
	Upstream string
}

// Plan works out the pipeline for a command, from the merge base and the head.
// An error other than a *repo.SourceError says why the command cannot be carried out.
func Plan(options Options, settings repo.DisaggSettings, source Source, base, head *repo.Snapshot) (Pipeline, error) {
	if settings.Project == "" {
		return Pipeline{}, fmt.Errorf("this repository names no GitLab pipeline; add disagg: {project: GROUP/NAME} to %s on the default branch", repo.SettingsPath)
	}
	p := Pipeline{Project: string(settings.Project), Ref: string(settings.Ref), GPUs: words.Strings(settings.GPUs)}
	if err := p.setVariables(options, source); err != nil {
		return Pipeline{}, err
	}
	gpus, err := p.askedGPUs(options)
	if err != nil {
		return Pipeline{}, err
	}
	if folder := path.Dir(string(settings.Configs)); !p.Foreign && folder != "." && len(head.Under(folder)) == 0 {
		return Pipeline{}, fmt.Errorf("the head has no folder %s, so the pipeline would build and then find no tests; "+
			"if they have moved, name their test_configs folder as disagg.configs in %s, and update the pipeline", folder, repo.SettingsPath)
	}
	if err := p.selectTests(findConfigs(head, string(settings.Configs)), base, gpus); err != nil {
		return Pipeline{}, err
	}
	gpus, err = p.gpusWithTests(gpus)
	if err != nil {
		return Pipeline{}, err
	}
	p.warnOfVariables()
	return p.on(gpus), nil
}

func (p *Pipeline) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Pipeline) setVariables(options Options, source Source) error {
	p.Variables = map[string]string{
		testType: "disagg", sourceRepo: source.Repository, sourceBranch: source.SHA, installMode: "source", writePerfDB: "false",
	}
	if options.Variables[wheelURL] != "" {
		p.Variables[installMode] = "wheel"
	}
	// A fork's branch of that name would be its owner's to change, also after an approval.
	if branch := options.Variables[sourceBranch]; branch != "" && branch != source.SHA {
		p.Variables[sourceRepo] = source.Upstream
	}
	maps.Copy(p.Variables, options.Variables)
	p.Foreign = !strings.EqualFold(p.Repository(), source.Repository) || p.Revision() != source.SHA
	if _, err := readRepository([]string{p.Repository()}); err != nil {
		return fmt.Errorf("cannot tell which repository holds the head, as %q is not OWNER/NAME; name it with --repo", words.Clip(p.Repository(), 80))
	}
	if _, named := options.Variables[sourceBranch]; !named && !fullSHA.MatchString(source.SHA) {
		return errors.New("the head's full SHA is unknown; commit it, or name a branch with --branch")
	}
	return nil
}

func (p *Pipeline) askedGPUs(options Options) ([]string, error) {
	gpus, err := PickGPUs(options.GPUs, p.GPUs)
	if err != nil {
		return nil, err
	}
	// A misspelt name would leave running the chain that was meant to be off.
	if _, err := PickGPUs(options.Without, p.GPUs); err != nil && len(options.GPUs) == 0 {
		return nil, err
	}
	if left := slices.DeleteFunc(slices.Clone(gpus), func(gpu string) bool { return hasGPU(options.Without, gpu) }); len(left) > 0 {
		return left, nil
	}
	p.warn("Every RUN_ variable is false, which to the pipeline means all GPUs.")
	return gpus, nil
}

// selectTests chooses the list and the filter, and reads what it can of the tests.
func (p *Pipeline) selectTests(head configs, base *repo.Snapshot, gpus []string) error {
	if p.Foreign {
		head = configs{} // The head's configs do not describe another branch.
	}
	ids, err := p.chooseIDs(head, base)
	if err != nil {
		return err
	}
	if list := p.Variables[testList]; list != "" && p.Filter() == "" {
		p.Variables[testModel] = "" // Overrides the pipeline's own filter, which would hide tests of the list.
	}
	for _, id := range ids {
		test := Test{ID: id, Chains: gpus}
		if len(head.paths) > 0 {
			test, err = head.test(id, gpus)
			if err != nil {
				return err
			}
		}
		p.Tests = append(p.Tests, test)
	}
	return nil
}

// chooseIDs returns the tests of the list that will be sent, where they can be known.
func (p *Pipeline) chooseIDs(head configs, base *repo.Snapshot) ([]string, error) {
	switch list := p.Variables[testList]; {
	case isListPath(list):
		return p.listedIDs(head, list)
	case list != "":
		if ids := idsOfList(list); len(ids) <= maxTests {
			return ids, nil
		}
		return nil, tooManyTests(strings.Count(list, "\n") + 1)
	case p.Filter() != "":
		p.warn("The filter applies to the pipeline's default test list; name another with --test-list.")
		return nil, nil
	}
	changed, err := head.changedSince(base)
	_, unfiltered := p.Variables[testModel]
	switch {
	case changed != nil:
		p.Variables[testList] = nodeList(changed)
		p.Inferred = true
	case unfiltered:
		p.warn("No test is named or selected by a changed config, so the pipeline runs the whole of its default test list.")
	default:
		p.warn("No test is named or selected by a changed config, so the pipeline runs its default test list under its default filter. Choose with --test-list or --test-model.")
	}
	return changed, err
}

func (p *Pipeline) listedIDs(head configs, list string) ([]string, error) {
	if len(head.paths) == 0 || strings.HasPrefix(list, "/") {
		return nil, nil
	}
	ids, found, err := head.listed(list)
	switch {
	case err != nil:
		return nil, err
	case !found:
		p.warn("The head has no %s beside %s. If the pipeline does not find it either, its tests stop after the build.", list, head.folder)
	case len(ids) == 0:
		return nil, fmt.Errorf("%s names no test that has a config; write one a line, as %s", list, nodeList([]string{"TYPE_perf_NAME"}))
	case len(ids) > maxTests:
		return nil, nil
	}
	return ids, nil
}

// gpusWithTests leaves out the chains that would build and then run no test.
func (p *Pipeline) gpusWithTests(gpus []string) ([]string, error) {
	if p.Tests == nil {
		return gpus, nil
	}
	var busy, idle, unsupported []string
	for _, gpu := range gpus {
		if p.testsOn([]string{gpu}) != nil {
			busy = append(busy, gpu)
		} else {
			idle = append(idle, gpu)
		}
	}
	for _, test := range p.Tests {
		if len(test.Chains) == 0 {
			unsupported = append(unsupported, test.ID)
		}
	}
	if busy == nil {
		return nil, fmt.Errorf("none of the tests supports %s; see metadata.supported_gpus in the config of %s", strings.Join(gpus, " or "), words.List(unsupported, 3))
	}
	if idle != nil {
		p.warn("Left out %s, which none of the tests supports.", strings.Join(idle, " and "))
	}
	if unsupported != nil {
		p.warn("Not supported on %s, and so not run: %s.", strings.Join(gpus, " or "), words.List(unsupported, 5))
	}
	return busy, nil
}

func (p *Pipeline) warnOfVariables() {
	switch {
	case p.Variables[installMode] == "none":
		p.warn("Install mode none measures the library that is in %s, not the code under test.", cmp.Or(p.Variables[dockerImage], "the image"))
	case p.Prebuilt():
		p.warn("Wheel mode with no URL measures the latest post-merge wheel, not the code under test. Use --install-mode source, or --wheel-url.")
	}
	if p.Variables[writePerfDB] == "true" {
		p.warn("The results are also written to the pipeline's own performance database.")
	}
}
