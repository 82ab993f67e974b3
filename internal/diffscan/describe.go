package diffscan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

const (
	maxValueLength = 120
	// Past this many pairs of rows, matching the most similar ones is not worth its cost.
	maxRowPairs = 10_000
)

// describeConfig puts the difference between two versions of a config into words.
func describeConfig(before, after *matrix.Config) []Reason {
	reasons := describeSettings(after.Path, after.Line, before.Settings(), after.Settings())
	removed, added := changedRows(before, after), changedRows(after, before)
	for _, rows := range matrix.GroupBy(slices.Concat(added, removed), func(r *matrix.Row) matrix.Workload { return r.Workload }) {
		split := slices.IndexFunc(rows, func(r *matrix.Row) bool { return r.Config == before })
		if split < 0 {
			split = len(rows)
		}
		reasons = append(reasons, describeWorkload(before, after, rows[split:], rows[:split])...)
	}
	return reasons
}

// changedRows lists the rows that have a point which the other config lacks.
func changedRows(config, other *matrix.Config) []*matrix.Row {
	var rows []*matrix.Row
	points := config.Points()
	for _, point := range unmatched(points, measurements(nil, points), measurements(nil, other.Points())) {
		rows = append(rows, point.Row)
	}
	return slices.Compact(rows)
}

func rowsOf(config *matrix.Config, workload matrix.Workload) []*matrix.Row {
	return slices.DeleteFunc(slices.Clone(config.Rows), func(r *matrix.Row) bool { return r.Workload != workload })
}

// describeWorkload tells what became of the changed rows of one workload.
func describeWorkload(before, after *matrix.Config, removed, added []*matrix.Row) []Reason {
	workload := slices.Concat(removed, added)[0].Workload
	olds, news := rowsOf(before, workload), rowsOf(after, workload)
	switch {
	case len(olds) == 0:
		return []Reason{wholePart(Adds, after.Path, news[0].Line, fmt.Sprintf("the %s workload with %s", workload, words.Count(len(news), "row")))}
	case len(news) == 0:
		return []Reason{wholePart(Removes, after.Path, after.Line, fmt.Sprintf("the %s workload and its %s", workload, words.Count(len(olds), "row")))}
	}
	var reasons []Reason
	pairs := pairRows(olds, news)
	for _, row := range news {
		old := pairs[row]
		switch {
		case old == nil && slices.Contains(added, row):
			reasons = append(reasons, wholeRow(Adds, after.Path, row.Line, row))
		case old != nil && (slices.Contains(added, row) || slices.Contains(removed, old)):
			reasons = append(reasons, describeRow(old, row)...)
		}
	}
	for _, old := range removed {
		if pairs[old] == nil {
			reasons = append(reasons, wholeRow(Removes, after.Path, news[0].Line, old))
		}
	}
	return reasons
}

// wholePart is the reason for an added or removed part of a config.
func wholePart(kind DeltaKind, path string, line int, part string) Reason {
	verb := "adds "
	if kind == Removes {
		verb = "removes "
	}
	return Reason{Path: path, Line: line, Detail: verb + part, Delta: Delta{Kind: kind, Name: part}}
}

func wholeRow(kind DeltaKind, path string, line int, row *matrix.Row) Reason {
	concs := " at " + concLabel(row.Concs())
	reason := wholePart(kind, path, line, rowLabel(row)+concs)
	reason.Delta.Name = row.Layout() + concs
	reason.Delta.Scope = row.Workload.String()
	return reason
}

// pairRows maps each row to the row of the other side that it most resembles,
// where one is alike enough to be called the same row, edited.
func pairRows(olds, news []*matrix.Row) map[*matrix.Row]*matrix.Row {
	pairs := map[*matrix.Row]*matrix.Row{}
	if len(olds)*len(news) > maxRowPairs {
		return pairs
	}
	type candidate struct {
		old, row *matrix.Row
		distance int
	}
	var candidates []candidate
	for _, old := range olds {
		for _, row := range news {
			edits := len(describeSettings("", 0, old.Settings(), row.Settings()))
			sameConcs := slices.Equal(old.Concs(), row.Concs())
			if old.Shape != row.Shape && (edits > 2 || !sameConcs && edits > 1) {
				continue
			}
			distance := 2 * edits
			if !sameConcs {
				distance++
			}
			candidates = append(candidates, candidate{old, row, distance})
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return a.distance - b.distance })
	for _, c := range candidates {
		if pairs[c.old] == nil && pairs[c.row] == nil {
			pairs[c.old], pairs[c.row] = c.row, c.old
		}
	}
	return pairs
}

