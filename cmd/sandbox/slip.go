package main

import (
	"errors"
	"fmt"
	"strings"

	"sweepbot/internal/commands"
	"sweepbot/internal/fake"
)

const (
	// slipPulls is how many pull requests merge, of which every other one patches the key's image.
	slipPulls = 12
	// slowPatch is the one that slows the key down.
	slowPatch = "-r6"
	// measuredCommits have results before those, and as many after them.
	measuredCommits = 3
)

func hasSlipped(job fake.Job) bool { return strings.Contains(job.Entry.Image, slowPatch) }

// slip lets the default branch get slower between two of its own runs, so that there is something to bisect.
func (c *conversation) slip() error {
	t := c.scene.targets
	c.heading("%d pull requests merge into %s, and one of them slows %s down", slipPulls, fake.DefaultBranch, t.otherKey)
	text, err := c.hub.ReadFile(fake.DefaultBranch, t.otherMaster)
	switch {
	case t.otherKey == "":
		return errors.New("there is no key that this pull request leaves alone")
	case err != nil:
		return err
	case strings.Contains(text, slowPatch+"-r"):
		return errors.New("that has happened already")
	}
	if err := c.measureBase(t.otherKey); err != nil {
		return err
	}
	for n := range slipPulls {
		title, files := "Update the notes", map[string]string{"NOTES.md": fmt.Sprintf("Note %d\n", n)}
		if n%2 == 0 {
			text, err = withImageSuffix(t.otherMaster, text, t.otherKey, fmt.Sprint("-r", n))
			title, files = fmt.Sprintf("Patch the image of %s to r%d", t.otherKey, n), map[string]string{t.otherMaster: text}
		}
		if err := errors.Join(err, c.mergeOther(title, files)); err != nil {
			return err
		}
	}
	if err := c.measureBase(t.otherKey); err != nil {
		return err
	}
	c.note("Only the commits before and after them were measured. Try %s bisect %s", commands.Trigger, t.otherKey)
	return nil
}

// measureBase has the default branch run a key on a few commits that change nothing.
func (c *conversation) measureBase(key string) error {
	for range measuredCommits {
		if _, err := c.measureNewCommit([]string{key}); err != nil {
			return err
		}
	}
	return nil
}
