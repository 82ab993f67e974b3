package commands

import (
	"slices"
	"strings"
)

// readForBackend reads the flags that the form lists, and leaves the other words to its backend.
func (c *Command) readForBackend(form Form, args []string) error {
	c.Backend = form.Backend
	var own []string
	for len(args) > 0 {
		name, _, attached := strings.Cut(strings.ToLower(args[0]), "=")
		if !slices.Contains(form.flags, name) {
			c.Arguments = append(c.Arguments, args[0])
			args = args[1:]
			continue
		}
		length := 1
		if flagNamed(name).Placeholder != "" && !attached {
			length = min(2, len(args))
		}
		own = append(own, args[:length]...)
		args = args[length:]
	}
	return c.readArguments(form, own)
}
