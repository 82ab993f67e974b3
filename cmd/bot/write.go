package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// replaceFile gives a file new content, or leaves it as it was. It follows
// symlinks, so that they stay symlinks.
func replaceFile(name string, content []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	return replaceWithin(filepath.Dir(target), filepath.Base(target), content)
}

// replaceWithin is replaceFile for a file below a folder, which no symlink may
// lead out of. The file need not exist.
func replaceWithin(folder, name string, content []byte) error {
	// A root keeps a branch's symlink from leading the write out of the repository.
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	target, err := followLinks(folder, name)
	if err == nil {
		err = writeAtomically(root, target, content)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s, which is left as it was: %w", name, err)
	}
	return nil
}

// followLinks returns the path, from folder, of the file that name stands for.
func followLinks(folder, name string) (string, error) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return "", err
	}
	file := filepath.Join(folder, name)
	if _, err := os.Lstat(file); errors.Is(err, fs.ErrNotExist) {
		return name, nil
	}
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	return filepath.Rel(folder, target)
}

// writeAtomically writes a whole copy beside the file, then renames it over the file.
func writeAtomically(root *os.Root, name string, content []byte) error {
	old, err := statWritable(root, name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(name), ".sweepbot-"+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer root.Remove(temporary) //nolint:errcheck // After the rename there is nothing to remove.
	if old != nil {
		err = file.Chmod(old.Mode())
	}
	if err == nil {
		_, err = file.Write(content)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return root.Rename(temporary, name)
}

// statWritable refuses a read-only file, which a rename would replace all the same.
func statWritable(root *os.Root, name string) (fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Stat()
}
