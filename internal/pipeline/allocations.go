package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sweepbot/internal/lists"
	"sweepbot/internal/words"
)

// checkAllocations asks Slurm whether it would ever run the jobs that this chain needs. It submits none.
func (c *Chain) checkAllocations(ctx context.Context) error {
	check := func(name string, settings SlurmStage) error {
		command := slices.Concat(c.workspace().TagEnv(), c.allocation(name, settings).Srun(), []string{"--test-only", "true"})
		if _, err := c.workspace().Output(ctx, `env "$@"`, command...); err != nil {
			return fmt.Errorf("the job of %s would never start; correct the account or stages.%[1]s in the profile: %w", name, err)
		}
		return c.checkTimeLimit(ctx, name, settings)
	}
	errs := []error{c.chooseTestTime(ctx)}
	if !isSquashFile(c.state.Variables[imageVariable]) {
		errs = append(errs, check(syncStage, c.Stages.Sync))
	}
	if c.state.Variables[modeVariable] == sourceInstall {
		errs = append(errs, check(buildStage, c.Stages.Build))
	}
	return errors.Join(errs...)
}

// longestLimit is the time limit of a partition, or the longest of several.
func (c *Chain) longestLimit(ctx context.Context, partition Partition) (SlurmTime, error) {
	output, err := c.workspace().Output(ctx, `sinfo --noheader --partition="$1" --format=%l`, string(partition))
	limits := lists.Map(strings.Fields(output), func(limit string) SlurmTime { return SlurmTime(limit) })
	if len(limits) == 0 {
		return "infinite", err
	}
	return slices.MaxFunc(limits, func(a, b SlurmTime) int { return cmp.Compare(a.length(), b.length()) }), nil
}

// checkTimeLimit refuses what Slurm would accept, and then keep pending. A QOS may lift the partition's limit.
func (c *Chain) checkTimeLimit(ctx context.Context, name string, settings SlurmStage) error {
	partition := cmp.Or(settings.Partition, c.Partition)
	limit, err := c.longestLimit(ctx, partition)
	hasQOS := slices.ContainsFunc(words.Strings(settings.Options), func(option string) bool { return strings.HasPrefix(option, "--qos") })
	if err == nil && !hasQOS && settings.Time.length() > limit.length() {
		return fmt.Errorf("the job of %s would never start: it asks for %s, and %s allows %s; lower stages.%[1]s.time in the profile", name, settings.Time, partition, limit)
	}
	return err
}

// chooseTestTime keeps TEST_TIME, which all clusters share, within this one's limit.
func (c *Chain) chooseTestTime(ctx context.Context) error {
	c.state.TestTime = SlurmTime(c.state.Variables[testTimeVariable])
	limit, err := c.longestLimit(ctx, c.Partition)
	if err == nil && c.state.TestTime.length() > limit.length() {
		c.printf("Tests get %s, the most that %s allows, in place of %s.", limit, c.Partition, testTimeVariable)
		c.state.TestTime = limit
	}
	return err
}
