package diffscan

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

func compareCatalogs(base, head *matrix.Catalog) []Key {
	var keys []Key
	for _, after := range head.Configs {
		if key, affected := compareConfigs(base.Config(after.Key), after); affected {
			keys = append(keys, key)
		}
	}
	for _, before := range base.Configs {
		if head.Config(before.Key) == nil {
			points := before.Points()
			keys = append(keys, Key{Name: before.Key, Change: Removed, Dropped: points, Reasons: []Reason{
				{Path: before.Path, Detail: "removes the config and its " + words.Count(len(points), "point")},
			}})
		}
	}
	return keys
}

// compareConfigs compares by meaning: only the points and their settings count.
func compareConfigs(before, after *matrix.Config) (Key, bool) {
	key := Key{Name: after.Key, Change: Changed}
	whole := func(detail string) []Reason { return []Reason{{Path: after.Path, Line: after.Line, Detail: detail}} }
	switch {
	case before == nil:
		key.Change, key.New = Added, after.Points()
		key.Reasons = whole("adds the config")
		if after.Unreadable == "" {
			key.Reasons = whole(fmt.Sprintf("adds the config: %s on %s with %s", words.Count(len(key.New), "point"), after.Runner, after.Image))
		}
		return key, true
	case before.IsWrittenLike(after):
		return key, false
	case before.Unreadable != "" || after.Unreadable != "":
		key.Altered, key.Reasons = after.Points(), whole("the config changes, and is compared as a whole since one side cannot be read")
		return key, before.Unreadable != after.Unreadable
	}

	gone, come := unmatched(before, after, (*matrix.Config).Settings), unmatched(after, before, (*matrix.Config).Settings)
	key.New, key.Altered, key.Dropped = classify(gone, come)
	key.Reasons = describeSettings(after.Path, after.Line, before.UnknownScenarios(), after.UnknownScenarios())
	if gone != nil || come != nil {
		key.Reasons = append(key.Reasons, describeConfig(before, after)...)
	}
	return key, key.Reasons != nil
}

// measurement is everything about a point that can bear on its result.
type measurement struct {
	workload matrix.Workload
	settings string
	conc     int
}

func signature(settings []matrix.Setting) string {
	lines := make([]string, len(settings))
	for i, setting := range settings {
		lines[i] = setting.Name + "\x00" + setting.Value
	}
	slices.Sort(lines)
	return strings.Join(lines, "\x00")
}

// measurements gives each point's measurement. A shared setting means the same
// as that setting on each row.
func measurements(shared []matrix.Setting, points []matrix.Point) []measurement {
	all := make([]measurement, len(points))
	for i, point := range points {
		if i > 0 && points[i-1].Row == point.Row {
			all[i] = all[i-1]
		} else {
			all[i] = measurement{workload: point.Workload, settings: signature(slices.Concat(shared, point.Settings()))}
		}
		all[i].conc = point.Conc
	}
	return all
}

// unmatched lists the points of a config that the other does not measure alike,
// by their rows' settings and those that shared gives for each config.
func unmatched(config, other *matrix.Config, shared func(*matrix.Config) []matrix.Setting) []matrix.Point {
	others := map[measurement]bool{}
	for _, m := range measurements(shared(other), other.Points()) {
		others[m] = true
	}
	var points []matrix.Point
	all := config.Points()
	for i, m := range measurements(shared(config), all) {
		if !others[m] {
			points = append(points, all[i])
		}
	}
	return points
}

// classify pairs the points that went with those that came in the same place.
func classify(gone, come []matrix.Point) (added, altered, dropped []matrix.Point) {
	type place struct {
		matrix.Shape
		conc int
	}
	vacant := map[place]int{}
	for _, point := range gone {
		vacant[place{point.Shape, point.Conc}]++
	}
	for _, point := range come {
		if at := (place{point.Shape, point.Conc}); vacant[at] > 0 {
			vacant[at]--
			altered = append(altered, point)
		} else {
			added = append(added, point)
		}
	}
	for _, point := range gone {
		if at := (place{point.Shape, point.Conc}); vacant[at] > 0 {
			vacant[at]--
			dropped = append(dropped, point)
		}
	}
	return added, altered, dropped
}
