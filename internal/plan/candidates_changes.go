package plan

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/diffscan"
	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// Bounds on a candidate's changes: the phrases of each kind, and the characters of one.
const maxChangesOfKind, maxChangeLength = 5, 200

// describeGap is all that can be said of a commit if the point cannot run on it, or before it.
func describeGap(before, after pointVersion) string {
	switch {
	case after.unreadable:
		return "the configs cannot be read"
	case before.Code.Known():
		return "the point is removed"
	case !after.Code.Known():
		return "the point is absent"
	case before.unreadable:
		return "the configs can be read again"
	}
	return "the point is added"
}

// describeChanges says what a commit changed for the point.
func describeChanges(before, after pointVersion, unexplained []string) ([]string, error) {
	reached, err := codeChanges(before, after)
	if err != nil {
		return nil, err
	}
	unexplained = lists.Map(unexplained, func(name string) string { return "unexplained file: " + name })
	return append(reached, bounded(unexplained, "unexplained file")...), nil
}

// codeChanges lists the config fields, the settings of the job and the files that give the point another fingerprint.
func codeChanges(before, after pointVersion) ([]string, error) {
	if before.Code == after.Code {
		return nil, nil
	}
	former := before.target.pointsAt(before.job, before.job.Concs[0])[0]
	point := after.target.pointsAt(after.job, after.job.Concs[0])[0]
	fields := after.target.Impact.ConfigChanges(point, before.target.Impact, former)
	environment, err := after.target.Impact.EnvironmentChanges(point, before.target.Impact, former)
	if err != nil {
		return nil, err
	}
	environment = lists.Map(environment, func(change string) string { return diffscan.StartName + ": " + change })
	files, err := differingFiles(before, after)
	if err != nil {
		return nil, err
	}
	// A config's fields are passed on in the environment, which is then no news.
	if len(fields)+len(environment) > 0 {
		files = lists.Filter(files, func(name string) bool { return name != diffscan.StartName })
	}
	changes := slices.Concat(bounded(fields, "config field"), bounded(environment, "setting"), bounded(files, "file"))
	if changes == nil {
		return []string{"the point's fingerprint changes"}, nil
	}
	return changes, nil
}

// differingFiles lists the files of which the point runs something else.
func differingFiles(before, after pointVersion) ([]string, error) {
	moved := before.target.Impact.Head.Project.Folder != after.target.Impact.Head.Project.Folder
	then, err := before.reachedFiles(moved)
	if err != nil {
		return nil, err
	}
	now, err := after.reachedFiles(moved)
	return now.Differing(then), err
}

// reachedFiles leaves out the master file, whose changes are told by field.
// Across a move of the project, only paths relative to it can be compared.
func (v pointVersion) reachedFiles(relative bool) (diffscan.FileDigests, error) {
	all, err := v.files()
	master := v.target.Impact.Head.Config(v.job.Key).Path
	files := diffscan.FileDigests{}
	for name, digest := range all {
		if name == master {
			continue
		}
		if relative {
			name = v.inProject(name)
		}
		files[name] = digest
	}
	return files, err
}

// bounded keeps the first few phrases of one kind, each on one line, and counts the rest.
func bounded(phrases []string, kind string) []string {
	shown := phrases[:min(len(phrases), maxChangesOfKind)]
	kept := lists.Map(shown, func(phrase string) string {
		return words.Clip(strings.Join(strings.Fields(phrase), " "), maxChangeLength)
	})
	if rest := len(phrases) - len(shown); rest > 0 {
		kept = append(kept, fmt.Sprint("and ", words.Count(rest, "more "+kind)))
	}
	return kept
}
