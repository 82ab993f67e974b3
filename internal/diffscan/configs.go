package diffscan

import (
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/matrix"
	"sweepbot/internal/words"
)

// compareCatalogs finds the keys whose configs or resolved recipes differ.
func compareCatalogs(base, head *recipes, isChanged func(name string) bool) []Key {
	var keys []Key
	for _, after := range head.Configs {
		before := base.Config(after.Key)
		isSameText := before != nil && before.IsWrittenLike(after)
		if isSameText && !base.mayChange(before, isChanged) && !head.mayChange(after, isChanged) {
			continue
		}
		if key, affected := compareConfigs(configVersion{before, base}, configVersion{after, head}); affected {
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

// configVersion is a config on one side of the change.
type configVersion struct {
	*matrix.Config
	recipes *recipes
}

// compareConfigs compares by meaning: only the points and their settings count.
func compareConfigs(before, after configVersion) (Key, bool) {
	key := Key{Name: after.Key, Change: Changed}
	whole := func(detail string) []Reason { return []Reason{{Path: after.Path, Line: after.Line, Detail: detail}} }
	switch {
	case before.Config == nil:
		key.Change = Added
		key.New = after.Points()
		key.Opaque = opaqueScenarios(after.Opaque)
		key.Reasons = whole("adds the config")
		if key.New != nil {
			key.Reasons = whole(fmt.Sprintf("adds the config: %s on %s with %s", words.Count(len(key.New), "point"), after.Runner, after.Image))
		}
		return key, true
	case before.Unreadable != "" || after.Unreadable != "":
		key.Altered = after.Points()
		key.Opaque = opaqueScenarios(after.Opaque)
		key.Reasons = whole("the config changes, and is compared as a whole since one side cannot be read")
		return key, before.Unreadable != after.Unreadable
	}
	olds, news := before.measurements(), after.measurements()
	removed, added := unmatched(before.Points(), olds, news), unmatched(after.Points(), news, olds)
	key.New, key.Altered, key.Dropped = classify(removed, added)
	if removed != nil || added != nil {
		key.Reasons = append(describeConfig(before.Config, after.Config), describeRecipes(before, after, removed, added)...)
		if key.Reasons == nil {
			key.Reasons = whole(fmt.Sprintf("adds %s and removes %d that differ from others only in their recipe", words.Count(len(key.New), "point"), len(key.Dropped)))
		}
	}
	key.addEvalRecipeSwitches(before, after)
	key.addOpaqueChanges(before.Config, after.Config)
	key.Reasons, key.Omitted = limitRecipeReasons(key.Reasons, after.Path)
	return key, key.Reasons != nil
}

// measurement is everything about a point that can affect its result.
type measurement struct {
	workload         matrix.Workload
	settings, recipe string
	conc             int
}

func signature(settings []matrix.Setting) string {
	lines := make([]string, len(settings))
	for i, setting := range settings {
		lines[i] = setting.Name + "\x00" + setting.Value
	}
	slices.Sort(lines)
	return strings.Join(lines, "\x00")
}

// measurements gives the measurement of each of the config's points.
func (v configVersion) measurements() []measurement {
	points := v.Points()
	all := measurements(v.Settings(), points)
	for i, point := range points {
		all[i].recipe = v.recipes.digest(point)
	}
	return all
}

// measurements leaves out the recipes. A shared setting means the same as that setting on each row.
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

// unmatched lists the points whose measurement is not among the others.
func unmatched(points []matrix.Point, own, others []measurement) []matrix.Point {
	known := make(map[measurement]bool, len(others))
	for _, m := range others {
		known[m] = true
	}
	var rest []matrix.Point
	for i, m := range own {
		if !known[m] {
			rest = append(rest, points[i])
		}
	}
	return rest
}

// position identifies a point within its key.
type position struct {
	matrix.Shape
	conc int
}

func positionOf(point matrix.Point) position { return position{point.Shape, point.Conc} }

// byPosition indexes points. Of several in one position, the last wins.
func byPosition(points []matrix.Point) map[position]matrix.Point {
	index := make(map[position]matrix.Point, len(points))
	for _, point := range points {
		index[positionOf(point)] = point
	}
	return index
}

// classify pairs removed and added points by position. A pair is an altered point.
func classify(removed, added []matrix.Point) (fresh, altered, dropped []matrix.Point) {
	vacant := map[position]int{}
	for _, point := range removed {
		vacant[positionOf(point)]++
	}
	for _, point := range added {
		if at := positionOf(point); vacant[at] > 0 {
			vacant[at]--
			altered = append(altered, point)
		} else {
			fresh = append(fresh, point)
		}
	}
	for _, point := range removed {
		if at := positionOf(point); vacant[at] > 0 {
			vacant[at]--
			dropped = append(dropped, point)
		}
	}
	return fresh, altered, dropped
}
