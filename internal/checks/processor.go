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

// processor is what the repository's own program makes of new entries. Its source is read and never run.
type processor struct {
	// path is "" where there is none. One that exists refuses a key which is not in the configs.
	path string
	// validator is the program around it that also demands a final newline, or "".
	validator string
	// schema is the source of its model of an entry, or "".
	schema string
	// keepsBlankLines means that it refuses the deletion of a blank line too.
	keepsBlankLines bool
	// fields are the optional fields of an entry that it acts on.
	fields []string
	// source is "" unless it shows which fields it reads.
	source string
	// wantsText means that a description is one text, with the link inside it.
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
	if stated := impact.Settings.Features.ChangelogFields; stated != nil {
		p.fields = stated
	}
	return p, err
}

// readSource learns the fields from the names that the program spells, which are those of the changelog.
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
		// It leaves the entries to other code. Every processor of a project with recipes has known them all.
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

// fieldsInUse stands in where there is no processor. Only the habit of retiring keys bears on what is suggested.
func fieldsInUse(tree *repo.Snapshot, changelog string) ([]string, error) {
	text, err := readIfSmall(tree, changelog)
	if !strings.Contains(text, fieldRetired+":") || !usesRetired.MatchString(text) {
		return nil, err
	}
	return []string{fieldRetired}, err
}

// readIfSmall takes a file that is absent or too large for an empty one.
func readIfSmall(tree *repo.Snapshot, path string) (string, error) {
	text, err := readText(tree, path)
	if errors.Is(err, repo.ErrTooLarge) {
		err = nil
	}
	return text, err
}

// obeys reports whether an optional field is known to be acted on.
func (p processor) obeys(field string) bool { return slices.Contains(p.fields, field) }

// accepts reports whether an optional field may be written.
func (p processor) accepts(field string) bool {
	return !p.exists() || p.obeys(field) || p.declares(field)
}

// declares reports whether the settings or the model of an entry have a field, which may be newer than we are.
func (p processor) declares(field string) bool {
	isWord := !strings.ContainsAny(field, "-_ ")
	return p.obeys(field) || strings.Contains(p.schema, `alias="`+field+`"`) || isWord && strings.Contains(p.schema, "\n    "+field+": ")
}

// needsStandIn reports whether a removal can only be recorded under a key that remains.
func (p processor) needsStandIn() bool { return p.exists() && !p.obeys(fieldRetired) }

// runsEvalsApart reports whether evals are jobs of their own, beside the benchmarks.
func (p processor) runsEvalsApart() bool {
	return p.obeys(fieldNoEvals) || strings.Contains(p.source, "--no-evals")
}

// skipsEval reports whether the processor's output has no list yet for this kind of eval.
func (p processor) skipsEval(job matrix.Job) bool {
	if p.obeys(fieldNoEvals) {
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

// sweepsOnMerge reports whether a merge runs the jobs that its entries order. It
// does unless the workflows that make jobs of the changelog are started only otherwise.
func sweepsOnMerge(impact *diffscan.Impact) (bool, error) {
	if stated := impact.Settings.Features.SweepOnMerge; stated != nil {
		return *stated, nil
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

// Features lists what is detected of a tree's processor, as the settings would state it.
func Features(impact *diffscan.Impact) ([]string, error) {
	p, err := loadProcessor(impact)
	if err != nil {
		return nil, err
	}
	onMerge, err := sweepsOnMerge(impact)
	return []string{"changelog-fields: [" + strings.Join(p.fields, ", ") + "]", "sweep-on-merge: " + strconv.FormatBool(onMerge)}, err
}
