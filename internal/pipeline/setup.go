package pipeline

import (
	"context"
	"fmt"

	"sweepbot/internal/pipeline/slurm"
)

func (c *Chain) planSetup() string {
	if c.Stages.Setup.Command == "" {
		return "Nothing: the profile has no command."
	}
	return "On the login node:" + planCommand(c.Stages.Setup.Command)
}

// setup makes the environment that the harness runs in.
func (c *Chain) setup(ctx context.Context) error {
	if c.Stages.Setup.Command == "" {
		c.printf("Nothing to set up: the profile has no command.")
		return nil
	}
	if _, err := c.enter(ctx); err != nil {
		return err
	}
	if err := c.runTask(ctx, c.harnessTask("setup", `rm -rf "$ENV_DIR"; mkdir "$ENV_DIR"`+"\n"+c.Stages.Setup.Command)); err != nil {
		return fmt.Errorf("the setup command did not succeed: %w", err)
	}
	return nil
}

// harnessTask runs a profile's command in the tests' folder, with the environment's programs first on its PATH.
func (c *Chain) harnessTask(name, command string, env ...string) slurm.Task {
	return slurm.Task{
		Name: name, Folder: c.onCluster(sourceFolder, c.Stages.Test.Folder.clean()),
		Env: append(c.commandEnv(), env...), Args: bash(`PATH=$ENV_DIR/bin:$PATH` + "\n" + command),
	}
}

// commandEnv is all that the commands of build, setup and test are told. None of it is secret.
func (c *Chain) commandEnv() []string {
	v := c.state.Variables
	env := Environment{
		"GPU_TYPE": c.GPU, "ARCH": string(c.Architecture), "STORAGE": string(c.Storage),
		"SLURM_PARTITION": string(c.Partition), "SLURM_ACCOUNT": string(c.Account),
		"COMMIT_HASH": c.state.Commit, "CONTAINER_IMAGE": c.state.Image.File, modeVariable: v[modeVariable],
		"SOURCE_DIR": c.onCluster(sourceFolder), "WORK_DIR": c.onCluster(sourceFolder, c.Stages.Test.Folder.clean()), "ENV_DIR": c.onCluster(envFolder),
		"REPO_DIR": c.onCluster(sourceFolder), "TRTLLM_WHEEL_PATH": c.wheelFile(),
	}
	if v[modeVariable] == noInstall {
		env["REPO_DIR"] = "" // The harness would install it.
	}
	for _, name := range versionVariables {
		if v[name] != "" {
			env[name] = v[name]
		}
	}
	return env.pairs()
}
