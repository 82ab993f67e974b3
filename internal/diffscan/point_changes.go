package diffscan

import (
	"slices"

	"sweepbot/internal/diffscan/workflow"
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

// EnvironmentChanges tells how the workflow and the runners file start a point of the head differently from an earlier head's.
// It gives both the same job, so that it does not repeat what ConfigChanges tells.
func (i *Impact) EnvironmentChanges(point matrix.Point, earlier *Impact, former matrix.Point) ([]string, error) {
	then, err := workflow.Read(earlier.HeadTree, earlier.Settings)
	if err != nil {
		return nil, err
	}
	now, err := workflow.Read(i.HeadTree, i.Settings)
	if err != nil {
		return nil, err
	}
	jobs := []matrix.Job{i.Head.JobAt(point)}
	before := environmentOf(then, earlier.Head.Runners, former.Config.Runner, jobs)
	after := environmentOf(now, i.Head.Runners, point.Config.Runner, jobs)
	return lists.Map(i.compareEnvironments(before, after), func(c sharedChange) string { return c.Detail }), nil
}
