package matrix

import (
	"cmp"
	"errors"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sweepbot/internal/repo"
)

// Generator is a tree's configs together with the dialect that reads them.
type Generator struct {
	*Catalog
	Dialect Dialect
}

// LoadGenerator reads a tree's configs and learns its dialect.
func LoadGenerator(tree repo.Tree, settings repo.Settings) (Generator, error) {
	catalog, err := Load(tree, settings)
	if err != nil {
		return Generator{}, err
	}
	dialect, err := detect(tree, settings, catalog.Schema())
	return Generator{catalog, dialect}, err
}

// detect reads the dialect off the generator's source, which is never run.
// Where there is no source, or its flags cannot be made out, the schema decides.
func detect(tree repo.Tree, settings repo.Settings, schema Schema) (Dialect, error) {
	d := dialectOf(schema)
	path := first(tree.Find(settings.Generator))
	if path == "" {
		return d, nil
	}
	content, err := tree.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, repo.ErrTooLarge) {
		return d, nil
	}
	if usage, oneNodeKind := readUsage(string(content)); len(usage) > 0 {
		d.usage, d.oneNodeKind = usage, oneNodeKind
		d.readBehaviour(string(content))
	}
	return d, err
}

var (
	argparseCall = regexp.MustCompile(`^\s*(?:(\w+)\s*=\s*)?(\w+)\.(add_parser|add_argument|add_mutually_exclusive_group)$`)
	firstString  = regexp.MustCompile(`^\(\s*['"]([\w-]+)['"]`)
	manyValues   = regexp.MustCompile(`nargs\s*=\s*['"][+*]`)
	isRequired   = regexp.MustCompile(`required\s*=\s*True`)
	lengthName   = regexp.MustCompile(`"(\dk\dk)":\s*\(`)
	marginSum    = regexp.MustCompile(`isl \+ osl \+ (\d+)`)
	batchSize    = regexp.MustCompile(`AGENTIC_CONCURRENCIES_PER_ALLOCATION = (\d+)`)
)

// call is one statement such as `result = receiver.method(arguments)`.
type call struct{ result, receiver, method, arguments string }

// argparseCalls finds the calls that build the command line. A call's arguments
// run on to the next such call, which is close enough to read its options.
func argparseCalls(source string) []call {
	var calls []call
	var starts []int
	offset := 0
	for line := range strings.Lines(source) {
		if head, _, ok := strings.Cut(line, "("); ok && strings.Contains(head, ".add_") {
			if m := argparseCall.FindStringSubmatch(head); m != nil {
				calls, starts = append(calls, call{result: m[1], receiver: m[2], method: m[3]}), append(starts, offset+len(head))
			}
		}
		offset += len(line)
	}
	starts = append(starts, len(source))
	for i := range calls {
		calls[i].arguments, _, _ = strings.Cut(source[starts[i]:starts[i+1]], "\n\n")
	}
	return calls
}

func readUsage(source string) (usage map[Subcommand][]option, oneNodeKind bool) {
	usage = map[Subcommand][]option{}
	// A variable that stands for no subcommand is the parent that all inherit from.
	subOf := map[string]Subcommand{}
	for _, c := range argparseCalls(strings.ReplaceAll(source, "\r\n", "\n")) {
		name := submatch(firstString, c.arguments)
		switch c.method {
		case "add_parser":
			subOf[c.result], usage[Subcommand(name)] = Subcommand(name), slices.Clone(usage[""])
		case "add_mutually_exclusive_group":
			subOf[c.result] = subOf[c.receiver]
			oneNodeKind = oneNodeKind || subOf[c.result] == FullSweep && isRequired.MatchString(c.arguments)
		default:
			for _, o := range options(name) {
				o.many, o.required = manyValues.MatchString(c.arguments), isRequired.MatchString(c.arguments)
				usage[subOf[c.receiver]] = append(usage[subOf[c.receiver]], o)
			}
		}
	}
	delete(usage, "")
	return usage, oneNodeKind
}

func (d *Dialect) readBehaviour(source string) {
	if named := lengthName.FindAllStringSubmatch(source, len(Lengths)); named != nil {
		d.lengths = distinct(named, func(m []string) string { return m[1] })
	}
	margin, _ := strconv.Atoi(submatch(marginSum, source))
	batch, _ := strconv.Atoi(submatch(batchSize, source))
	d.margin, d.agenticBatch = cmp.Or(margin, d.margin), max(batch, 1)
	d.wildcards = strings.Contains(source, "fnmatch")
	d.earlyScenarios = d.Schema == SchemaScenarios && !strings.Contains(source, "KV_P2P_TRANSFER")
	d.keysIgnoreNodes = !strings.Contains(source, "_runner_values_for_filter")
	d.listsCrash = d.Schema > SchemaOriginal && !d.HasFlag("--all-evals")
	switch {
	case d.HasFlag("--no-evals"):
		d.evals, d.EarlyEvals = evalsByDefault, !strings.Contains(source, "include_agentic")
	case d.HasFlag("--run-evals"):
		d.evals = evalsOnRequest
	default:
		d.evals = evalsAbsent
	}
	if strings.Contains(source, "tp = args.max_tp") {
		// This --max-tp lowers tp where later ones drop the row, so it is not the flag that we know.
		d.usage[FullSweep] = slices.DeleteFunc(d.usage[FullSweep], func(o option) bool { return o.Name == "--max-tp" })
	}
}

func submatch(pattern *regexp.Regexp, text string) string {
	if m := pattern.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
