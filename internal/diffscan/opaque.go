package diffscan

import (
	"slices"

	"sweepbot/internal/matrix"
)

// addOpaqueChanges compares by value the parts of a config that have no points.
func (k *Key) addOpaqueChanges(before, after *matrix.Config) {
	value := func(part matrix.Opaque) string { return part.Scenario + "\x00" + signature(part.Settings) }
	removed, added := surplus(before.Opaque, after.Opaque, value), surplus(after.Opaque, before.Opaque, value)
	changed := slices.Concat(added, removed)
	if shared := describeSettings(after.Path, after.Line, before.Settings(), after.Settings()); shared != nil && after.Opaque != nil {
		changed = append(changed, after.Opaque...)
		k.addReasons(shared)
	}
	k.Opaque = opaqueScenarios(changed)

	for _, part := range added {
		at := slices.IndexFunc(removed, func(old matrix.Opaque) bool { return old.Scenario == part.Scenario })
		if at < 0 {
			k.addReasons([]Reason{{Path: after.Path, Line: part.Line, Detail: "adds " + part.String()}})
			continue
		}
		k.addReasons(describeSettings(after.Path, part.Line, removed[at].Settings, part.Settings))
		removed = slices.Delete(removed, at, at+1)
	}
	for _, part := range removed {
		k.addReasons([]Reason{{Path: after.Path, Line: after.Line, Detail: "removes " + part.String()}})
	}
}

// addReasons adds the reasons that the key does not have yet.
func (k *Key) addReasons(reasons []Reason) {
	seen := make(map[reasonID]bool, len(k.Reasons))
	for _, reason := range k.Reasons {
		seen[reasonID{reason.Path, reason.Detail}] = true
	}
	for _, reason := range reasons {
		if id := (reasonID{reason.Path, reason.Detail}); !seen[id] {
			seen[id] = true
			k.Reasons = append(k.Reasons, reason)
		}
	}
}

func opaqueScenarios(parts []matrix.Opaque) []string {
	var scenarios []string
	for _, part := range parts {
		scenarios = append(scenarios, part.Scenario)
	}
	return asSet(scenarios)
}
