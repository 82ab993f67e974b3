package checks

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
	"sweepbot/internal/yamldoc"
)

var (
	descriptionType = regexp.MustCompile(`(?s)^.*?\n\s+description: (\w+)`)
	validators      = []repo.Pattern{"infx/workflows/validate_perf_changelog.py", "utils/validate_perf_changelog.py"}
	schemas         = []repo.Pattern{"infx/matrix/validation.py", "utils/matrix_logic/validation.py"}
)

// processor describes the repository's own program that turns new entries into jobs.
// Its source is read, never run.
type processor struct {
	// path is "" if there is no processor. Every processor refuses a key that is not in the configs.
	path string
	// validator is the path of the wrapper that also requires a final newline, or "".
	validator string
	// schema is the source of its model of an entry, or "".
	schema string
	// keepsBlankLines means that it refuses the deletion of a blank line too.
	keepsBlankLines bool
	// fields are the optional fields of an entry that it acts on.
	fields []string
	// source is the program's text, or "" if that does not show which fields it reads.
	source string
	// wantsText means that a description must be one string that contains the link.
	wantsText bool
}

func (p processor) exists() bool { return p.path != "" }

func loadProcessor(impact *diffscan.Impact) (processor, error) {
	tree, project := impact.HeadTree, impact.Head.Project
	p := processor{path: project.First(tree, impact.Settings.Processor)}
	var err error
	if p.exists() {
		p.validator = project.First(tree, validators)
		err = p.readSource(tree, project, impact.Head.Dialect)
	} else {
		p.fields, err = fieldsInUse(impact.BaseTree, project.Changelog)
	}
	if configured := impact.Settings.Features.ChangelogFields; configured != nil {
		p.fields = configured
	}
	return p, err
}

// readSource detects the supported fields by searching the source for their names.
func (p *processor) readSource(tree *repo.Snapshot, project repo.Project, dialect matrix.Dialect) error {
	source, err := readIfSmall(tree, p.path)
	if err != nil {
		return err
	}
	if err := p.readSchema(tree, project); err != nil {
		return err
	}
	p.keepsBlankLines = strings.Contains(source, "Deletions are not allowed") && !strings.Contains(source, "whitespace")
	reads := func(field string) bool { return strings.Contains(source, "."+strings.ReplaceAll(field, "-", "_")) }
	if dialect.HasRecipes() && !reads(fieldKeys) {
		// Other code reads the entries. Every processor of a project with recipes has supported all fields.
		p.fields = optionalFields
		return nil
	}
	p.source = source
	p.fields = slices.DeleteFunc(slices.Clone(optionalFields), func(field string) bool { return !reads(field) })
	return nil
}

func (p *processor) readSchema(tree *repo.Snapshot, project repo.Project) error {
	name := project.First(tree, schemas)
	if name == "" {
		return nil
	}
	source, err := readIfSmall(tree, name)
	_, class, _ := strings.Cut(source, "class ChangelogEntry(")
	p.schema, _, _ = strings.Cut(class, "\nclass ")
	m := descriptionType.FindStringSubmatch(p.schema)
	p.wantsText = m != nil && m[1] == "str"
	return err
}

var usesRetired = regexp.MustCompile(`(?m)^[\s-]+` + fieldRetired + `:`)

// fieldsInUse infers the supported fields from the changelog when there is no processor.
// Only "retired" is looked for, since no other field changes the suggestion.
func fieldsInUse(tree *repo.Snapshot, changelog string) ([]string, error) {
	text, err := readIfSmall(tree, changelog)
	if !strings.Contains(text, fieldRetired+":") || !usesRetired.MatchString(text) {
		return nil, err
	}
	return []string{fieldRetired}, err
}

// readIfSmall returns "" for a file that is absent or too large.
func readIfSmall(tree *repo.Snapshot, path string) (string, error) {
	text, err := readText(tree, path)
	if errors.Is(err, repo.ErrTooLarge) {
		err = nil
	}
	return text, err
}

// supports reports whether the processor is known to act on an optional field.
func (p processor) supports(field string) bool { return slices.Contains(p.fields, field) }

// accepts reports whether an optional field may be written.
func (p processor) accepts(field string) bool {
	return !p.exists() || p.supports(field) || p.declares(field)
}

// declares reports whether the settings or the processor's schema have a field, even one that sweepbot does not know.
func (p processor) declares(field string) bool {
	if p.supports(field) || strings.Contains(p.schema, `alias="`+field+`"`) {
		return true
	}
	isWord := !strings.ContainsAny(field, "-_ ")
	return isWord && strings.Contains(p.schema, "\n    "+field+": ")
}

// needsStandIn reports whether a removal can only be recorded under a key that remains.
func (p processor) needsStandIn() bool { return p.exists() && !p.supports(fieldRetired) }

// runsEvalsSeparately reports whether evals are jobs of their own, beside the benchmarks.
func (p processor) runsEvalsSeparately() bool {
	return p.supports(fieldNoEvals) || strings.Contains(p.source, "--no-evals")
}

// skipsEval reports whether the processor's output has no list yet for this kind of eval.
func (p processor) skipsEval(job matrix.Job) bool {
	if p.supports(fieldNoEvals) {
		return false // That field came after the last of the lists.
	}
	list := "evals"
	if job.Workload.Scenario == matrix.Agentic {
		list = "agentic_" + list
	}
	if job.IsMultinode() {
		list = "multinode_" + list
	}
	return !strings.Contains(p.source, list)
}

// sweepsOnMerge reports whether a merge runs the jobs of its entries. It does unless
// the workflows that turn the changelog into jobs all lack a push trigger.
func sweepsOnMerge(impact *diffscan.Impact) (bool, error) {
	if configured := impact.Settings.Features.SweepOnMerge; configured != nil {
		return *configured, nil
	}
	onMerge := !impact.Head.Dialect.HasRecipes()
	for _, name := range impact.HeadTree.Find(repo.WorkflowFiles) {
		workflow, err := impact.HeadTree.YAML(name)
		if repo.IsSourceError(err) {
			return false, err
		}
		triggers := workflow.Get("on")
		if !hasMatrix(workflow) || !strings.Contains(triggers.Canonical(), path.Base(impact.Head.Project.Changelog)) {
			continue
		}
		if triggers.Get("push") != nil {
			return true, nil
		}
		onMerge = false
	}
	return onMerge, nil
}

func hasMatrix(workflow *yamldoc.Node) bool {
	return slices.ContainsFunc(workflow.Get("jobs").Entries(), func(job yamldoc.Field) bool {
		return job.Value.Get("strategy").Get("matrix") != nil
	})
}

// Features lists what is detected about a tree's processor, in the syntax of the settings.
func Features(impact *diffscan.Impact) ([]string, error) {
	p, err := loadProcessor(impact)
	if err != nil {
		return nil, err
	}
	onMerge, err := sweepsOnMerge(impact)
	return []string{"changelog-fields: [" + strings.Join(p.fields, ", ") + "]", "sweep-on-merge: " + strconv.FormatBool(onMerge)}, err
}
