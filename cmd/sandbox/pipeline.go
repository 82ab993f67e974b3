package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"sweepbot/internal/fake/cluster"
	"sweepbot/internal/pipeline"
)

// tryPipeline runs the multi-node pipeline's chains on a throwaway cluster, and keeps their files in a temporary folder.
func tryPipeline(ctx context.Context, variables []string, out io.Writer) error {
	fmt.Fprintln(out, "Starting a real Slurm and sshd on loopback. enroot and the measurements are simulated, and there is no GPU.")
	c, err := cluster.Start(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	folder, err := os.MkdirTemp("", "sweepbot-pipeline-")
	if err != nil {
		return err
	}
	file := filepath.Join(folder, "clusters.yml")
	if err := os.WriteFile(file, []byte(c.Profiles(c.Storage, nil)), 0o600); err != nil {
		return err
	}
	profiles, err := pipeline.Load(file)
	if err != nil {
		return err
	}
	env := pipeline.EnvironmentOf(append(c.Env(), "SSH_PRIVATE_KEY="+c.PrivateKey(), "SWEEPBOT_DATABASE="+filepath.Join(folder, "sweepbot.db")))
	if err := profiles.Assign(env, variables); err != nil {
		return err
	}
	picked, err := profiles.Selected(env)
	if err != nil {
		return err
	}
	log := pipeline.NewLog(out)
	errs := make([]error, len(picked))
	var chains sync.WaitGroup
	for i, profile := range picked {
		chain := pipeline.Chain{Profile: profile, Profiles: profiles, Folder: filepath.Join(folder, profile.GPU), Env: env, Log: log.Prefixed(profile.GPU + " | ")}
		chains.Go(func() { errs[i] = chain.Run(ctx, pipeline.StageNames()[0]) })
	}
	chains.Wait()
	fmt.Fprintf(out, "\nThe profiles, the archives and the database are in %s.\n", folder)
	return errors.Join(errs...)
}
