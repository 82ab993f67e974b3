package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// maxWords is twice what naming every key of a large repository takes.
const maxWords = 500

// Parser is Parse, or a function that checks more.
type Parser func(comment string) (*Command, error)

// Parse reads the command in a comment. It returns nil where there is none, and
// a *Mistake where there is one that it does not wholly understand.
func Parse(comment string) (*Command, error) {
	command, err := parse(comment)
	if mistake, ok := errors.AsType[*Mistake](err); ok {
		return nil, mistake.Checked(func(*Command) error { return nil })
	}
	return command, err
}

func parse(comment string) (*Command, error) {
	line, err := commandLine(comment)
	if err != nil {
		return nil, Explain(line, err)
	}
	if line == "" {
		return nil, nil
	}
	c := &Command{Verb: Run, Backend: DefaultBackend, Line: plain(line)}
	if err := c.read(line); err != nil {
		return nil, Explain(c.Line, err)
	}
	return c, nil
}

func (c *Command) read(typed string) error {
	if first, rest, _ := strings.Cut(c.Line, " "); !strings.EqualFold(first, Trigger) {
		return &Mistake{Cause: fmt.Errorf("nothing but a space may follow %s", Trigger), Corrected: strings.TrimSpace(Trigger + " " + rest)}
	}
	// A reason is prose, in which an apostrophe is no quote.
	if fields := strings.Fields(typed); len(fields) > 1 {
		if verb := Verb(strings.ToLower(strings.TrimSuffix(fields[1], ":"))); verb == Waive || verb == Accept {
			return c.readReason(verb, fields[2:])
		}
	}
	args, err := split(c.Line)
	if err != nil {
		return err
	}
	if len(args) > maxWords {
		return fmt.Errorf("a command can have %d words; use a pattern such as dsr1-* for many keys", maxWords)
	}
	form, args := formOf(args[1:])
	c.Verb = form.Verb
	if form.Verb == Plan {
		form, args = formOf(args)
		if form.Verb != Run {
			return fmt.Errorf("plan goes with a sweep, not with %s", form.Word)
		}
	}
	if form.Verb == Help || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		c.Verb = Help
		return nil
	}
	if form.Backend != "" {
		return c.readForBackend(form, args)
	}
	if slices.ContainsFunc(args, func(arg string) bool { return strings.TrimSpace(arg) == "" }) {
		return errors.New("a pair of quotes is empty; fill it in or remove it")
	}
	c.Select.Sub = form.Sub
	c.Baseline = form.RunsBase()
	c.Official = form.IsOfficial()
	c.Confirm = form.Word == confirmWord
	c.Bisect = form.Word == bisectWord
	if err := c.readArguments(form, args); err != nil {
		return err
	}
	return c.validate(form)
}

func (c *Command) readReason(verb Verb, reason []string) error {
	c.Verb = verb
	c.Reason = strings.Join(reason, " ")
	if c.Reason == "" {
		return fmt.Errorf("%s needs a reason; write it after that word", verb)
	}
	return nil
}

// formOf takes the word that names a form off the arguments.
func formOf(args []string) (Form, []string) {
	for _, form := range Forms[1:] {
		if len(args) > 0 && strings.EqualFold(args[0], form.Word) {
			return form, args[1:]
		}
	}
	return Forms[0], args
}

func isFlag(arg string) bool { return strings.HasPrefix(arg, "-") }

func (c *Command) readArguments(form Form, args []string) error {
	for len(args) > 0 {
		if !isFlag(args[0]) {
			if err := c.readOperand(form, args[0]); err != nil {
				return err
			}
			args = args[1:]
			continue
		}
		typed, attached, isAttached := strings.Cut(args[0], "=")
		name, err := matrix.Complete(strings.ToLower(typed), form.flags)
		if err != nil {
			return err
		}
		flag := flagNamed(name)
		var values []string
		args = args[1:]
		if isAttached {
			values = []string{attached}
		}
		for flag.Placeholder != "" && len(args) > 0 && !isFlag(args[0]) {
			values = append(values, args[0])
			args = args[1:]
		}
		if err := c.store(flag, values); err != nil {
			return err
		}
	}
	return nil
}

func (c *Command) readOperand(form Form, word string) error {
	switch form.takes {
	case keys:
		c.Select.Keys = append(c.Select.Keys, word)
		return nil
	case sweepNumber, optionalSweepNumber:
		return c.readNumber(form, word)
	}
	return fmt.Errorf("%q belongs to no flag of %s", words.Clip(word, 80), form.Word)
}

func (c *Command) store(flag Flag, values []string) error {
	switch {
	case slices.Contains(values, ""):
		return fmt.Errorf("nothing follows %s=; give it a value", flag.Name)
	case flag.turnOn != nil && values != nil:
		return fmt.Errorf("%s takes no value; to turn it off, leave it out", flag.Name)
	case flag.turnOn != nil:
		flag.turnOn(c)
		return nil
	case flag.read != nil:
		return flag.read(c, values)
	case flag.Placeholder != "" && flag.IsSet(&c.Select):
		// The generator would keep the last, and people tend to mean both.
		return fmt.Errorf("%s is given twice; give it once, with all that it should take", flag.Name)
	case flag.Name == "--seq-lens" || flag.Name == "--scenario-type":
		for i, value := range values {
			values[i] = strings.ToLower(value)
		}
	}
	err := flag.Store(&c.Select, values)
	if err != nil && len(values) > 1 && keyLike.MatchString(values[len(values)-1]) {
		return KeyAfterFlag(c.Line, values[len(values)-1])
	}
	return err
}

// validate checks the command as a whole.
func (c *Command) validate(form Form) error {
	for _, name := range form.required {
		if flag := flagNamed(name); !flag.IsSet(&c.Select) {
			return fmt.Errorf("%s needs %s %s; add it", form.Word, name, flag.Placeholder)
		}
	}
	if form.takes == sweepNumber && c.Number == 0 {
		return fmt.Errorf("%s needs the number of a sweep; %s status lists them", form.Word, Trigger)
	}
	if c.Bisect && (len(c.Select.Keys) != 1 || strings.ContainsAny(c.Select.Keys[0], "*?")) {
		return errors.New("bisect takes exactly one config key, in full; write it after the word bisect")
	}
	if form.Sub == matrix.Custom && len(c.Select.Precisions)+len(c.Select.Frameworks) > 2 {
		return errors.New("custom takes one --precision and one --framework")
	}
	if form.Sub == "" && c.Select.TestMode {
		c.Smoke = true
		c.Select.TestMode = false
	}
	slices.Sort(c.Select.Concs)
	c.Select.Concs = slices.Compact(c.Select.Concs)
	if c.Select.Concs != nil && c.Select.Concs[0] < 1 {
		return errors.New("--conc takes numbers from 1 up")
	}
	// The generator ignores a step in test mode, but planning may use other modes.
	strict := c.Select
	strict.TestMode = false
	return strict.Contradiction()
}
