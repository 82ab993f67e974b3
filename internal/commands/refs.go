package commands

import (
	"fmt"
	"regexp"
)

// maxRefLength is well above that of any branch or tag that people type.
const maxRefLength = 200

// commitAddress is what people paste for a commit, since GitHub shows it as the SHA.
var commitAddress = regexp.MustCompile(`^https?://.+/commits?/([0-9a-f]{7,40})$`)

// readRef reads the value of a flag that names a commit.
func readRef(flag string, field func(*Command) *string) func(*Command, []string) error {
	return func(c *Command, values []string) error {
		switch {
		case len(values) == 2 && keyLike.MatchString(values[1]):
			return KeyAfterFlag(c.Line, values[1])
		case len(values) != 1 || len(values[0]) > maxRefLength:
			return fmt.Errorf("%s takes one commit, tag or branch", flag)
		case *field(c) != "":
			return fmt.Errorf("%s is given twice; give it once", flag)
		}
		*field(c) = commitAddress.ReplaceAllString(values[0], "$1")
		return nil
	}
}
