package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"sweepbot/internal/fake"
)

const colleague = "colleague"

// actions are the words that stand for something other than a comment. An action's error
// says why it cannot be done now, and does not end the sandbox.
var actions = map[string]func(*conversation) error{
	"label": (*conversation).label,
	"use":   (*conversation).use,
	"push":  (*conversation).push,
	"base":  (*conversation).moveBase,
	"slip":  (*conversation).slip,
	"merge": (*conversation).merge,
}

func (c *conversation) act(ctx context.Context, action func(*conversation) error) error {
	if !c.pullRequest().Merged.IsZero() {
		c.heading("Pull request #%d is merged. Start the sandbox again for a new one.", c.pull)
		return nil
	}
	if err := action(c); err != nil {
		c.note("Nothing happens: %v.", err)
	}
	return c.settle(ctx)
}

func (c *conversation) pullRequest() fake.PullRequest { return c.hub.State().PullRequest(c.pull) }

// label starts the repository's own sweep of the new changelog entries, which the bot adopts.
func (c *conversation) label() error {
	if c.rules() == fake.NoRules {
		c.heading("%s adds the label that starts %s", fake.Maintainer, fake.SweepWorkflowPath)
		_, err := c.hub.StartOwnSweep(fake.OwnSweep{Pull: c.pull, Labelled: true, Canary: true})
		return err
	}
	label := c.sweepLabel()
	if label == "" {
		label = c.rules().SweepLabels()[0]
		c.heading("%s adds the label %s", fake.Maintainer, label)
	} else {
		c.heading("%s removes the label %s, and adds it again", fake.Maintainer, label)
		if err := c.hub.RemoveLabel(c.pull, fake.Maintainer, label); err != nil {
			return err
		}
	}
	earlier := len(c.hub.State().Runs)
	if err := c.hub.AddLabel(c.pull, fake.Maintainer, label); err != nil {
		return err
	}
	c.explainOwnRun(earlier)
	return nil
}

func (c *conversation) rules() fake.Rules { return c.scene.repository.Publishing }

// sweepLabel is the one that the pull request has, or "".
func (c *conversation) sweepLabel() string {
	for _, label := range c.pullRequest().Labels {
		if slices.Contains(c.rules().SweepLabels(), label) {
			return label
		}
	}
	return ""
}

// explainOwnRun says why no benchmark has started, unless one is in the runs after the earlier ones.
func (c *conversation) explainOwnRun(earlier int) {
	runs := c.hub.State().Runs[earlier:]
	i := slices.IndexFunc(runs, func(run fake.Run) bool { return run.Pull == c.pull })
	switch {
	case i < 0 && c.pullRequest().MergeSHA == "":
		c.note("No run starts, as the pull request conflicts with its base.")
	case i < 0:
		c.note("No run starts, as the pull request does not change the changelog.")
	case runs[i].Plan.Failure != "":
		c.note("The repository's run %d fails: %s.", runs[i].ID, runs[i].Plan.Failure)
	case len(runs[i].Plan.Entries) == 0:
		c.note("The repository's run %d skips the benchmarks.", runs[i].ID)
	}
}

// use authorises the newest own run that has results, whose id piped input cannot know.
func (c *conversation) use() error {
	command := "/use"
	if c.rules() == fake.AugustRules {
		command = "/reuse-sweep-run"
	}
	for _, run := range slices.Backward(c.hub.State().Runs) {
		if run.Pull == c.pull && slices.ContainsFunc(run.Jobs, hasResult) {
			return c.comment(fmt.Sprint(command, " ", run.ID))
		}
	}
	c.heading("%s looks for a run to name with %s", fake.Maintainer, command)
	return errors.New("the repository has no run of its own with results for this pull request; type label first")
}

func hasResult(job fake.Job) bool { return job.Matrix != "" && job.Conclusion == fake.Success }

// push changes a key again, so that its earlier results no longer hold.
func (c *conversation) push() error {
	t := c.scene.targets
	c.heading("The author pushes a new image for %s", cmp.Or(t.changedKey, "a key"))
	if t.changedKey == "" {
		return errors.New("the pull request changes no key")
	}
	text, err := c.hub.ReadFile(c.pullRequest().HeadSHA, t.master)
	if err != nil {
		return err
	}
	text, err = withImageSuffix(t.master, text, t.changedKey, "-patched")
	if err != nil {
		return err
	}
	earlier := len(c.hub.State().Runs)
	head, err := c.hub.Push(c.pull, fake.Change{Message: "Patch the image of " + t.changedKey, Files: map[string]string{t.master: text}})
	if err != nil {
		return err
	}
	c.note("The head is now %.7s.", head)
	if c.sweepLabel() != "" {
		c.explainOwnRun(earlier)
	}
	return nil
}

// moveBase merges another pull request, which appends to the changelog too.
func (c *conversation) moveBase() error {
	t := c.scene.targets
	number := c.nextPull()
	c.heading("Pull request #%d merges into %s, with a changelog entry for %s", number, fake.DefaultBranch, cmp.Or(t.otherKey, "another key"))
	if t.otherKey == "" {
		return errors.New("there is no key that this pull request leaves alone")
	}
	text, err := c.hub.ReadFile(fake.DefaultBranch, t.changelog)
	if err != nil {
		return err
	}
	link := fmt.Sprintf("%s/%s/pull/%d", fake.WebURL, cmp.Or(c.scene.repository.Repository, fake.Repository), number)
	if err := c.mergeOther("Measure "+t.otherKey+" again", map[string]string{t.changelog: t.withOtherEntry(text, link)}); err != nil {
		return err
	}
	if c.pullRequest().MergeSHA == "" {
		c.note("Pull request #%d now conflicts with its base.", c.pull)
	}
	return nil
}

func (c *conversation) nextPull() int { return c.pull + len(c.hub.State().PullRequests) }

// mergeOther opens a colleague's pull request, and merges it.
func (c *conversation) mergeOther(title string, files map[string]string) error {
	number := c.nextPull()
	if _, err := c.hub.OpenPullRequest(fake.NewPullRequest{Number: number, Author: colleague, Title: title, Head: fake.Change{Files: files}}); err != nil {
		return err
	}
	_, err := c.hub.Squash(number)
	return err
}

func (c *conversation) merge() error {
	c.heading("%s merges pull request #%d", fake.Maintainer, c.pull)
	if c.pullRequest().MergeSHA == "" {
		return errors.New("GitHub refuses, as the pull request conflicts with its base")
	}
	commit, err := c.hub.Squash(c.pull)
	if err != nil {
		return err
	}
	c.note("Merged as %.7s. %s", commit, c.describePublication())
	return nil
}

func (c *conversation) describePublication() string {
	published := c.hub.Publication(c.pull)
	switch {
	case c.rules() == fake.NoRules:
		return "The repository has no gate that publishes a pull request's run."
	case published.Failure != "":
		return "The simulated repository publishes nothing, as its ingest fails: " + published.Failure + "."
	case published.SweepsAgain:
		return "No run is authorised, so the repository would run the whole sweep again on " + fake.DefaultBranch + "."
	case published.Run == 0:
		return "The changelog orders nothing new, so there is nothing to publish."
	}
	measured := c.hub.State().Run(published.Run).HeadSHA
	if head := c.pullRequest().HeadSHA; measured != head {
		return fmt.Sprintf("The simulated repository publishes run %d, which measured %.7s and not the head, %.7s.", published.Run, measured, head)
	}
	return fmt.Sprintf("The simulated repository publishes run %d, which measured the head.", published.Run)
}
