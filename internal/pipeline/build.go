package pipeline

import (
	"context"
	"fmt"
	"path"
	"slices"

	"sweepbot/internal/pipeline/slurm"
)

func (c *Chain) planBuild() string {
	switch c.state.Variables[modeVariable] {
	case sourceInstall:
		return "Build in the image, with ccache: " + planJob(c.allocation(buildStage, c.Stages.Build), c.Stages.Build.Command)
	case wheelInstall:
		return "Download the wheel on the cluster, and verify its checksum."
	}
	return "Nothing: the image's own library is tested."
}

// build provides the library that the tests install.
func (c *Chain) build(ctx context.Context) error {
	mode := c.state.Variables[modeVariable]
	if mode == noInstall {
		c.printf("Nothing to build: the image's own library is tested.")
		return nil
	}
	if _, err := c.enter(ctx); err != nil {
		return err
	}
	if mode == wheelInstall {
		return c.downloadWheel(ctx)
	}
	return c.buildSource(ctx)
}

const wheelScript = `
address=$1 file=$2 sum=$3
mkdir -p "$(dirname "$file")"
curl --fail --silent --show-error --location --globoff --connect-timeout 30 --speed-limit 1000 --speed-time 120 --output "$file.part" "$address"
if [[ $(sha256sum <"$file.part") != "$sum "* ]]; then
  echo "Its checksum is not the one that init found, so it is damaged or has been replaced."
  exit 1
fi
mv -f "$file.part" "$file"
echo "Downloaded and verified $file."`

// wheelFile is "" outside wheel mode.
func (c *Chain) wheelFile() string {
	if c.state.Wheel.URL == "" {
		return ""
	}
	return c.onCluster(wheelFolder, c.state.Wheel.fileName())
}

func (c *Chain) downloadWheel(ctx context.Context) error {
	task := slurm.Task{Name: "wheel", Folder: c.onCluster(), Args: bash(wheelScript, c.state.Wheel.URL, c.wheelFile(), c.state.Wheel.SHA256)}
	if err := c.retryTask(ctx, task); err != nil {
		return fmt.Errorf("cannot download %s on the cluster: %w", c.state.Wheel.URL, err)
	}
	return nil
}

// The outer shell dies when Slurm cancels the job, even if the build answers that by exiting with 0.
const buildScript = `bash -e -o pipefail -c "$1"; echo "The build has ended."`

func (c *Chain) buildSource(ctx context.Context) error {
	source := c.onCluster(sourceFolder)
	cache := path.Join(c.state.Root, "ccache-"+string(c.Architecture))
	if _, err := c.workspace().Output(ctx, `mkdir -p "$1"; cd "$2"`, cache, source); err != nil {
		return fmt.Errorf("the source is gone, as it is once a chain has passed; run sync again: %w", err)
	}
	container := []string{
		"--container-image=" + c.state.Image.File, "--container-mounts=" + source + ":" + source + "," + cache + ":" + cache,
		"--container-workdir=" + source, "--container-writable", "--no-container-mount-home",
	}
	// These are set within the container, where the image's own would win. Each chain builds
	// in another folder, which ccache must ignore to find anything.
	env := slices.Concat([]string{"env", "CCACHE_DIR=" + cache, "CCACHE_BASEDIR=" + source, "CCACHE_NOHASHDIR=1"}, c.commandEnv())
	args := slices.Concat(c.allocation(buildStage, c.Stages.Build).Srun(), container, env, bash(buildScript, c.Stages.Build.Command))
	if err := c.runTask(ctx, slurm.Task{Name: buildStage, Folder: source, Args: args}); err != nil {
		return fmt.Errorf("the build did not succeed: %w", err)
	}
	return nil
}
