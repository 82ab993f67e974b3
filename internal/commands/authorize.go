package commands

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Access says who may give a command, and when.
type Access int

const (
	// Writers may give it on an open pull request whose head has not moved since. It is the default.
	Writers Access = iota
	// WritersEvenAfterPush is for a command that does not act on the head, so a push does not void its comment.
	WritersEvenAfterPush
	// WritersEvenWhenClosed is Writers on an open pull request, and WritersAnyTime on a closed one.
	WritersEvenWhenClosed
	// WritersAnyTime also works on a closed pull request.
	WritersAnyTime
	// WritersOrApproval lets anyone ask. In doubt, the sweep waits for a writer's approval.
	WritersOrApproval
	// Anyone is for commands that change nothing.
	Anyone
)

// Access is that of the command's verb.
func (c *Command) Access() Access {
	if i := slices.IndexFunc(Forms, func(f Form) bool { return f.Verb == c.Verb }); i >= 0 {
		return Forms[i].Access
	}
	return Writers
}

// Requester is who gave a command, and when.
type Requester struct {
	Login string
	// Writer is whether they may push to the repository now.
	Writer bool
	At     time.Time
	// Head is the commit that a label, button, review or push was about. A comment names none.
	Head string
	// KnownHead is the head that was on record when their comment arrived.
	KnownHead string
}

// Pull is the pull request that a command is about, as it is now.
type Pull struct {
	Open, Fork bool
	Head       string
	// PushedAt is the latest time at which the head can have moved.
	PushedAt time.Time
}

// mayMeanOtherHead reports whether the head may have moved since the request. GitHub
// tells time in seconds, so within one second the order of arrival has to decide.
func (r Requester) mayMeanOtherHead(pull Pull) bool {
	if r.Head != "" {
		return r.Head != pull.Head
	}
	return pull.PushedAt.After(r.At) || pull.PushedAt.Equal(r.At) && r.KnownHead != pull.Head
}

// Authorize returns why a command may not be carried out or, for a sweep, why it needs approval first.
func Authorize(command *Command, requester Requester, pull Pull) (approvalReasons []string, err error) {
	access := command.Access()
	moved := pull.Open && requester.mayMeanOtherHead(pull)
	switch {
	case access == Anyone:
		return nil, nil
	case !requester.Writer && access != WritersOrApproval:
		return nil, fmt.Errorf("only people with write permission on this repository can do that, and %s does not have it. "+
			"Ask a maintainer; anyone can use %s plan", requester.Login, Trigger)
	case access == WritersAnyTime, access == WritersEvenWhenClosed && !pull.Open:
		return nil, nil
	case !pull.Open && !command.Bisect:
		return nil, errors.New("this pull request is closed; reopen it first")
	case moved && (requester.Head != "" || access == Writers || access == WritersEvenWhenClosed):
		return nil, fmt.Errorf("the head moved to %.7s after this was asked; ask again if that is what you mean", pull.Head)
	case access != WritersOrApproval:
		return nil, nil
	}
	if !requester.Writer {
		approvalReasons = append(approvalReasons, fmt.Sprintf("It was asked for by %s, who does not have write permission on this repository.", requester.Login))
	}
	// Whose code a bisect runs is known only once its ends are.
	if pull.Fork && !command.Baseline && !command.Bisect {
		approvalReasons = append(approvalReasons, "This pull request comes from a fork, and a sweep runs its code beside the repository's secrets.")
	}
	if moved {
		approvalReasons = append(approvalReasons, "The head may have moved after this was asked.")
	}
	return approvalReasons, nil
}
