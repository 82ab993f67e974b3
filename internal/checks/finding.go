package checks

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// digest is long enough that nobody can craft a change to fit a waiver.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// edits identifies what a pull request does to a key. It goes by the difference
// and not by the outcome, which a rebase changes; and not by the reasons alone,
// which abridge.
type edits struct {
	Input
	byPath map[string]string
}

func newEdits(in Input) edits { return edits{in, map[string]string{}} }

func (e edits) identify(g gap) (string, error) {
	parts := difference(facts(e.Impact.Base.Config(g.Name)), facts(e.Impact.Head.Config(g.Name)))
	for _, reason := range slices.Concat(g.Reasons, g.Omitted) {
		parts = append(parts, placeless(reason.Detail))
		if !slices.Contains(e.Impact.Head.Files, reason.Path) && !slices.Contains(e.Impact.Base.Files, reason.Path) {
			id, err := e.ofFile(reason.Path)
			if err != nil {
				return "", err
			}
			parts = append(parts, id)
		}
	}
	slices.Sort(parts)
	return digest(slices.Concat([]string{"uncovered", g.Name}, g.scenarios, parts)...), nil
}

func (e edits) ofFile(path string) (string, error) {
	if id, ok := e.byPath[path]; ok {
		return id, nil
	}
	before, err := readIfSmall(e.Impact.BaseTree, path)
	if err != nil {
		return "", err
	}
	after, err := readIfSmall(e.Impact.HeadTree, path)
	parts := difference(statements(before), statements(after))
	if entry, _ := e.Impact.HeadTree.Entry(path); entry.Size > repo.MaxFileSize {
		parts = append(parts, entry.ID)
	}
	e.byPath[path] = digest(parts...)
	return e.byPath[path], err
}

// facts lists all that a config says, one setting or point at a time.
func facts(config *matrix.Config) []string {
	if config == nil {
		return nil
	}
	all := append(spell(config.Settings()), config.Unreadable)
	for _, part := range config.Opaque {
		all = append(all, spell(part.Settings)...)
	}
	for _, row := range config.Rows {
		settings := digest(spell(row.Settings())...)
		for _, conc := range row.Concs() {
			all = append(all, fmt.Sprint(row.Workload, " ", conc, " ", settings))
		}
	}
	return all
}

func spell(settings []matrix.Setting) []string {
	lines := make([]string, len(settings))
	for i, setting := range settings {
		lines[i] = setting.Name + ": " + setting.Value
	}
	slices.Sort(lines)
	return lines
}

// statements lists the lines of a script or recipe that are neither blank nor comments.
func statements(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = squeeze(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// difference lists, in sorted order, what one side has more often than the other.
func difference(before, after []string) []string {
	counts := map[string]int{}
	for _, text := range before {
		counts[text]--
	}
	for _, text := range after {
		counts[text]++
	}
	var differing []string
	for text, count := range counts {
		if count != 0 {
			differing = append(differing, fmt.Sprintf("%+d %s", count, text))
		}
	}
	slices.Sort(differing)
	return differing
}
