package matrix

import (
	"slices"

	"sweepbot/internal/lists"
	"sweepbot/internal/yamldoc"
)

// JobsOf lists the jobs that measure a row, without evals. Unlike Expand it
// cannot fail: a row that the generator would refuse still has its scripts.
func (g Generator) JobsOf(row *Row) []Job {
	template, _ := g.template(Command{Sub: TestConfig}, row) // It is complete except for the host memory.
	batch := 1
	if row.IsMultinode() && row.Workload.Scenario == FixedLength || row.Workload.Scenario == Video {
		batch = MaxJobs
	}
	var jobs []Job
	for concs := range slices.Chunk(lists.Distinct(row.Concs()), batch) {
		jobs = append(jobs, template.instantiate(row.Config.Runner, concs))
	}
	return jobs
}

// JobAt is the job that measures just one point. Like JobsOf it cannot fail.
func (g Generator) JobAt(point Point) Job {
	template, _ := g.template(Command{Sub: TestConfig}, point.Row)
	return template.instantiate(point.Config.Runner, []int{point.Conc})
}

// AdditionalSettings lists the NAME=value items of the row's workers.
func (r *Row) AdditionalSettings() []string {
	var items []string
	for _, role := range []string{"prefill", "decode", "worker"} {
		for _, item := range r.node.Get(role).Get("additional-settings").Elements() {
			items = append(items, item.Scalar())
		}
	}
	return items
}

// IsWrittenLike reports whether two readable configs have the same fields in the
// same order. It is a quick way to tell that they mean the same.
func (c *Config) IsWrittenLike(other *Config) bool {
	return c.Unreadable == "" && other.Unreadable == "" && isSameNode(c.node, other.node)
}

// HasValueOf is IsWrittenLike, whatever the order of the fields.
func (c *Config) HasValueOf(other *Config) bool {
	return c.IsWrittenLike(other) || c.Unreadable == other.Unreadable && c.node.Typed() == other.node.Typed()
}

func isSameNode(a, b *yamldoc.Node) bool {
	if a == b {
		return true
	}
	if a.Kind != b.Kind || a.Text != b.Text {
		return false
	}
	isSameField := func(x, y yamldoc.Field) bool { return x.Name == y.Name && isSameNode(x.Value, y.Value) }
	return slices.EqualFunc(a.Items, b.Items, isSameNode) && slices.EqualFunc(a.Fields, b.Fields, isSameField)
}
