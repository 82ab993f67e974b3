package repo

import (
	"errors"

	"sweepbot/internal/yamldoc"
)

// ChangelogNames reports whether an entry of a tree's changelog names a key in
// full. A changelog that is absent or cannot be parsed names none.
func ChangelogNames(tree *Snapshot, changelog, key string) (bool, error) {
	log, err := tree.OptionalYAML(changelog)
	if _, invalid := errors.AsType[*yamldoc.Error](err); invalid {
		return false, nil
	}
	for _, entry := range log.Elements() {
		for _, name := range entry.Get("config-keys").Elements() {
			if name.Scalar() == key {
				return true, nil
			}
		}
	}
	return false, err
}
