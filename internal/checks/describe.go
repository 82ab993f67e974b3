package checks

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// A suggested description lists the main changes, not all of them.
const (
	maxDescriptionLines = 6
	maxListed           = 6
)

// description is what a draft says.
type description struct {
	// summary is a first line that covers the changes which are not listed, or "".
	summary string
	changes []string
}

func (d description) lines() []string {
	if d.summary == "" {
		return d.changes
	}
	return append([]string{d.summary}, d.changes...)
}

// describe writes the description for keys that changed in the same way.
func (r *review) describe(group []gap) description {
	var d description
	var reasons []diffscan.Reason
	for _, g := range group {
		switch g.Change {
		case diffscan.Added:
			d.changes = append(d.changes, r.describeAdded(g))
		case diffscan.Removed:
			d.changes = append(d.changes, removalLine(g.Name))
		default:
			reasons = append(reasons, g.Reasons...)
			reasons = append(reasons, g.Omitted...)
		}
	}
	if d.changes != nil {
		return d
	}
	return r.describeReasons(reasons)
}

func (r *review) describeAdded(g gap) string {
	c := r.Impact.Head.Config(g.Name)
	line := fmt.Sprintf("Add %s: %s on %s with %s", g.Name, c.Model, c.Runner, c.Image)
	if g.Opaque == nil {
		line += ", " + words.Count(len(g.New), "point")
	}
	return line
}

func removalLine(key string) string { return "Remove " + key }

// describeReasons lists the main changes. If that leaves some out, the pull request's title comes first.
func (r *review) describeReasons(reasons []diffscan.Reason) description {
	var deltas []diffscan.Delta
	var unread []string
	for _, reason := range reasons {
		if reason.Delta.Kind == diffscan.Unreadable {
			unread = append(unread, path.Base(reason.Path))
		} else {
			deltas = append(deltas, reason.Delta)
		}
	}
	d := description{changes: sentences(deltas)}
	if unread != nil || len(d.changes) > maxDescriptionLines {
		d.summary = cleanTitle(r.Title)
	}
	if d.summary == "" && unread != nil {
		d.summary = "Update " + words.List(slices.Compact(slices.Sorted(slices.Values(unread))), 2)
	}
	if d.summary == "" && d.changes == nil {
		d.summary = cmp.Or(cleanTitle(r.Title), "Update the config")
	}
	d.changes = d.changes[:min(len(d.changes), maxDescriptionLines)]
	return d
}

var (
	// titlePrefix is tags such as [WIP], and a prefix such as fix(amd):.
	titlePrefix = regexp.MustCompile(`^(?:\[[^\]]*\]\s*|(?i:build|chore|ci|feat|fix|perf|refactor)(?:\([^)]*\))?!?:\s+)+`)
	titleSuffix = regexp.MustCompile(`(?:\s+\[[^\]]*\]|\s*\(#\d+\))+$`)
	lowerWord   = regexp.MustCompile(`^[a-z]+ `)
)

// cleanTitle strips tags, prefixes and pull request numbers from a title.
func cleanTitle(title string) string {
	title = titleSuffix.ReplaceAllString(titlePrefix.ReplaceAllString(collapseSpace(title), ""), "")
	if lowerWord.MatchString(title) {
		title = strings.ToUpper(title[:1]) + title[1:]
	}
	return words.Clip(strings.ToValidUTF8(title, ""), maxQuoted)
}

// phrase is a sentence in parts, so that those with parts in common can be joined.
type phrase struct {
	verb, object, scope string
	// isShort means that the object can share a line with others.
	isShort bool
}

// sentences writes deltas as imperative sentences, the image first. A change to several
// rows is listed once, and short additions and removals share a line.
func sentences(deltas []diffscan.Delta) []string {
	var images, others []phrase
	for _, delta := range deltas {
		if delta.Name == "image" {
			images = append(images, phraseOf(delta))
		} else {
			others = append(others, phraseOf(delta))
		}
	}
	var lines []string
	for _, group := range matrix.GroupBy(mergeScopes(append(images, others...)), phrase.lineKey) {
		objects := make([]string, len(group))
		for i, p := range group {
			objects[i] = p.object
		}
		line := group[0].verb + " " + words.List(objects, maxListed)
		if group[0].scope != "" {
			line += " (" + group[0].scope + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

// lineKey is a grouping key that is equal for the phrases that share a line.
func (p phrase) lineKey() phrase {
	if p.isShort {
		p.object = ""
	}
	return p
}

// mergeScopes merges the phrases that differ only in their scope.
func mergeScopes(phrases []phrase) []phrase {
	var joined []phrase
	for _, alike := range matrix.GroupBy(phrases, func(p phrase) [2]string { return [2]string{p.verb, p.object} }) {
		var scopes []string
		for _, same := range matrix.GroupBy(alike, func(p phrase) string { return p.scope }) {
			scopes = append(scopes, same[0].scope)
		}
		p := alike[0]
		p.scope = words.List(scopes, 2)
		if slices.Contains(scopes, "") {
			p.scope = ""
		}
		joined = append(joined, p)
	}
	return joined
}

func phraseOf(d diffscan.Delta) phrase {
	switch {
	case d.Kind == diffscan.Adds:
		return simplePhrase("Add", withValue(d, d.To), d.Scope)
	case d.Kind == diffscan.Removes:
		return simplePhrase("Remove", withValue(d, d.From), d.Scope)
	case d.Kind == diffscan.EditsList:
		return listPhrase(d)
	case d.From != "" && d.To != "":
		return phrase{verb: "Update", object: d.Name + " from " + d.From + " to " + d.To, scope: d.Scope}
	case d.To != "":
		return phrase{verb: "Set", object: d.Name + " to " + d.To, scope: d.Scope}
	}
	return simplePhrase("Change", d.Name, d.Scope)
}

func simplePhrase(verb, object, scope string) phrase {
	return phrase{verb: verb, object: object, scope: scope, isShort: !strings.Contains(object, ",")}
}

func withValue(d diffscan.Delta, value string) string {
	if value == "" {
		return d.Name
	}
	return d.Name + d.Between + value
}

func listPhrase(d diffscan.Delta) phrase {
	gained, lost := words.List(d.Gained, maxListed), words.List(d.Lost, maxListed)
	switch {
	case lost == "":
		return phrase{verb: "Add", object: d.Name + " " + gained, scope: d.Scope}
	case gained == "":
		return phrase{verb: "Remove", object: d.Name + " " + lost, scope: d.Scope}
	}
	return phrase{verb: "Replace", object: d.Name + " " + lost + " with " + gained, scope: d.Scope}
}
