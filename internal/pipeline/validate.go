package pipeline

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"sweepbot/internal/pipeline/remote"
)

func (c *Chain) planValidate() string {
	where := "this machine"
	if c.Transport != Local {
		where = fmt.Sprintf("%s (%s)", c.Host, c.Transport)
	}
	return fmt.Sprintf("Check the variables, and on %s the partition %s and the folder %s.", where, c.Partition, c.Storage)
}

// validate refuses what would fail later, before anything is spent. It leaves the chain's empty folder on the cluster.
func (c *Chain) validate(ctx context.Context) error {
	if err := c.readVariables(); err != nil {
		return err
	}
	for _, name := range variableNames() {
		if value := c.state.Variables[name]; value != "" {
			c.printf("%s = %s", name, strings.ReplaceAll(value, "\n", " "))
		}
	}
	if err := c.checkDatabase(ctx); err != nil {
		return err
	}
	if err := c.connect(); err != nil {
		return fmt.Errorf("%s: %w", c.KeyVariable, err)
	}
	root, err := c.checkCluster(ctx)
	if err != nil {
		return err
	}
	if err := c.checkAllocations(ctx); err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%s-%s", time.Now().UTC().Format("20060102-150405"), c.GPU, strings.ToLower(rand.Text()[:8]))
	folder := path.Join(root, runsFolder, name)
	if _, err := c.workspace().Output(ctx, `mkdir -p "$1/output"; touch "$1/heartbeat"`, folder); err != nil {
		return err
	}
	c.state.Root = root
	c.state.Folder = folder
	c.printf("The chain's folder on the cluster is %s.", folder)
	return c.workspace().StopOrphans(ctx)
}

// checkDatabase leaves alone one that only another runner has to reach.
func (c *Chain) checkDatabase(ctx context.Context) error {
	if c.Env[databaseVariable] == "" || c.state.Pipeline != "" && c.Stages.Analyze.Runner != c.Stages.Validation.Runner {
		return nil
	}
	db, err := c.openDatabase(ctx)
	if err != nil {
		return err
	}
	return db.Close()
}

// runsFolder holds the chains' folders, within the account's.
const runsFolder = "runs"

func (c *Chain) readVariables() error {
	values, err := c.Profiles.readVariables(c.Env)
	if err != nil {
		return err
	}
	c.state.Variables = values
	return c.checkChoices(values)
}

// checkChoices refuses variables that do not fit each other, or the profile.
func (c *Chain) checkChoices(v Variables) error {
	var errs []error
	refuse := func(wrong bool, format string, args ...any) {
		if wrong {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	refuse(v[listVariable] == "", "no tests are named; set %s, or give it a default under variables in the profiles", listVariable)
	refuse(v[wheelVariable] != "" && v[modeVariable] != wheelInstall, "%s is set, but %s is %s; clear the first, or set the second to wheel", wheelVariable, modeVariable, v[modeVariable])
	refuse(v[modeVariable] == wheelInstall && v[wheelVariable] == "" && c.Source.Wheels == "",
		"wheel mode needs %s, or source.wheels in the profiles; or set %s to source or none", wheelVariable, modeVariable)
	refuse(v[modeVariable] == sourceInstall && c.Stages.Build.Command == "", "source mode needs stages.build.command in the profiles")
	refuse(v[imageVariable] == "" && c.Source.ImageFile == "", "no image is named; set %s, or source.image-file in the profiles", imageVariable)
	refuse(isSquashFile(v[imageVariable]) != path.IsAbs(v[imageVariable]), "%s must be an image's name, or the absolute path of a .sqsh file on the cluster", imageVariable)
	refuse(v[forkVariable] == "false" && !strings.EqualFold(v[repositoryVariable], string(c.Source.Repository)),
		"%s is false, but %s is not %s; change one", forkVariable, repositoryVariable, c.Source.Repository)
	refuse(v[userVariable] != "" && c.Transport == Local && v[userVariable] != c.Env["USER"] && v[userVariable] != c.Profiles.Defaults[userVariable],
		"%s cannot apply to %s, whose runner is on the login node; unset it, or leave that GPU out", userVariable, c.GPU)
	refuse(c.state.Pipeline != "" && v.timeout() > Variables(c.Profiles.Defaults).timeout(),
		"%s is above its default, from which GitLab's own limit was set; raise it under variables in the profiles, and generate again", timeoutVariable)
	refuse(v[writeVariable] == "true" && c.Env[databaseVariable] == "",
		"%s is true, but no database is named; set %s to sweepbot's, or %[1]s to false", writeVariable, databaseVariable)
	return errors.Join(errs...)
}

// The folder is given by its real path, which is how Slurm reports a job's.
const checkScript = `
for program in git tar curl sha256sum setsid sinfo srun squeue scancel; do
  command -v "$program" >/dev/null || { echo "$program is not on its PATH; add it with shell-setup in the profile" >&2; exit 1; }
done
[[ -d $1 ]] || { echo "it has no folder $1; make it, or correct storage in the profile" >&2; exit 1; }
partitions=$(sinfo --all --noheader --format=%R)
for partition in ${2//,/ }; do
  grep -qxF "$partition" <<<"$partitions" || { echo "it has no partition $partition, only:" $partitions >&2; exit 1; }
done
root=$1/sweepbot-$(id -un)
mkdir -p "$root"
cd "$root"
pwd -P`

// checkCluster returns the account's folder. It does not wait long for a cluster that it has never reached.
func (c *Chain) checkCluster(ctx context.Context) (root string, err error) {
	err = c.retry(ctx, func() (err error) {
		root, err = c.host.Output(ctx, checkScript, string(c.Storage), string(c.Partition))
		if err != nil && !errors.Is(err, remote.ErrConnection) {
			return finalError{fmt.Errorf("the cluster is not ready: %w", err)}
		}
		return c.explainLogin(err)
	})
	return strings.TrimSpace(root), err
}

// explainLogin adds the way out to ssh's words.
func (c *Chain) explainLogin(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "Host key verification failed"):
		return finalError{fmt.Errorf("the key of %s is not the profile's host-key; if the cluster's operators confirm that it has changed, update the profile", c.Host)}
	case !strings.Contains(err.Error(), "Permission denied"):
		return fmt.Errorf("%w; check host and port in the profile, and that the runner's network reaches them", err)
	case c.Transport == Kerberos:
		return finalError{fmt.Errorf("%w; get a ticket with kinit, or name a keytab in KRB5_CLIENT_KTNAME, and check the user", err)}
	}
	return finalError{fmt.Errorf("%w; check the user, and that %s holds a key with no passphrase that the cluster accepts", err, c.KeyVariable)}
}
