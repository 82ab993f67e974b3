// Package disagg knows the multi-node GitLab pipeline: the variables that start
// it, its chains of stages, and the files that they leave. It does no input or
// output.
package disagg

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// Options are what a command asks of the pipeline. The zero value asks for the defaults.
type Options struct {
	// GPUs are the chains that were asked for, and Without those turned off, as typed.
	GPUs, Without []string
	// Variables hold the other choices, checked and in the pipeline's spelling.
	Variables map[string]string
}

// NamesOtherCode reports whether the options would have the cluster run code that is not the head's.
func (o Options) NamesOtherCode() bool {
	return slices.ContainsFunc([]string{sourceRepo, sourceBranch, dockerImage, wheelURL}, func(name string) bool { return o.Variables[name] != "" })
}

// Parse reads the words after /sweep disagg: flags, and variables written as
// NAME=value, NAME = value or NAME: value.
func Parse(args []string) (Options, error) {
	options := Options{Variables: map[string]string{}}
	for len(args) > 0 {
		a, rest, err := nextAssignment(args)
		if err != nil {
			return Options{}, err
		}
		if err := options.set(a); err != nil {
			return Options{}, err
		}
		args = rest
	}
	for _, gpu := range options.GPUs {
		if hasGPU(options.Without, gpu) {
			return Options{}, fmt.Errorf("%s is both asked for and turned off; keep one", gpu)
		}
	}
	if mode := options.Variables[installMode]; options.Variables[wheelURL] != "" && mode != "" && mode != "wheel" {
		return Options{}, fmt.Errorf("a wheel's URL makes the pipeline install that wheel, whatever the mode; leave out the URL or the mode %s", mode)
	}
	return options, nil
}

// assignment is a flag or variable with the words that follow it.
type assignment struct {
	name   string
	values []string
	// alone means that no value follows the flag, not even an empty one.
	alone bool
}

// A name in lower case must be followed by =, since an image such as ubuntu:24.04 has a colon too.
var (
	flagWord     = regexp.MustCompile(`(?s)^(-[^=]*)(?:=(.*))?$`)
	variableWord = regexp.MustCompile(`(?s)^([A-Za-z]\w*)=(.*)$`)
	colonWord    = regexp.MustCompile(`(?s)^([A-Z][A-Z0-9_]*):(.*)$`)
	bareName     = regexp.MustCompile(`^[A-Za-z]\w*$`)
)

// cutName reads the name that args start with, the value that is attached to
// it, and how many words they take. That is 0 where args start with no name.
func cutName(args []string) (name, attached string, size int) {
	for _, form := range []*regexp.Regexp{flagWord, variableWord, colonWord} {
		if m := form.FindStringSubmatch(args[0]); m != nil {
			return m[1], m[2], 1
		}
	}
	if len(args) > 1 && bareName.MatchString(args[0]) && (strings.HasPrefix(args[1], "=") || args[1] == ":") {
		return args[0], args[1][1:], 2
	}
	return "", "", 0
}

func nextAssignment(args []string) (a assignment, rest []string, err error) {
	name, attached, size := cutName(args)
	if size == 0 {
		return a, nil, fmt.Errorf("%q belongs to no flag of disagg; name GPUs after --gpu, and tests after --test-list or --test-model", words.Clip(args[0], 80))
	}
	a = assignment{name: name, values: strings.Fields(attached), alone: size == 1 && name == args[0]}
	for rest = args[size:]; len(rest) > 0; rest = rest[1:] {
		if _, _, size := cutName(rest); size > 0 {
			break
		}
		a.values = append(a.values, strings.Fields(rest[0])...)
		a.alone = false
	}
	return a, rest, nil
}

func (o *Options) set(a assignment) error {
	if gpu, isRun := strings.CutPrefix(strings.ToUpper(a.name), runPrefix); isRun {
		return o.toggle(gpu, a)
	}
	flag, err := flagFor(a.name)
	switch {
	case err != nil:
		return err
	case a.alone && flag.impliedValue != "":
		a.values = []string{flag.impliedValue}
	case a.alone || len(a.values) == 0 && !flag.mayBeEmpty:
		return fmt.Errorf("%s needs a value: %s", a.name, flag.Placeholder)
	}
	if flag.Name == gpuFlag {
		o.GPUs = append(o.GPUs, a.values...)
		return validGPUs(a.values)
	}
	value := ""
	if len(a.values) > 0 {
		value, err = flag.read(a.values)
		if err != nil {
			return fmt.Errorf("%s cannot be %q: %w", a.name, words.Clip(strings.Join(a.values, " "), 120), err)
		}
	}
	if earlier, given := o.Variables[flag.Variable]; given && earlier != value {
		return fmt.Errorf("%s is given twice; give it once, with all that it should take", cmp.Or(flag.Name, flag.Variable))
	}
	o.Variables[flag.Variable] = value
	return nil
}

func (o *Options) toggle(gpu string, a assignment) error {
	switch value, err := readBool(a.values); {
	case err != nil:
		return fmt.Errorf("%s: %w", words.Clip(a.name, 80), err)
	case value == "true":
		o.GPUs = append(o.GPUs, gpu)
	default:
		o.Without = append(o.Without, gpu)
	}
	return validGPUs([]string{gpu})
}

func validGPUs(names []string) error {
	for _, name := range names {
		if repo.GPU(name).Validate() != nil {
			return fmt.Errorf("%q is not the name of a GPU, such as GB200", words.Clip(name, 80))
		}
	}
	return nil
}

// SameGPU reports whether two names are spellings of one GPU.
func SameGPU(a, b string) bool { return repo.GPU(a).Key() == repo.GPU(b).Key() }

func hasGPU(gpus []string, gpu string) bool {
	return slices.ContainsFunc(gpus, func(other string) bool { return SameGPU(other, gpu) })
}

// PickGPUs returns the named GPUs in the spelling and order of the known ones,
// or all of those where none is named. An unknown name is a *words.UnknownError.
func PickGPUs(named, known []string) ([]string, error) {
	for _, name := range named {
		if !hasGPU(known, name) {
			return nil, &words.UnknownError{What: "GPU", Name: name, Valid: known}
		}
	}
	return slices.DeleteFunc(slices.Clone(known), func(gpu string) bool { return len(named) > 0 && !hasGPU(named, gpu) }), nil
}
