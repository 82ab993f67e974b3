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

// digest hashes its parts. It is long enough that nobody can craft a change that matches a waiver.
// Waivers store these digests, so a change to what goes into one voids them.
func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// editHasher computes an id for what a pull request does to a key. It hashes the diff rather than
// the resulting config, which a rebase changes. The reasons alone would not do, as they are abridged.
type editHasher struct {
	Input
	byPath map[string]string
}

func newEditHasher(in Input) editHasher { return editHasher{in, map[string]string{}} }

func (e editHasher) hashGap(g gap) (string, error) {
	parts := diffCounts(configLines(e.Impact.Base.Config(g.Name)), configLines(e.Impact.Head.Config(g.Name)))
	for _, reason := range slices.Concat(g.Reasons, g.Omitted) {
		parts = append(parts, withoutLocations(reason.Detail))
		if !slices.Contains(e.Impact.Head.Files, reason.Path) && !slices.Contains(e.Impact.Base.Files, reason.Path) {
			id, err := e.hashFile(reason.Path)
			if err != nil {
				return "", err
			}
			parts = append(parts, id)
		}
	}
	slices.Sort(parts)
	return digest(slices.Concat([]string{"uncovered", g.Name}, g.scenarios, parts)...), nil
}

func (e editHasher) hashFile(path string) (string, error) {
	if id, ok := e.byPath[path]; ok {
		return id, nil
	}
	before, err := readIfSmall(e.Impact.BaseTree, path)
	if err != nil {
		return "", err
	}
	after, err := readIfSmall(e.Impact.HeadTree, path)
	parts := diffCounts(codeLines(before), codeLines(after))
	if entry, _ := e.Impact.HeadTree.Entry(path); entry.Size > repo.MaxFileSize {
		parts = append(parts, entry.ID)
	}
	e.byPath[path] = digest(parts...)
	return e.byPath[path], err
}

// configLines lists a config's content as one string for each setting and point.
func configLines(config *matrix.Config) []string {
	if config == nil {
		return nil
	}
	all := append(formatSettings(config.Settings()), config.Unreadable)
	for _, part := range config.Opaque {
		all = append(all, formatSettings(part.Settings)...)
	}
	for _, row := range config.Rows {
		settings := digest(formatSettings(row.Settings())...)
		for _, conc := range row.Concs() {
			all = append(all, fmt.Sprint(row.Workload, " ", conc, " ", settings))
		}
	}
	return all
}

func formatSettings(settings []matrix.Setting) []string {
	lines := make([]string, len(settings))
	for i, setting := range settings {
		lines[i] = setting.Name + ": " + setting.Value
	}
	slices.Sort(lines)
	return lines
}

// codeLines lists the lines of a script or recipe that are neither blank nor comments.
func codeLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		line = collapseSpace(line)
		if line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

// diffCounts lists the strings whose count differs between the two sides, in sorted order.
func diffCounts(before, after []string) []string {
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
