package commands

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"sweepbot/internal/words"
)

// MaxRetries bounds --retries. A job that fails this often is not flaky.
const MaxRetries = 3

// MaxRepeat bounds --repeat. Noise is learnt from a point's last ten values.
const MaxRepeat = 10

// readNumber takes the number of a sweep, as people write it.
func (c *Command) readNumber(form Form, word string) error {
	if c.Number == 0 && strings.EqualFold(word, "sweep") {
		return nil
	}
	number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(word, "#"), "."))
	switch {
	case err != nil || number < 1:
		return fmt.Errorf("%s takes the number of a sweep, not %q; %s status lists them", form.Word, words.Clip(word, 80), Trigger)
	case c.Number != 0:
		return fmt.Errorf("%s takes one number; give a command for each sweep", form.Word)
	}
	c.Number = number
	return nil
}

func readRetries(c *Command, values []string) (err error) {
	if len(values) == 1 {
		c.Retries, err = strconv.Atoi(values[0])
	}
	if len(values) != 1 || err != nil || c.Retries < 0 || c.Retries > MaxRetries {
		return fmt.Errorf("--retries takes one number from 0 to %d", MaxRetries)
	}
	return nil
}

func readRepeat(c *Command, values []string) (err error) {
	if len(values) == 1 {
		c.Repeat, err = strconv.Atoi(values[0])
	}
	if len(values) != 1 || err != nil || c.Repeat < 1 || c.Repeat > MaxRepeat {
		return fmt.Errorf("--repeat takes one number from 1 to %d", MaxRepeat)
	}
	c.Force = true
	return nil
}

func readGPUs(c *Command, values []string) error {
	named := strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
	if len(named) == 0 {
		return errors.New("--gpu needs a name, such as GB200")
	}
	c.GPUs = append(c.GPUs, named...)
	return nil
}
