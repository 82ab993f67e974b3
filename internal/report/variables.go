package report

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/checks"
	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

const (
	// Past this many uncovered variables, the list of problems counts the rest.
	variableProblems = 3
	variablesPerRow  = 12
)

// variableNames has each name once, although several files may set it.
func variableNames(variables []checks.Variable) []string {
	var names []string
	for _, same := range matrix.GroupBy(variables, func(v checks.Variable) string { return v.Name }) {
		names = append(names, same[0].Name)
	}
	return names
}

func uncoveredVariables(v *checks.Verdict) []string {
	return variableNames(slices.DeleteFunc(slices.Clone(v.Variables), func(v checks.Variable) bool { return v.Covered }))
}

// shownProblems keeps many uncovered variables from burying the other problems. They have a list of their own.
func shownProblems(v *checks.Verdict) []checks.Problem {
	var shown []checks.Problem
	var rest []string
	seen, summary := 0, 0
	for _, problem := range v.Problems {
		if problem.Variable != "" {
			seen++
		}
		if problem.Variable == "" || seen <= variableProblems {
			shown = append(shown, problem)
		} else {
			rest = append(rest, problem.Variable)
		}
		if problem.Variable != "" && seen == variableProblems+1 {
			summary = len(shown)
			shown = append(shown, problem)
		}
	}
	if len(rest) > 1 {
		shown[summary].Message = "the same goes for " + words.List(rest, 5)
	}
	return shown
}

// variableGroups puts together the variables that the same keys receive, the uncovered ones first.
func variableGroups(v *checks.Verdict) [][]checks.Variable {
	var missing, covered [][]checks.Variable
	for _, group := range matrix.GroupBy(v.Variables, func(v checks.Variable) string { return strings.Join(v.Keys, "\x00") }) {
		if group[0].Covered {
			covered = append(covered, group)
		} else {
			missing = append(missing, group)
		}
	}
	return append(missing, covered...)
}

func variableRows(v *checks.Verdict, place Place) []string {
	var rows []string
	for _, group := range variableGroups(v) {
		var changes, keys []string
		for _, variable := range group[:min(len(group), variablesPerRow)] {
			changes = append(changes, text(words.Clip(variable.Detail, 200))+" ("+place.where(variable.Path, variable.Line)+")")
		}
		if more := len(group) - len(changes); more > 0 {
			changes = append(changes, fmt.Sprintf("and %d more", more))
		}
		for _, key := range group[0].Keys {
			keys = append(keys, cell(words.Clip(key, 150)))
		}
		entry := "**missing**"
		if group[0].Covered {
			entry = "✅"
		}
		rows = append(rows, row(strings.Join(changes, "<br>"), entry, words.List(keys, 3)))
	}
	return rows
}

func (t *terminal) printVariables(v *checks.Verdict) {
	for _, group := range variableGroups(v) {
		state := "UNCOVERED"
		if group[0].Covered {
			state = "covered"
		}
		t.printf("\n%s (%s), received by %s", words.Count(len(variableNames(group)), "environment variable"), state, words.List(group[0].Keys, 3))
		for _, variable := range group {
			t.printf("  %s: %s", location(variable.Path, variable.Line), variable.Detail)
		}
	}
}
