package matrix

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/words"
)

// UsageError is a command line that the generator would not parse.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

var negativeNumber = regexp.MustCompile(`^-\d*\.?\d+$`)

func looksLikeFlag(arg string) bool {
	return len(arg) > 1 && arg[0] == '-' && !negativeNumber.MatchString(arg)
}

// Parse reads a command line the way Python's argparse does: a flag may be
// abbreviated, written as --flag=value, or repeated, in which case the last value wins.
func (d Dialect) Parse(args []string) (Command, error) {
	c, err := d.parse(args)
	if err != nil {
		return Command{}, UsageError{err}
	}
	return c, nil
}

func (d Dialect) subcommands() []string { return words.Strings(slices.Sorted(maps.Keys(d.usage))) }

func (d Dialect) parse(args []string) (Command, error) {
	if len(args) == 0 {
		return Command{}, errors.New("name a subcommand: " + strings.Join(d.subcommands(), ", "))
	}
	c := Command{Sub: Subcommand(args[0])}
	if !d.HasSubcommand(c.Sub) {
		return c, fmt.Errorf("this generator has no subcommand %q; choose from %s", args[0], strings.Join(d.subcommands(), ", "))
	}
	for rest := args[1:]; len(rest) > 0; {
		if !looksLikeFlag(rest[0]) {
			return c, fmt.Errorf("%q belongs to no flag", rest[0])
		}
		name, attached, isAttached := strings.Cut(rest[0], "=")
		o, err := d.option(c.Sub, name)
		if err != nil {
			return c, err
		}
		rest = rest[1:]
		values := []string{attached}
		if !isAttached {
			values = o.take(rest)
			rest = rest[len(values):]
		}
		if err := o.Store(&c, values); err != nil {
			return c, err
		}
	}
	if err := d.check(c); err != nil {
		return c, err
	}
	return c, c.Contradiction()
}

func (d Dialect) option(sub Subcommand, name string) (option, error) {
	names := distinct(d.usage[sub], func(o option) string { return o.Name })
	whole, err := Complete(name, names)
	if err != nil {
		return option{}, err
	}
	return d.usage[sub][slices.IndexFunc(d.usage[sub], func(o option) bool { return o.Name == whole })], nil
}

// Complete returns the flag that name equals, or is an unambiguous prefix of.
func Complete(name string, flags []string) (string, error) {
	if slices.Contains(flags, name) {
		return name, nil
	}
	longer := slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return !strings.HasPrefix(flag, name) })
	switch {
	case len(longer) == 0 || len(name) <= len("--"):
		return "", &words.UnknownError{What: "flag", Name: name, Valid: flags}
	case len(longer) > 1:
		return "", fmt.Errorf("%s could mean %s; write it in full", name, strings.Join(longer, " or "))
	}
	return longer[0], nil
}

// take returns the leading arguments that are the option's values.
func (o option) take(args []string) []string {
	if o.Placeholder == "" {
		return nil
	}
	if end := slices.IndexFunc(args, looksLikeFlag); end >= 0 {
		args = args[:end]
	}
	if !o.many {
		args = args[:min(1, len(args))]
	}
	return slices.Clip(args)
}

// Usage is the help text of the dialect's command line.
func (d Dialect) Usage() string {
	var text strings.Builder
	for _, sub := range d.subcommands() {
		fmt.Fprintf(&text, "\n%s\n", sub)
		for _, o := range d.usage[Subcommand(sub)] {
			written, help := strings.TrimSpace(o.Name+" "+o.Placeholder), o.Help
			if o.many {
				written += "…"
			}
			if o.required {
				help += " (required)"
			}
			fmt.Fprintf(&text, "  %-30s%s\n", written, help)
		}
	}
	return text.String()
}
