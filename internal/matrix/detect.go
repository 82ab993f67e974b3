package matrix

import (
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/repo"
)

// Generator is a tree's configs together with the dialect that reads them.
type Generator struct {
	*Catalog
	Dialect Dialect
}

// LoadGenerator finds a tree's project, reads its configs and detects its dialect. Errors in
// the files go to Catalog.Errors; a returned error means that a file could not be fetched.
func LoadGenerator(tree *repo.Snapshot, settings repo.Settings) (Generator, error) {
	project, err := repo.FindProject(tree, settings)
	if err != nil {
		return Generator{}, err
	}
	return LoadProject(tree, project, settings)
}

// LoadProject is LoadGenerator for a project that has been found.
func LoadProject(tree repo.Tree, project repo.Project, settings repo.Settings) (Generator, error) {
	catalog, err := load(tree, project, settings)
	if err != nil {
		return Generator{}, err
	}
	dialect, err := detect(catalog, settings)
	return Generator{catalog, dialect}, err
}

// detect starts from the usual generator of the configs' schema, and corrects
// that by what the configs, the declared flags, the workflow and the settings show.
func detect(catalog *Catalog, settings repo.Settings) (Dialect, error) {
	d := dialectOf(catalog.Schema())
	d.detectFromConfigs(catalog)
	if catalog.Project.Generator != "" {
		source, err := catalog.tree.Read(catalog.Project.Generator)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, repo.ErrTooLarge) {
			return d, err
		}
		if declared := readCommandLine(string(source)); declared.isUsable() {
			d.detectFromFlags(declared)
		}
	}
	if d.evals == evalsByDefault {
		if err := d.detectFromWorkflow(catalog.tree, settings.WorkflowPath()); err != nil {
			return d, err
		}
	}
	d.override(settings.Features)
	return d, nil
}

// commandLine is what a generator declares to argparse. Its source is read and never run.
type commandLine struct {
	usage       map[Subcommand][]option
	oneNodeKind bool
	// lengths and video are the flag choices that appear as literals in the source.
	lengths []string
	video   bool
	// lengthMargin is 0 unless the source has "isl + osl + N".
	lengthMargin int
}

// isUsable reports whether the declarations were understood: each subcommand can be given its files.
func (c commandLine) isUsable() bool {
	d := Dialect{usage: c.usage}
	known := lists.Filter([]Subcommand{FullSweep, TestConfig}, d.HasSubcommand)
	return known != nil && !slices.ContainsFunc(known, func(sub Subcommand) bool { return !d.takes(sub, "--config-files") })
}

var (
	argparseCall = regexp.MustCompile(`(?m)^[ \t]*(?:(\w+)\s*=\s*)?(?:\w+\(\s*)?(\w+)\.(add_parser|add_argument|add_argument_group|add_mutually_exclusive_group)\(`)
	firstString  = regexp.MustCompile(`^\s*(?:['"]-\w['"]\s*,\s*)?['"]([\w-]+)['"]`)
	manyValues   = regexp.MustCompile(`nargs\s*=\s*['"][+*]`)
	lengthSum    = regexp.MustCompile(`isl \+ osl \+ (\d+)`)
	isRequired   = regexp.MustCompile(`required\s*=\s*True`)
)

// call is one statement such as `result = receiver.method(arguments)`.
type call struct{ result, receiver, method, arguments string }

// argparseCalls finds the calls that build the command line. A call's arguments
// run on to the next such call, which is close enough to read its options.
func argparseCalls(source string) []call {
	var calls []call
	var starts, ends []int
	offset := 0
	for line := range strings.Lines(source) {
		if strings.Contains(line, ".add_") {
			if m := argparseCall.FindStringSubmatch(line); m != nil {
				calls = append(calls, call{result: m[1], receiver: m[2], method: m[3]})
				starts = append(starts, offset+len(m[0]))
				ends = append(ends, offset)
			}
		}
		offset += len(line)
	}
	ends = append(ends, len(source))
	for i := range calls {
		calls[i].arguments, _, _ = strings.Cut(source[starts[i]:ends[i+1]], "\n\n")
	}
	return calls
}

func readCommandLine(source string) commandLine {
	declared := commandLine{usage: map[Subcommand][]option{}, video: hasLiteral(source, Video)}
	for _, name := range slices.Sorted(maps.Keys(Lengths)) {
		if hasLiteral(source, name) {
			declared.lengths = append(declared.lengths, name)
		}
	}
	declared.lengthMargin, _ = strconv.Atoi(submatch(lengthSum, source))
	// A parser variable that belongs to no subcommand is a parent, whose flags all subcommands inherit.
	subOf := map[string]Subcommand{}
	for _, c := range argparseCalls(strings.ReplaceAll(source, "\r\n", "\n")) {
		name := submatch(firstString, c.arguments)
		switch c.method {
		case "add_parser":
			subOf[c.result] = Subcommand(name)
			declared.usage[Subcommand(name)] = nil
		case "add_argument":
			for _, o := range options(name) {
				o.many = manyValues.MatchString(c.arguments)
				o.required = isRequired.MatchString(c.arguments)
				declared.usage[subOf[c.receiver]] = append(declared.usage[subOf[c.receiver]], o)
			}
		default:
			subOf[c.result] = subOf[c.receiver]
			if subOf[c.result] == FullSweep && isRequired.MatchString(c.arguments) {
				declared.oneNodeKind = true
			}
		}
	}
	inherited := declared.usage[""]
	delete(declared.usage, "")
	for sub, own := range declared.usage {
		declared.usage[sub] = slices.Concat(inherited, own)
	}
	return declared
}

func hasLiteral(source, text string) bool {
	return strings.Contains(source, `"`+text+`"`) || strings.Contains(source, "'"+text+"'")
}

func submatch(pattern *regexp.Regexp, text string) string {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
