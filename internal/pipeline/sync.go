package pipeline

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"sweepbot/internal/pipeline/slurm"
)

func (c *Chain) planSync() string {
	if isSquashFile(c.state.Variables[imageVariable]) {
		return "Fetch the commit on the cluster, and check the image's file."
	}
	return fmt.Sprintf("Fetch the commit on the cluster. Unless the image is converted already: %s", planJob(c.allocation(syncStage, c.Stages.Sync), c.Stages.Sync.Command))
}

func planJob(allocation slurm.Allocation, command string) string {
	return strings.Join(allocation.Srun(), " ") + planCommand(command)
}

func planCommand(command string) string {
	return "\n  " + strings.ReplaceAll(strings.TrimSpace(command), "\n", "\n  ")
}

// sync puts the commit and the image on the cluster.
func (c *Chain) sync(ctx context.Context) error {
	if _, err := c.enter(ctx); err != nil {
		return err
	}
	if err := c.fetchSource(ctx); err != nil {
		return fmt.Errorf("cannot fetch the commit on the cluster, whose account needs access to %s: %w", c.repositoryAddress(), err)
	}
	if c.state.Image.URI == "" {
		return c.checkGivenImage(ctx)
	}
	// The digest and the architecture tell all that the file depends on.
	file := path.Join(c.state.Root, "images", fmt.Sprintf("%s-%s.sqsh", strings.TrimPrefix(c.state.Image.Digest, "sha256:"), c.Architecture))
	if err := c.convertImage(ctx, file); err != nil {
		return fmt.Errorf("cannot convert the image: %w", err)
	}
	c.state.Image.File = file
	return nil
}

// Submodules and large files are fetched only below the folder that is needed.
const fetchScript = `
folder=$1 address=$2 commit=$3 needed=$4
export GIT_TERMINAL_PROMPT=0 GIT_LFS_SKIP_SMUDGE=1
rm -rf "$folder"
git init --quiet "$folder"
cd "$folder"
git remote add origin "$address"
git fetch --quiet --no-tags --depth=1 origin "$commit"
git checkout --quiet --detach "$commit"
git submodule update --quiet --init --recursive -- "$needed"
if [[ -n $(git ls-files -- ":(attr:filter=lfs)$needed") ]]; then
  git lfs install --local >/dev/null || { echo "The commit has large files, so the login node needs git-lfs."; exit 1; }
  if [[ $needed == . ]]; then git lfs pull; else git lfs pull --include "$needed/**"; fi
fi
echo "Fetched $(git rev-parse HEAD)."`

func (c *Chain) fetchSource(ctx context.Context) error {
	needed := c.Stages.Test.Folder.clean()
	if c.state.Variables[modeVariable] == sourceInstall {
		needed = "."
	}
	args := bash(fetchScript, c.onCluster(sourceFolder), c.repositoryAddress(), c.state.Commit, needed)
	return c.retryTask(ctx, slurm.Task{Name: "fetch", Folder: c.onCluster(), Args: args})
}

func (c *Chain) inspectImage(ctx context.Context, file string) (squashFile, error) {
	output, err := c.workspace().Output(ctx, inspectScript, file)
	return parseSquashFile(output), err
}

func (c *Chain) checkGivenImage(ctx context.Context) error {
	file := c.state.Image.File
	image, err := c.inspectImage(ctx, file)
	if err != nil {
		return err
	}
	if errors.Is(image.check(c.Architecture), errUnknownArchitecture) {
		image, err = c.inspectOnNode(ctx, file, "true")
		if err != nil {
			return fmt.Errorf("cannot inspect %s: %w", file, err)
		}
	}
	if err := image.check(c.Architecture); err != nil {
		return fmt.Errorf("cannot use %s: %w; correct %s", file, err, imageVariable)
	}
	return nil
}

const onNodeScript = `
bash -e -o pipefail -c "$1"
bash -c "$2" bash "$IMAGE_FILE" >"$3"`

// inspectOnNode runs a command in a Slurm job, and then inspects a file there: a node that has enroot has unsquashfs too.
func (c *Chain) inspectOnNode(ctx context.Context, file, command string) (squashFile, error) {
	about := c.onCluster("image.txt")
	task := slurm.Task{
		Name: "image", Folder: c.onCluster(),
		Env:  []string{"IMAGE_URI=" + c.state.Image.URI, "IMAGE_FILE=" + file, "ARCH=" + string(c.Architecture)},
		Args: slices.Concat(c.allocation(syncStage, c.Stages.Sync).Srun(), bash(onNodeScript, command, inspectScript, about)),
	}
	if err := c.retryTask(ctx, task); err != nil {
		return squashFile{}, err
	}
	output, err := c.workspace().Output(ctx, `cat "$1"`, about)
	return parseSquashFile(output), err
}

// A rename shows a whole file or none. A good file is never replaced, since jobs may be reading it.
const publishScript = `
mkdir -p "$(dirname "$2")"
if [[ -e $1 ]]; then mv "$3" "$1" "$2" || [[ -e $2 ]]; fi
rm -f "$1"`

// convertImage converts in the chain's own folder, and moves the file to the shared place only once it has been checked.
func (c *Chain) convertImage(ctx context.Context, file string) error {
	cached, err := c.inspectImage(ctx, file)
	if err != nil {
		return err
	}
	if err := cached.check(c.Architecture); err == nil || errors.Is(err, errUnknownArchitecture) {
		c.printf("The image is converted already: %s", file)
		return nil
	}
	draft := c.onCluster("image.sqsh")
	converted, err := c.inspectOnNode(ctx, draft, `rm -f "$IMAGE_FILE"`+"\n"+c.Stages.Sync.Command)
	if err != nil {
		return err
	}
	if err := converted.check(c.Architecture); err != nil {
		return fmt.Errorf("the converted file of %s is not kept, since %w", c.state.Image.Name, err)
	}
	overwrite := "--no-clobber"
	if cached.exists {
		overwrite = "--force"
	}
	if _, err := c.workspace().Output(ctx, publishScript, draft, file, overwrite); err != nil {
		return err
	}
	c.printf("Converted the image: %s", file)
	return nil
}
