package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// sharedChange is a change to something that is not a key's by its route. Who receives it decides its class.
type sharedChange struct {
	Reason
	lines linePair
	// variable is set for a change to the environment. It has no keys yet.
	variable *VariableChange
	// exporter is the script that sets that variable, if one does.
	exporter *shell.File
	// isUnlikely means that the job only may use the file, while another is seen to.
	isUnlikely bool
	// alwaysShared means that it is no model's own, whoever receives it: it describes the machines, or only passes on another change.
	alwaysShared bool
}

func asShared(reasons []Reason) []sharedChange {
	var changes []sharedChange
	for _, reason := range reasons {
		changes = append(changes, sharedChange{Reason: reason})
	}
	return changes
}

// changeID is equal for all the keys that receive one change.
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

// ids adds its lines, since an edit is put in other words for a job that takes other branches around it.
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

// split parts the changes that only one model's keys receive from the others.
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

// reasonsOf leaves out what scripts export if there are edits, which then say the same in the script's own words.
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
