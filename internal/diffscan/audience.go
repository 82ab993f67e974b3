package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/shell"
	"sweepbot/internal/matrix"
)

// sharedChange is a change to something that is not a key's by its route. Who receives it decides its class.
type sharedChange struct {
	Reason
	lines lines
	// variable is set for a change to the environment. It has no keys yet.
	variable *VariableChange
	// exporter is the script that sets that variable, if one does.
	exporter *shell.File
	// isDoubtful means that the job only may use the file, while another is seen to.
	isDoubtful bool
	// staysShared means that it is no model's own, whoever receives it: it describes the machines, or only passes on another change.
	staysShared bool
}

func asShared(reasons []Reason) []sharedChange {
	var changes []sharedChange
	for _, reason := range reasons {
		changes = append(changes, sharedChange{Reason: reason})
	}
	return changes
}

// topic is equal for all the keys that receive one change.
type topic struct {
	path, subject string
	lines         lines
}

func (c sharedChange) topic() topic {
	if c.variable != nil {
		return topic{path: c.Path, subject: c.variable.Name} // Its value may differ from key to key.
	}
	return topic{path: c.Path, subject: c.Detail}
}

// topics adds its lines, since an edit is put in other words for a job that takes other branches around it.
func (c sharedChange) topics() []topic {
	all := []topic{c.topic()}
	for _, at := range []lines{{old: c.lines.old}, {new: c.lines.new}} {
		if at != (lines{}) {
			all = append(all, topic{path: c.Path, lines: at})
		}
	}
	return all
}

// audiences tells which models receive each change.
type audiences struct {
	models        map[topic][]string
	severalModels bool
}

func newAudiences(catalog *matrix.Catalog) audiences {
	return audiences{map[topic][]string{}, hasSeveralModels(catalog)}
}

func (a audiences) add(config *matrix.Config, changes []sharedChange) {
	model := config.ModelPrefix
	if !a.severalModels {
		model = config.Key // Otherwise nothing would ever be shared.
	}
	for _, change := range changes {
		for _, t := range change.topics() {
			if !change.isDoubtful && len(a.models[t]) < 2 && !slices.Contains(a.models[t], model) {
				a.models[t] = append(a.models[t], model)
			}
		}
	}
}

// split parts the changes that only one model's keys receive from the others.
func (a audiences) split(changes []sharedChange) (own, shared []sharedChange) {
	for _, change := range changes {
		spansModels := slices.ContainsFunc(change.topics(), func(t topic) bool { return len(a.models[t]) > 1 })
		if !change.isDoubtful && !change.staysShared && !spansModels {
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
