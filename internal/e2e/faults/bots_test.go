package faults

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sweepbot/internal/fake"
	simulated "sweepbot/internal/fake/gitlab"
	"sweepbot/internal/server"
	"sweepbot/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// bots are the replicas of `bot serve`, behind a load balancer with no health check.
type bots struct {
	t        *testing.T
	hub      *fake.GitHub
	lab      *simulated.GitLab
	database string
	log      *os.File
	// crashed is told of a process that ends by itself.
	crashed func(error)
	// down takes the webhooks of a replica that is not running, and refuses them.
	down string
	// replicas has nil for one that is not running.
	replicas []*process
	killed   int
}

type process struct {
	*os.Process
	hook  string
	ended chan struct{}
}

// startBots starts one on SQLite or two on PostgreSQL.
func startBots(t *testing.T, hub *fake.GitHub, lab *simulated.GitLab, crashed func(error)) *bots {
	t.Helper()
	b := &bots{t: t, hub: hub, lab: lab, database: testkit.Database(t), crashed: crashed, replicas: make([]*process, 1)}
	if strings.HasPrefix(b.database, "postgres") {
		b.replicas = make([]*process, 2)
	}
	var err error
	b.log, err = os.Create(filepath.Join(t.ArtifactDir(), "bot.log"))
	if err != nil {
		t.Fatal(err)
	}
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	b.down = down.URL
	t.Cleanup(func() {
		b.killAll()
		hub.SetWebhookURLs()
		down.Close()
		if err := b.log.Close(); err != nil {
			t.Error(err)
		}
	})
	b.restart()
	return b
}

// restart starts the replicas that are not running, and returns once they listen.
func (b *bots) restart() {
	b.t.Helper()
	for i, running := range b.replicas {
		if running == nil {
			b.replicas[i] = b.spawn()
			b.route()
		}
	}
}

func (b *bots) spawn() *process {
	b.t.Helper()
	cmd := exec.Command(testkit.Bot(b.t), "serve", "--listen", "127.0.0.1:0", "--catch-up", "2s") //nolint:noctx // Cleanup ends it.
	cmd.Env = append(b.hub.Env(), "SWEEPBOT_DATABASE="+b.database)
	for name, value := range b.lab.Env(fake.Repository) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		b.t.Fatal(err)
	}
	p, output := &process{Process: cmd.Process, ended: make(chan struct{})}, io.TeeReader(stderr, b.log)
	lines := bufio.NewScanner(output)
	for p.hook == "" && lines.Scan() {
		var entry struct {
			WebhookURL string `json:"webhook_url"`
		}
		_ = json.Unmarshal(lines.Bytes(), &entry) // Any other line is passed over.
		p.hook = entry.WebhookURL
	}
	go func() {
		defer close(p.ended)
		_, err := io.Copy(io.Discard, output)
		if err = errors.Join(err, cmd.Wait()); cmd.ProcessState.Exited() {
			b.crashed(fmt.Errorf("bot serve ended by itself, and -artifacts keeps its log: %w", err))
		}
	}()
	return p
}

func (b *bots) route() {
	hooks := make([]string, len(b.replicas))
	for i, p := range b.replicas {
		hooks[i] = b.down
		if p != nil {
			hooks[i] = p.hook
		}
	}
	b.hub.SetWebhookURLs(hooks...)
	root, _, _ := strings.Cut(hooks[0], "/api/")
	b.lab.SetWebhook(root + server.GitLabRoute)
}

// kill is kill -9.
func (b *bots) kill(replica int) {
	p := b.replicas[replica]
	if p == nil {
		return
	}
	b.replicas[replica] = nil
	b.route()
	_ = p.Kill() // One that has ended already has told crashed.
	<-p.ended
	b.killed++
}

func (b *bots) killAll() {
	for replica := range b.replicas {
		b.kill(replica)
	}
}
