package pipeline

import (
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"sweepbot/internal/disagg"
	"sweepbot/internal/pipeline/slurm"
	"sweepbot/internal/results"
)

func configPath(gpu string) string  { return "config_final_" + gpu + ".env" }
func junitPath(gpu string) string   { return "junit_" + gpu + ".xml" }
func csvTarball(gpu string) string  { return "perf_results_csv_" + gpu + ".tar.gz" }
func logsTarball(gpu string) string { return "slurm_test_logs_" + gpu + ".tar.gz" }

// archivePaths are what the artifacts job uploads, in the layout that /sweep disagg reads.
func archivePaths(gpu string) []string {
	return []string{outputFolder + "/", configPath(gpu), csvTarball(gpu), logsTarball(gpu)}
}

func (c *Chain) planArtifacts() string {
	return fmt.Sprintf("Download the results and the logs. Remove the source if the chain has passed, and chains' folders unused for %d days.", c.KeepDays)
}

// tar exits with 1 where a log grew while it was read.
const packScript = `tar -C "$1/output" -cf - . || [[ $? == 1 ]]`

// artifacts collects whatever the chain has left. The cluster keeps its copy, so it can run again.
func (c *Chain) artifacts(ctx context.Context) error {
	if err := c.writeFile(configPath(c.GPU), []byte(c.configFile())); err != nil {
		return err
	}
	if c.state.Folder == "" {
		c.printf("Nothing to collect: the chain never reached the cluster.")
		return nil
	}
	workspace, err := c.enter(ctx)
	if err != nil {
		return err
	}
	err = workspace.Retry(ctx, func() error {
		return c.host.Stream(ctx, func(archive io.Reader) error { return c.unpack(archive) }, packScript, c.onCluster())
	})
	if err != nil {
		return fmt.Errorf("cannot collect the results, which stay in %s: %w", c.onCluster(outputFolder), err)
	}
	c.printf("Collected the results and the logs. The cluster keeps them in %s for %d days.", c.onCluster(outputFolder), c.KeepDays)
	// The results are safe by now, and a later chain removes what is left.
	if err := c.cleanUp(ctx); err != nil {
		c.printf("Could not clean up on the cluster: %v", err)
	}
	return nil
}

// Every stage on the cluster touches its chain's heartbeat. Build tools leave read-only folders.
const cleanScript = `
runs=$1 days=$2
shift 2
remove() { chmod -R u+w "$1" 2>/dev/null || true; rm -rf "$1"; }
for folder; do remove "$folder"; done
for heartbeat in "$runs"/*/heartbeat; do
  if [[ -n $(find "$heartbeat" -mmin "+$((days * 24 * 60))" 2>/dev/null) ]]; then remove "$(dirname "$heartbeat")"; fi
done`

// cleanUp leaves a failed chain's source and build, so that its failed stage can be retried.
func (c *Chain) cleanUp(ctx context.Context) error {
	args := []string{path.Join(c.state.Root, runsFolder), strconv.Itoa(int(c.KeepDays))}
	if c.state.firstFailure(artifactsStage) == nil {
		args = append(args, c.onCluster(sourceFolder), c.onCluster(wheelFolder), c.onCluster(envFolder))
	}
	return c.runTask(ctx, slurm.Task{Name: "clean", Folder: c.onCluster(), Args: bash(cleanScript, args...)})
}

// configFile says what the chain ran with. No stage reads it, but a person may source it, so each value is quoted.
func (c *Chain) configFile() string {
	s := c.state
	isBaseline := s.Variables[writeVariable] == "true" && c.standing() == results.DefaultBranch
	values := Environment{"GPU": c.GPU, disagg.BaselineVariable: strconv.FormatBool(isBaseline)}
	maps.Copy(values, s.Variables)
	values[imageVariable] = s.Image.Name
	values["IMAGE_DIGEST"] = s.Image.Digest
	values[wheelVariable] = s.Wheel.URL
	values["WHEEL_SHA256"] = s.Wheel.SHA256
	if !s.CommitTime.IsZero() {
		values["COMMIT_HASH"] = s.Commit
		values["COMMIT_TIME"] = s.CommitTime.Format(time.DateTime)
	}
	if err := s.firstFailure(artifactsStage); err != nil {
		values[disagg.FailureVariable] = "the stage " + err.Error()
	}
	var text strings.Builder
	plain := strings.NewReplacer("'", "’", "\n", " ", "\r", " ")
	for _, pair := range values.pairs() {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&text, "%s='%s'\n", name, plain.Replace(value))
	}
	return text.String()
}