func describeRow(old, row *matrix.Row) []Reason {
	path := row.Config.Path
	reasons := describeSettings(path, row.Line, old.Settings(), row.Settings())
	if old.Range() != nil && row.Range() != nil {
		reasons = append(reasons, describeSettings(path, row.Line, old.Range(), row.Range())...)
	} else if detail, delta := describeItems("concurrency", words.Strings(old.Concs()), words.Strings(row.Concs())); detail != "" {
		reasons = append(reasons, Reason{Path: path, Line: row.ConcLine(), Detail: detail, Delta: delta})
	}
	for i := range reasons {
		reasons[i].Detail += " (" + rowLabel(row) + ")"
		reasons[i].Delta.Scope = rowLabel(row)
	}
	return reasons
}

func rowLabel(row *matrix.Row) string { return row.Workload.String() + " " + row.Layout() }

func concLabel(concs []int) string { return "concurrency " + words.List(words.Strings(concs), 8) }

// describeSettings gives one reason for each setting that differs. A removed
// setting is reported at line, unless it was in another file than path.
func describeSettings(path string, line int, before, after []matrix.Setting) []Reason {
	olds := make(map[string]matrix.Setting, len(before))
	for _, old := range before {
		olds[old.Name] = old
	}
	var reasons []Reason
	for _, setting := range after {
		old, had := olds[setting.Name]
		delete(olds, setting.Name)
		if !had || old.Value != setting.Value {
			detail, delta := describeSetting(setting.Name, old, setting)
			reasons = append(reasons, Reason{Path: cmp.Or(setting.Path, path), Line: setting.Line, Detail: detail, Delta: delta})
		}
	}
	for _, old := range before {
		if _, removed := olds[old.Name]; removed {
			detail, delta := describeSetting(old.Name, old, matrix.Setting{})
			reason := Reason{Path: path, Line: line, Detail: detail, Delta: delta}
			wasElsewhere := old.Path != "" && old.Path != path
			isInSameFile := func(s matrix.Setting) bool { return s.Path == old.Path }
			if wasElsewhere && (path == "" || slices.ContainsFunc(after, isInSameFile)) {
				reason.Path, reason.Line = old.Path, 0
			}
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func describeSetting(name string, old, setting matrix.Setting) (string, Delta) {
	if detail, delta := describeItems(name, old.Items, setting.Items); detail != "" {
		return detail, delta
	}
	from, to := cmp.Or(old.Value, matrix.DefaultValue(name)), cmp.Or(setting.Value, matrix.DefaultValue(name))
	if name == "image" {
		from, to = tagsIfSameImage(from, to)
	}
	delta := settingDelta(name, from, to)
	from = clip(from)
	to = clip(to)
	switch {
	case from == "":
		return fmt.Sprintf("adds %s: %s", name, to), delta
	case to == "":
		return fmt.Sprintf("removes %s: %s", name, from), delta
	}
	return fmt.Sprintf("%s: %s → %s", name, from, to), delta
}

// describeItems tells what a list gained and lost, and is "" if neither.
func describeItems(name string, before, after []string) (string, Delta) {
	gained, lost := missingFrom(before, after), missingFrom(after, before)
	var parts []string
	if gained != nil {
		parts = append(parts, "adds "+words.List(gained, 8))
	}
	if lost != nil {
		parts = append(parts, "drops "+words.List(lost, 8))
	}
	if parts == nil {
		return "", Delta{}
	}
	return name + ": " + strings.Join(parts, "; "), listDelta(name, gained, lost)
}

func missingFrom(list, items []string) []string {
	has := make(map[string]bool, len(list))
	for _, item := range list {
		has[item] = true
	}
	var missing []string
	for _, item := range items {
		if !has[item] {
			missing = append(missing, words.Clip(item, 2*maxValueLength))
		}
	}
	return missing
}

func tagsIfSameImage(from, to string) (string, string) {
	fromName, fromTag, _ := strings.Cut(from, ":")
	toName, toTag, _ := strings.Cut(to, ":")
	if fromName == toName && fromTag != "" && toTag != "" {
		return fromTag, toTag
	}
	return from, to
}
