package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/repo"
	"sweepbot/internal/words"
)

// CheckCorrection returns the mistake with a corrected line that plans on the target, or with none.
func (t *Target) CheckCorrection(mistake *commands.Mistake) *commands.Mistake {
	return mistake.Checked(func(command *commands.Command) error {
		if command.Verb != commands.Run && command.Verb != commands.Plan || command.Confirm || command.Bisect {
			return nil
		}
		_, err := t.Planner.Plan(t, command)
		return err
	})
}

// reword tells of a name that is only in the wrong place, a removed key, or a misspelt command word.
func (s selector) reword(err error) error {
	unknown, ok := errors.AsType[*words.UnknownError](err)
	switch {
	case !ok:
		return err
	case s.generator.Config(unknown.Name) != nil:
		return commands.KeyAfterFlag(s.command.Line, unknown.Name)
	case !slices.Contains(s.command.Select.Keys, unknown.Name):
		return err
	case s.Impact.Base.Config(unknown.Name) != nil:
		return fmt.Errorf("%s is removed by this pull request, so it cannot run; leave it out", unknown.Name)
	}
	if err := RefuseRemovedKey(s.Base, s.Impact.Base.Project.Changelog, unknown.Name); err != nil {
		return err
	}
	if s.command.Select.Sub == "" && startsWith(s.command, unknown.Name) {
		unknown.Valid = append(unknown.Valid, s.commandWords()...)
	}
	return err
}

// RefuseRemovedKey is for a name that no config has. If the tree's changelog
// shows that it was a key once, the error says so.
func RefuseRemovedKey(tree *repo.Snapshot, changelog, name string) error {
	named, err := repo.ChangelogNames(tree, changelog, name)
	if !named {
		return err
	}
	return fmt.Errorf("%s was removed or renamed: entries in %s name it, but no config has it now", name, changelog)
}

// commandWords lists the words that work here in place of the command's first key.
func (s selector) commandWords() []string {
	var all []string
	for _, form := range commands.Forms[1:] {
		if s.OffersForm(form) && (s.command.Verb != commands.Plan || form.Verb == commands.Run) {
			all = append(all, form.Word)
		}
	}
	return all
}

// startsWith reports whether a word stands where a command word could.
func startsWith(command *commands.Command, word string) bool {
	fields, at := strings.Fields(command.Line), 1
	if command.Verb == commands.Plan {
		at++
	}
	return slices.Index(fields, word) == at
}
