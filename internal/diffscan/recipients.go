package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// sharedChange is a change outside of a key's own files. It is direct if only one model receives it, and else advisory.
type sharedChange struct {
	Reason
	lines linePair
	// variable is set for a change to the environment. It has no keys yet.
	variable *VariableChange
	// exporter is the script that sets that variable, if one does.
	exporter *shell.File
	// isUnlikely means that this job only possibly uses the file, while another job is more certain to.
	isUnlikely bool
	// alwaysShared keeps the change advisory whoever receives it: it describes the machines, or only passes on another change.
	alwaysShared bool
}

func asShared(reasons []Reason) []sharedChange {
	var changes []sharedChange
	for _, reason := range reasons {
		changes = append(changes, sharedChange{Reason: reason})
	}
	return changes
}

// changeID identifies a change across all the keys that receive it.
type changeID struct {
	path, subject string
	lines         linePair
}

func (c sharedChange) id() changeID {
	if c.variable != nil {
		return changeID{path: c.Path, subject: c.variable.Name} // Its value may differ from key to key.
	}
	return changeID{path: c.Path, subject: c.Detail}
}

// ids also identifies the change by its lines, since jobs that take different branches describe one edit differently.
func (c sharedChange) ids() []changeID {
	all := []changeID{c.id()}
	for _, at := range []linePair{{old: c.lines.old}, {new: c.lines.new}} {
		if at != (linePair{}) {
			all = append(all, changeID{path: c.Path, lines: at})
		}
	}
	return all
}

// recipients tells which models receive each change.
type recipients struct {
	models        map[changeID][]string
	severalModels bool
}

func newRecipients(catalog *matrix.Catalog) recipients {
	return recipients{map[changeID][]string{}, hasSeveralModels(catalog)}
}

func (a recipients) add(config *matrix.Config, changes []sharedChange) {
	model := config.ModelPrefix
	if !a.severalModels {
		model = config.Key // Otherwise nothing would ever be shared.
	}
	for _, change := range changes {
		for _, t := range change.ids() {
			if !change.isUnlikely && len(a.models[t]) < 2 && !slices.Contains(a.models[t], model) {
				a.models[t] = append(a.models[t], model)
			}
		}
	}
}

// split separates the changes that only one model's keys receive from the rest.
func (a recipients) split(changes []sharedChange) (own, shared []sharedChange) {
	for _, change := range changes {
		spansModels := slices.ContainsFunc(change.ids(), func(t changeID) bool { return len(a.models[t]) > 1 })
		if !change.isUnlikely && !change.alwaysShared && !spansModels {
			own = append(own, change)
		} else {
			shared = append(shared, change)
		}
	}
	return own, shared
}

// reasonsOf lists exported variables only if there is no other reason, since the script's edits already say the same.
func reasonsOf(own []Reason, changes []sharedChange) []Reason {
	reasons := slices.Clone(own)
	var variables []Reason
	for _, change := range changes {
		if change.exporter != nil {
			variables = append(variables, change.Reason)
		} else {
			reasons = append(reasons, change.Reason)
		}
	}
	if reasons == nil {
		return variables
	}
	return reasons
}
