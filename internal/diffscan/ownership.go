package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/shell"
)

// ownership tells a key's own files from those that unrelated keys share.
type ownership map[string]*usage

// usage is how all keys together reach one file.
type usage struct {
	// model is the model-prefix of a key that reaches it, and spansModels
	// whether there are keys of others.
	model       string
	spansModels bool
	// computed is whether some job's variables name it.
	computed, isLauncher bool
}

func (o ownership) add(runs ...run) {
	for _, r := range runs {
		for file := range r.files {
			u, model := o[file.Path], r.batch.config().ModelPrefix
			if u == nil {
				u = &usage{model: model}
				o[file.Path] = u
			}
			u.spansModels = u.spansModels || u.model != model
			u.computed = u.computed || file.Computed
			u.isLauncher = u.isLauncher || file.From == nil
		}
	}
}

// owns reports whether a file belongs to the key that reaches it. It does if the
// job's variables name it, as with its script and its recipe. It also does if
// only keys of one model reach it and it is no library: either the launcher
// runs it, or a file of the key's own names it.
func (o ownership) owns(file *shell.File) bool { return o.ownsWithin(file, maxChain) }

// maxChain ends the search through files that name each other.
const maxChain = 4

func (o ownership) ownsWithin(file *shell.File, links int) bool {
	u := o[file.Path]
	switch {
	case file.From == nil || links == 0:
		return false
	case file.Computed:
		return true
	case u == nil || u.isLauncher || !u.computed && (u.spansModels || file.Sourced):
		return false
	}
	return slices.ContainsFunc(file.From, func(from *shell.File) bool {
		return from.From == nil && shell.IsScript(file.Path) || o.ownsWithin(from, links-1)
	})
}
