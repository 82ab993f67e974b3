package checks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sweepbot/internal/checks"
	"sweepbot/internal/diffscan"
)

// variable is one that is added, with the value 1, where some keys receive it.
func variable(name, keys string) diffscan.VariableChange {
	reason := diffscan.Reason{Path: "runners/lib.sh", Line: 7, Detail: "adds " + name + "=1"}
	return diffscan.VariableChange{Reason: reason, Name: name, Change: diffscan.Added, To: "1", Keys: strings.Fields(keys)}
}

// withVariables puts variables into the impact. Only the fixed-length points of their keys receive them.
func withVariables(t *testing.T, p pull, variables ...diffscan.VariableChange) checks.Input {
	t.Helper()
	in := p.input(t)
	in.Impact.Variables = variables
	for _, config := range in.Impact.Head.Configs {
		if slices.ContainsFunc(variables, func(v diffscan.VariableChange) bool { return slices.Contains(v.Keys, config.Key) }) {
			in.Impact.Advisory = append(in.Impact.Advisory, diffscan.Key{Name: config.Key, Change: diffscan.Changed, Altered: config.Points()[:3]})
		}
	}
	return in
}

func TestAVariableNeedsAnEntryThatMeasuresOneOfItsKeys(t *testing.T) {
	const failure = "failure runners/lib.sh:7: the environment variable FAST is added, but no new entry in perf-changelog.yaml " +
		"measures a key that receives it; name at least one of wren-h200, heron-b200"
	for added, passes := range map[string]bool{
		"":                                false,
		entry("heron-b200"):               true,
		entry("wren-h*"):                  true,
		entry("heron-b200") + onlyFixed:   true,
		entry("heron-b200") + onlyAgentic: false,
		entry("heron-b200") + evalsOnly:   false,
		entry("wren-b200"):                false,
	} {
		verdict := evaluate(t, withVariables(t, change(master, oldLog+added), variable("FAST", "wren-h200 heron-b200")))
		problems := outline(verdict)
		if verdict.Passed() != passes || verdict.Variables[0].Covered != passes || passes && problems != nil || !passes && problems[0] != failure {
			t.Errorf("%s\ngives %q", added, problems)
		}
	}
}

func TestVariablesAreCoveredAtTheLeastCost(t *testing.T) {
	type variables = []diffscan.VariableChange
	const all = "wren-h200 wren-b200 heron-b200"
	large := edit(master, "wren-h200:", "tp: 4", "tp: 8")
	inLarge := change(large, oldLog).from(masterPath, large)
	for name, c := range map[string]struct {
		pull
		variables
		want string
	}{
		"the cheapest key":       {inLarge, variables{variable("A", all)}, suggested("wren-b200", "Add A=1")},
		"one key for most":       {inLarge, variables{variable("A", all), variable("B", "wren-h200")}, suggested("wren-h200", "Add A=1, B=1")},
		"no key has both":        {inLarge, variables{variable("A", "wren-b200"), variable("B", "wren-h200")}, suggested("wren-b200 wren-h200", "Add A=1, B=1")},
		"the scenario it is in":  {inLarge, variables{variable("A", "wren-h200 heron-b200")}, limited(suggested("heron-b200", "Add A=1"), "fixed-seq-len")},
		"all of a key's jobs":    {inLarge.under(earlyProcessor), variables{variable("A", "wren-h200 heron-b200")}, suggested("wren-h200", "Add A=1")},
		"an entry needed anyway": {change(bumped("heron-b200"), oldLog), variables{variable("A", all)}, suggested("heron-b200", imageBump, "Add A=1")},
		"never append-only": {
			change(longerRange, oldLog).under(recentProcessor), variables{variable("A", "wren-b200")},
			suggested("wren-h200", longerConc) + "\n" + suggested("wren-b200", "Add A=1"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := withVariables(t, c.pull, c.variables...)
			if diff := cmp.Diff(c.want, evaluate(t, in).Suggestion); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			content, _, err := checks.Repair(in)
			if err != nil || string(content) != oldLog+"\n"+c.want {
				t.Errorf("error %v, content:\n%s", err, content)
			}
		})
	}
}

func TestRepairAddsAVariablesKeyToTheOwnEntry(t *testing.T) {
	content, _, err := checks.Repair(withVariables(t, change(bumped("heron-b200"), oldLog+entry("heron-b200")), variable("A", "wren-h200")))
	if err != nil || string(content) != oldLog+"\n"+suggested("heron-b200 wren-h200", "Mine", "Add A=1") {
		t.Errorf("error %v, content:\n%s", err, content)
	}
}

func TestAVariablesFindingFollowsItsValue(t *testing.T) {
	findings := func(v diffscan.VariableChange) []string { return evaluate(t, withVariables(t, pull{}, v)).Findings() }
	first := findings(variable("A", "wren-h200"))
	rebased, further := variable("A", "wren-h200 wren-b200"), variable("A", "wren-h200")
	rebased.Line = 70
	further.To = "2"
	if len(first) != 1 || !slices.Equal(first, findings(rebased)) || slices.Equal(first, findings(further)) {
		t.Errorf("%q, rebased %q, with another value %q", first, findings(rebased), findings(further))
	}
}
