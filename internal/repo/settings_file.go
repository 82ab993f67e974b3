package repo

import (
	"bytes"
	"errors"
	"io/fs"
	"regexp"
	"slices"

	"sweepbot/internal/yamldoc"
)

const (
	// SettingsPath is where a repository keeps its settings, unless it prefers the longer extension.
	SettingsPath     = ".github/sweepbot.yml"
	longSettingsPath = ".github/sweepbot.yaml"

	// settingsFolderFiles matches the files in the settings' folder.
	settingsFolderFiles Pattern = ".github/*.*"
)

var settingsLike = regexp.MustCompile(`(?i)^\.github/\.?sweep[-_]?bot(\.ya?ml)+(\.txt)?$`)

// IsSettingsFile reports whether a path is that of the settings, or plainly meant to be.
func IsSettingsFile(name string) bool { return settingsLike.MatchString(name) }

// SettingsFiles lists the files of a tree that satisfy IsSettingsFile.
func SettingsFiles(tree Tree) []string {
	return slices.DeleteFunc(tree.Find([]Pattern{settingsFolderFiles}), func(name string) bool { return !IsSettingsFile(name) })
}

// SettingsFile is the path that a tree's settings have, or should be given.
func SettingsFile(tree Tree) string {
	files := SettingsFiles(tree)
	if slices.Contains(files, longSettingsPath) && !slices.Contains(files, SettingsPath) {
		return longSettingsPath
	}
	return SettingsPath
}

// readSettingsFile parses the settings, which may be absent. It refuses a tree
// in which a file that is meant as the settings would have no effect.
func readSettingsFile(tree Tree) (*yamldoc.Node, error) {
	files, name := SettingsFiles(tree), SettingsFile(tree)
	node, err := tree.YAML(name)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case absent && slices.Contains(files, name):
		return nil, yamldoc.Errorf(name, 0, "this link leads to no file in the repository; put the settings here, or remove it")
	case absent && len(files) > 0:
		return nil, yamldoc.Errorf(files[0], 0, "settings are not read under this name; rename the file to %s", SettingsPath)
	case absent:
		return nil, nil
	case err != nil:
		return nil, err
	}
	for _, other := range files {
		if err := requireSameContent(tree, name, other); err != nil {
			return nil, err
		}
	}
	return node, nil
}

// requireSameContent accepts a second settings file if it is only a copy or a symlink.
func requireSameContent(tree Tree, name, other string) error {
	content, err := tree.Read(name)
	if err != nil {
		return err
	}
	otherContent, err := tree.Read(other)
	if IsSourceError(err) {
		return err
	}
	if err != nil || !bytes.Equal(content, otherContent) {
		return yamldoc.Errorf(other, 0, "%s exists too, with other content; keep the settings in one file, and remove the other", name)
	}
	return nil
}
