package sweep

import (
	"errors"
	"fmt"
	"time"

	"sweepbot/internal/commands"
)

// Asker is who gave a command, and when.
type Asker struct {
	Login string
	// Writer is whether they may push to the repository now.
	Writer bool
	At     time.Time
	// Head is the commit that a label or button was meant for. A comment names none.
	Head string
}

// Subject is the pull request that a command is about, as it is now.
type Subject struct {
	Open, Fork bool
	Head       string
	// PushedAt is when the head last moved, where that is known.
	PushedAt time.Time
}

// NeedsWriter reports whether a verb changes anything.
func NeedsWriter(verb commands.Verb) bool { return verb != commands.Help && verb != commands.Plan }

// Permit returns why a command may not be carried out, or nil.
func Permit(verb commands.Verb, asker Asker, pull Subject) error {
	switch {
	case !NeedsWriter(verb):
		return nil
	case !asker.Writer:
		return fmt.Errorf("only people with write permission on this repository can do that, and %s does not have it. "+
			"Ask a maintainer; anyone can use %s plan", asker.Login, commands.Trigger)
	case !pull.Open:
		return errors.New("this pull request is closed; reopen it first")
	case pull.Fork && verb == commands.Run:
		return errors.New("this pull request comes from a fork, and a sweep runs its code beside the repository's secrets. " +
			"A maintainer who has read it can push it to a branch of this repository and sweep that")
	case pull.Fork && verb == commands.Changelog:
		return errors.New("this pull request comes from a fork, which sweepbot cannot push to")
	case asker.Head != "" && asker.Head != pull.Head, asker.Head == "" && pull.PushedAt.After(asker.At):
		return fmt.Errorf("the head moved to %.7s after this was asked; ask again if that is what you mean", pull.Head)
	}
	return nil
}
