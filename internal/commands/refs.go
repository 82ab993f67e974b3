package commands

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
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

var stepBack = regexp.MustCompile(`^(.+)(?:\^|~(\d{0,6}))$`)

// SplitRef parts a name such as main~3 or abc1234^ into a name, and how many first parents to go back from that.
func SplitRef(ref string) (name string, back int) {
	match := stepBack.FindStringSubmatch(ref)
	if match == nil {
		return ref, 0
	}
	name, back = SplitRef(match[1])
	steps, _ := strconv.Atoi(cmp.Or(match[2], "1")) // The pattern lets only numbers through.
	return name, back + steps
}
