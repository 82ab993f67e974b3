package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"sweepbot/internal/fake"
	"sweepbot/internal/fake/cluster"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/repo"
	"sweepbot/internal/server"
)

// pull is a pull request to the cluster's project, on a simulated GitHub and GitLab that the bot serves.
type pull struct {
	*site
	hub    *fake.GitHub
	lab    *simulated.GitLab
	number int
	head   string
}

func (s *site) openPull(branch string, changes map[string]string) *pull {
	s.Helper()
	p := &pull{site: s, head: must(s.cluster.Push(s.Context(), branch, changes))(s)}
	settings := fmt.Sprintf("disagg: {project: %s, configs: %s/test_configs}\n", simulated.Project, cluster.TestsFolder)
	p.hub = must(fake.Start(s.Context(), fake.Options{
		Repository: cluster.Repository, Source: filepath.Join(s.cluster.GitFolder(), cluster.Repository+".git"), Base: "main",
		Files: map[string]string{repo.SettingsPath: settings},
	}))(s)
	s.Cleanup(func() { s.ok(p.hub.Close()) })
	p.lab = simulated.Start(s.Context(), simulated.Options{})
	s.Cleanup(p.lab.Close)
	p.serve()
	p.number = must(p.hub.OpenPullRequest(fake.NewPullRequest{Head: fake.Change{Commit: p.head}}))(s).Number
	return p
}

func (p *pull) serve() {
	p.Helper()
	env := p.lab.Env(cluster.Repository)
	ctx, stop := context.WithCancel(context.WithoutCancel(p.Context()))
	bot := must(server.New(ctx, server.Config{
		Credentials: github.Credentials{AppID: fake.AppID, PrivateKey: string(p.hub.PrivateKey()), WebhookSecret: p.hub.WebhookSecret(), APIURL: p.hub.URL()},
		GitLab:      must(gitlab.SettingsFromEnv(func(name string) string { return env[name] }))(p),
		Database:    p.database,
		Log:         zerolog.New(zerolog.SyncWriter(p.Output())).Level(zerolog.WarnLevel),
	}))(p)
	listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))(p)
	done := make(chan error, 1)
	go func() { done <- bot.Serve(ctx, listener) }()
	p.hub.SetWebhookURL("http://" + listener.Addr().String() + github.WebhookRoute)
	p.lab.SetWebhook("http://" + listener.Addr().String() + server.GitLabRoute)
	p.Cleanup(func() {
		p.hub.SetWebhookURL("")
		stop()
		p.ok(cmp.Or(<-done, bot.Close()))
	})
}

// ask returns the pipeline that a comment starts.
func (p *pull) ask(command string) simulated.Pipeline {
	p.Helper()
	must(p.hub.Comment(p.number, fake.Maintainer, command))(p)
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	state, err := p.lab.Wait(ctx, func(s simulated.State) bool { return len(s.Pipelines) > 0 })
	if err != nil {
		p.Fatalf("no pipeline was started: %+v", p.hub.State().BotComments(p.number))
	}
	return state.Pipelines[0]
}

// summary gives the simulated GitLab the jobs and archives of a real run, and returns the bot's last word on it.
func (p *pull) summary(pipeline simulated.Pipeline, output string) (body string) {
	p.Helper()
	for _, gpu := range pipeline.GPUs {
		p.ok(p.lab.Replay(pipeline.ID, gpu, statuses(output, gpu), p.zipOf(p.uploaded(gpu))))
	}
	ctx, cancel := context.WithTimeout(p.Context(), time.Minute)
	defer cancel()
	_, err := p.hub.Wait(ctx, func(s fake.State) bool {
		for _, comment := range s.BotComments(p.number) {
			body = comment.Body
		}
		return strings.Contains(body, "Sweep 1 finished")
	})
	if err != nil {
		p.Fatalf("the sweep did not finish:\n%s", body)
	}
	return body
}
