// Command sandbox runs the real bot against a simulated GitHub and GitLab, so that it can
// be tried with no account. It talks to loopback only and runs no benchmark.
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/github"
	"sweepbot/internal/server"
)

type options struct {
	Repo string `placeholder:"DIR" help:"A local clone, which is only read (default: a small example repository)."`
	Base string `placeholder:"REF" help:"The branch to merge into (default: the clone's default branch)."`
	Head string `placeholder:"REF" help:"The pull request's head (default: the working tree)."`
	PR   int    `name:"pr" placeholder:"N" help:"The pull request's number (default: the one in the head's subject line)."`
	Fail string `placeholder:"TEXT" help:"Let the simulated jobs, tests or chains whose name holds this text fail, until they are retried."`
	Slow string `placeholder:"TEXT" help:"Let the simulated jobs or chains whose name holds this text run 15% slower than on the base (default in the example: wren)."`

	Pipeline  bool     `help:"Instead, run the multi-node pipeline on a throwaway local Slurm."`
	Variables []string `name:"variable" sep:"none" placeholder:"NAME=VALUE" help:"A variable of that pipeline."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var o options
	parser := kong.Must(&o, kong.Name("sandbox"), kong.Description("Try sweepbot on a simulated GitHub. Comments are read from standard input, one a line."))
	_, err := parser.Parse(os.Args[1:])
	if err == nil {
		err = run(ctx, o, os.Stdin, os.Stdout, os.Stderr)
	}
	stop()
	if err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, o options, in io.Reader, out, logs io.Writer) error {
	if o.Pipeline {
		return tryPipeline(ctx, o.Variables, out)
	}
	scene, err := loadScene(ctx, o)
	if err != nil {
		return err
	}
	scene.repository.Permissions = map[string]string{"contents": "write", "workflows": "write"} // So that the repairs can be tried.
	clock := new(clock)
	scene.repository.Now = clock.now
	hub, err := fake.Start(ctx, scene.repository)
	if err != nil {
		return err
	}
	defer hub.Close()
	hub.SetAssociation(fake.Maintainer, "MEMBER") // August's gate goes by this.
	folder, err := os.MkdirTemp("", "sweepbot-sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	lab := simulated.Start(ctx, scene.project)
	defer lab.Close()
	labSettings, err := grant(lab, scene)
	if err != nil {
		return err
	}
	machines := runners{
		hub: hub, lab: lab, clock: clock, fail: o.Fail, slow: cmp.Or(o.Slow, scene.slow), failed: map[string]bool{},
		nodes: scene.targets.nodes, ofPull: map[string]bool{},
	}
	if scene.measured != nil {
		if err := machines.makeHistory(scene.measured); err != nil {
			return err
		}
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	address := "http://" + listener.Addr().String()
	bot, err := server.New(ctx, server.Config{
		GitLab: labSettings, PublicURL: address, Now: clock.now,
		Credentials: github.Credentials{AppID: fake.AppID, PrivateKey: string(hub.PrivateKey()), WebhookSecret: hub.WebhookSecret(), APIURL: hub.URL()},
		Database:    filepath.Join(folder, "sweepbot.db"),
		Log:         zerolog.New(zerolog.SyncWriter(logs)).Level(zerolog.WarnLevel),
	})
	if err != nil {
		return err
	}
	defer bot.Close()
	hub.SetWebhookURL(address + github.WebhookRoute)
	lab.SetWebhook(address + server.GitLabRoute)

	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return bot.Serve(ctx, listener) })
	group.Go(func() error {
		defer stop()
		c := conversation{runners: machines, bot: bot, out: out, scene: scene, shown: map[int64]string{}}
		return c.hold(ctx, lines(ctx, in))
	})
	return group.Wait()
}

// lines delivers the input in a way that an interrupt need not wait for.
func lines(ctx context.Context, in io.Reader) <-chan string {
	typed := make(chan string)
	go func() {
		defer close(typed)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			select {
			case typed <- line:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()
	return typed
}
