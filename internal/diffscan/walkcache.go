package diffscan

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
	"sweepbot/internal/repo"
)

// A walk depends on how it starts, on which paths the tree has, and on the files
// that it reaches. While those stay the same, so does its reach, in any commit.

// cachedWalkSize estimates the memory of a reach without steps.
const cachedWalkSize = 6 << 10

// cachedWalk is a reach, and the id that each of its files had.
type cachedWalk struct {
	reach *shell.Reach
	ids   []string
}

// walkEntry walks a job of a row. The caller must not change the reach.
func (s *jobWalker) walkEntry(entry string, how shell.Start, row *matrix.Row) (*shell.Reach, error) {
	if !how.OnlyFiles || how.OnlyLaunchers || how.SearchText != "" {
		return s.reader.Walk(entry, how)
	}
	id := []string{s.layout(), entry, fmt.Sprint(how.Computed, how.Workflow, how.WorkflowFiles, wordsOfRow(row))}
	for _, name := range slices.Sorted(maps.Keys(how.Variables)) {
		id = append(id, name, how.Variables[name])
	}
	last, _ := repo.Derived(s.tree, digest(id...), func() (*atomic.Pointer[cachedWalk], int64, error) {
		return new(atomic.Pointer[cachedWalk]), cachedWalkSize, nil
	}) // Making it cannot fail.
	if cached := last.Load(); cached != nil && slices.Equal(cached.ids, s.idsOf(cached.reach)) {
		return cached.reach, nil
	}
	reach, err := s.reader.Walk(entry, how)
	if err == nil && !reach.Truncated {
		for _, file := range reach.Files {
			file.Script = nil // Otherwise this cache would keep the script alive after its own cache evicts it.
		}
		last.Store(&cachedWalk{reach, s.idsOf(reach)})
	}
	return reach, err
}

func (s *jobWalker) idsOf(reach *shell.Reach) []string {
	ids := make([]string, len(reach.Files))
	for i, file := range reach.Files {
		entry, _ := s.tree.Entry(file.Path)
		ids[i] = entry.ID
	}
	return ids
}

// layoutDigest covers all that the walks of a snapshot depend on, except the content of files.
func (s *jobWalker) layoutDigest() string {
	project := s.generator.Project
	parts := slices.Concat(
		[]string{project.Folder, project.Changelog, s.generator.Runners.Path, s.generator.SetupFolder()}, s.generator.Files,
		slices.Sorted(maps.Keys(s.declared)), slices.Sorted(maps.Keys(s.vocabulary)),
	)
	for _, name := range s.tree.Paths() {
		parts = append(parts, name)
		if entry, _ := s.tree.Entry(name); entry.Kind != repo.File {
			parts = append(parts, strconv.Itoa(int(entry.Kind)), entry.ID)
		}
	}
	for _, name := range s.changed {
		if !s.tree.Has(name) {
			parts = append(parts, "lacks", name)
		}
	}
	return digest(parts...)
}
