package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
)

// label is what the history says of one commit.
type label struct {
	Commit  string   `json:"commit"`
	Parent  string   `json:"parent"`
	PR      int      `json:"pr"`
	Added   []string `json:"config_added"`
	Removed []string `json:"config_removed"`
	Changed []string `json:"config_changed"`
	Scripts []string `json:"script_keys"`
	Notes   []string `json:"notes"`
}

func (l label) keys() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Added, l.Removed, l.Changed, l.Scripts))))
}

func (l label) has(note string) bool { return slices.Contains(l.Notes, note) }

// readLabels reads a file of JSON lines. If commits are named, it keeps only those.
func readLabels(path string, named []string) ([]label, error) {
	file, err := os.Open(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var all, kept []label
	for lines := json.NewDecoder(file); lines.More(); {
		var l label
		if err := lines.Decode(&l); err != nil {
			return nil, fmt.Errorf("%s: entry %d: %w", path, len(all)+1, err)
		}
		all = append(all, l)
	}
	if len(named) == 0 {
		return all, nil
	}
	for _, name := range named {
		i := slices.IndexFunc(all, func(l label) bool { return strings.HasPrefix(l.Commit, name) })
		if i < 0 {
			return nil, fmt.Errorf("%s has no commit %s", path, name)
		}
		kept = append(kept, all[i])
	}
	return kept, nil
}
