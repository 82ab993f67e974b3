package diffscan

import (
	"path"
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// ownership tells a key's own files from those that unrelated keys share.
type ownership map[string]*fileUsage

// fileUsage is how all keys together reach one file.
type fileUsage struct {
	// first is one config that reaches the file. The flags tell whether others differ from it in model or precision.
	first                        *matrix.Config
	spansModels, spansPrecisions bool
	// computed is whether some job's variables name it.
	computed, isLauncher bool
	// certainty is the highest with which any key reaches the file. The other fields describe only those keys.
	certainty certainty
	// repoHasSeveralModels is false if all keys have the same model.
	repoHasSeveralModels bool
}

// certainty is how sure it is that a job uses a file.
type certainty uint8

const (
	possibleUse certainty = iota
	// likelyUse is a possible file that is named after the job.
	likelyUse
	certainUse
)

func certaintyOf(file *shell.File) certainty {
	switch {
	case file.NamedAfterJob:
		return likelyUse
	case file.Loose:
		return possibleUse
	}
	return certainUse
}

// isUnlikely reports whether another job is more certain to use a file.
func (o ownership) isUnlikely(file *shell.File) bool {
	return o[file.Path] != nil && o[file.Path].certainty > certaintyOf(file)
}

func hasSeveralModels(catalog *matrix.Catalog) bool {
	return slices.ContainsFunc(catalog.Configs, func(c *matrix.Config) bool { return c.ModelPrefix != catalog.Configs[0].ModelPrefix })
}

func (o ownership) add(severalModels bool, runs ...batchReach) {
	for _, r := range runs {
		for file := range r.files {
			u, config := o[file.Path], r.batch.config()
			if u == nil || u.certainty < certaintyOf(file) {
				u = &fileUsage{first: config, certainty: certaintyOf(file), repoHasSeveralModels: severalModels}
				o[file.Path] = u
			}
			if u.certainty > certaintyOf(file) {
				continue
			}
			u.spansModels = u.spansModels || u.first.ModelPrefix != config.ModelPrefix
			u.spansPrecisions = u.spansPrecisions || u.first.Precision != config.Precision
			u.computed = u.computed || file.Computed
			u.isLauncher = u.isLauncher || file.From == nil
		}
	}
}

// maxChain bounds the search, since files may name each other in a cycle.
const maxChain = 4

// owns reports whether a file belongs to the key that reaches it.
func (o ownership) owns(file *shell.File) bool { return o.ownsWithin(file, maxChain) }

func (o ownership) ownsWithin(file *shell.File, links int) bool {
	u := o[file.Path]
	switch {
	case file.From == nil:
		return file.Computed && u != nil && !u.spansModels
	case links == 0 || u != nil && u.isLauncher:
		return false
	case file.Loose:
		return u != nil && !o.isUnlikely(file) && !u.spansModels && (u.repoHasSeveralModels || file.NamedAfterJob)
	case file.Assumed:
		return u != nil && u.computed // Using up the budget must not turn an own script into a shared one.
	case file.Computed:
		// A file that the launcher picks is the job's own script or recipe, even if other models use it too.
		return u == nil || !u.spansModels || shell.IsLauncher(file.From[0])
	case u == nil || !u.computed && u.spansModels:
		return false
	case file.Run && u.repoHasSeveralModels && path.Base(path.Dir(file.Path)) == u.first.ModelPrefix:
		return true // The job's model selects the folder, although the file's name is fixed.
	case !u.computed && file.Sourced:
		// It is a library, unless the scripts of just one of several models source it.
		isOwnScript := func(from *shell.File) bool { return from.Computed && o.ownsWithin(from, links-1) }
		return u.repoHasSeveralModels && slices.ContainsFunc(file.From, isOwnScript)
	}
	// A file with a fixed name belongs to a few related keys, if their own files name it.
	return slices.ContainsFunc(file.From, func(from *shell.File) bool {
		if u.spansPrecisions && !u.computed && from.Run {
			return false
		}
		return from.From == nil && file.Run || o.ownsWithin(from, links-1)
	})
}
