package diffscan

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/matrix"
)

// ConfigChanges tells, field by field, how what the configs say of a point of the head differs from an earlier head's point.
func (i *Impact) ConfigChanges(point matrix.Point, earlier *Impact, former matrix.Point) []string {
	reasons := describeSettings("", 0, earlier.settingsOf(former), i.settingsOf(point))
	return lists.Map(reasons, func(r Reason) string { return r.Detail })
}

// settingsOf lists the fields that configDigest covers, less those that identify the point.
func (i *Impact) settingsOf(point matrix.Point) []matrix.Setting {
	settings := slices.Concat(point.Config.Settings(), point.Settings())
	if memory := i.Head.JobAt(point).Fields().Get(hostMemoryField).Scalar(); memory != "" {
		settings = append(settings, matrix.Setting{Name: hostMemoryField, Value: memory})
	}
	return settings
}
