package repo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// workingTree reads the files as they are on disk, untracked ones included,
// under the SHA of HEAD. A bare repository gives HEAD itself.
func (c *Clone) workingTree(ctx context.Context) (*Snapshot, error) {
	head, err := c.Snapshot(ctx, "HEAD")
	if err != nil || c.bare {
		return head, err
	}
	if c.workTree == "" {
		return nil, fmt.Errorf("%s is a git directory whose working tree cannot be found; name that with --repo, or a commit with --head", c.dir)
	}
	status, err := c.git(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules")
	if err != nil {
		return nil, err
	}
	entries, edited := head.entries, map[string][]byte{}
	for line := range strings.SplitSeq(status, "\x00") {
		if len(line) <= len("XY ") {
			continue
		}
		name := line[len("XY "):]
		entry, content, err := readEntry(filepath.Join(c.dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
			delete(entries, name)
		case err != nil:
			return nil, err
		default:
			entries[name] = entry
			edited[entry.ID] = content
		}
	}
	return NewSnapshot(head.commit, entries, func(id string) ([]byte, error) {
		if content, ok := edited[id]; ok {
			return content, nil
		}
		return c.blob(id)
	}, c.cache), nil
}

func readEntry(file string) (Entry, []byte, error) {
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return Entry{}, nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return entryFor(Symlink, []byte(target)), []byte(target), err
	case !info.Mode().IsRegular():
		return Entry{}, nil, fs.ErrNotExist
	case info.Size() > MaxFileSize:
		// It will never be read, so any new id will do.
		return Entry{ID: fmt.Sprint("unread-", info.Size()), Size: info.Size()}, nil, nil
	}
	content, err := os.ReadFile(file)
	return entryFor(File, content), content, err
}
