package pipeline

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"sweepbot/internal/fake/cluster"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

var (
	// The tests share one cluster, which the first that needs it starts.
	shared      *cluster.Cluster
	startShared = sync.OnceValue(func() (err error) {
		shared, err = cluster.Start(context.Background())
		return err
	})
)

func TestMain(m *testing.M) {
	testkit.Main(m)
	if shared != nil {
		shared.Close()
	}
}

// secret is in the environment of every job, as a CI variable is.
const secret = "glpat-simulated-secret"

// site is a team's use of the cluster: a storage folder, a database, and a folder with the profiles.
type site struct {
	*testing.T
	cluster                   *cluster.Cluster
	relay                     *cluster.Relay
	storage, folder, database string
	env                       []string
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func needs(t *testing.T, err error) {
	t.Helper()
	if os.Getenv("CI") != "true" && (errors.Is(err, cluster.ErrMissing) || errors.Is(err, exec.ErrNotFound)) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func newSite(t *testing.T) *site {
	t.Helper()
	needs(t, startShared())
	t.Parallel()
	s := &site{T: t, cluster: shared, folder: t.TempDir(), database: testkit.Database(t)}
	s.storage = must(os.MkdirTemp(shared.Storage, "site"))(t) //nolint:usetesting // Slurm's jobs may outlast the test.
	s.relay = must(shared.NewRelay(t.Context()))(t)
	// The key is as people paste it: with CRLF, and no last newline.
	key := strings.ReplaceAll(strings.TrimSpace(string(must(os.ReadFile(shared.PrivateKey()))(t))), "\n", "\r\n")
	s.env = append(shared.Env(), "SSH_PRIVATE_KEY="+key, "SWEEPBOT_DATABASE="+s.database, "CI_JOB_TOKEN="+secret, "DEPLOY_TOKEN="+secret,
		"PATH="+filepath.Dir(testkit.Bot(t))+":"+filepath.Join(shared.Folder, "bin")+":"+os.Getenv("PATH"))
	s.ok(os.WriteFile(s.profiles(), []byte(shared.Profiles(s.storage, s.relay)), 0o600))
	return s
}

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) profiles() string { return filepath.Join(s.folder, "clusters.yml") }

// edit replaces a text of the profiles wherever it stands.
func (s *site) edit(old, replacement string) {
	s.Helper()
	text := read(s.profiles())
	s.expectText(text, old)
	s.ok(os.WriteFile(s.profiles(), []byte(strings.ReplaceAll(text, old, replacement)), 0o600))
}

// set adds a line to both clusters' profiles.
func (s *site) set(line string) { s.edit("    architecture:", "    "+line+"\n    architecture:") }

// read gives "" for a file that is missing.
func read(name string) string {
	content, _ := os.ReadFile(name)
	return string(content)
}

// put writes a file in the storage, by which the simulated programs are steered. The result removes it.
func (s *site) put(name, content string) (remove func()) {
	s.Helper()
	name = filepath.Join(s.storage, name)
	s.ok(os.WriteFile(name, []byte(content), 0o600))
	remove = func() { _ = os.Remove(name) }
	s.Cleanup(remove)
	return remove
}

// lines are those that the simulated programs have noted in a file of the storage, sorted.
func (s *site) lines(name string) []string {
	return slices.Sorted(slices.Values(strings.FieldsFunc(read(filepath.Join(s.storage, name)), func(r rune) bool { return r == '\n' })))
}

func (s *site) glob(pattern string) []string {
	return must(filepath.Glob(filepath.Join(s.storage, "sweepbot-*", pattern)))(s)
}

func (s *site) await(what string, done func() bool) {
	s.Helper()
	s.ok(s.cluster.Await(s.Context(), what, done))
}

func (s *site) awaitLines(name string, n int) {
	s.Helper()
	s.await(name, func() bool { return len(s.lines(name)) >= n })
}

// jobs lists the site's Slurm jobs in some states, as "NAME NODES STATE".
func (s *site) jobs(states string) []string {
	s.Helper()
	var jobs []string
	for line := range strings.Lines(must(s.cluster.Run(s.Context(), "squeue", "--noheader", "--states="+states, "--format=%j %D %T|%Z"))(s)) {
		if job, folder, _ := strings.Cut(line, "|"); strings.HasPrefix(folder, s.storage+"/") {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func (s *site) liveJobs() []string { return s.jobs("PENDING,RUNNING") }

func (s *site) expectNoJobs() {
	s.Helper()
	if jobs := s.liveJobs(); jobs != nil {
		s.Errorf("Slurm jobs are left: %q", jobs)
	}
}

func (s *site) expectText(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (s *site) expectLines(got []string, want ...string) {
	s.Helper()
	if !slices.Equal(got, want) {
		s.Errorf("got %q, want %q", got, want)
	}
}

// stored counts the database's results by standing.
func (s *site) stored() map[string]int {
	s.Helper()
	db := must(store.Open(s.Context(), s.database))(s)
	defer db.Close()
	counts := map[string]int{}
	s.ok(db.EachResult(s.Context(), cluster.Repository, func(r store.Result) error {
		counts[string(r.Standing)]++
		return nil
	}))
	return counts
}

// process is a program in a process group of its own, as a runner starts a job.
type process struct {
	*site
	cmd *exec.Cmd
	log string
}

func (s *site) start(program string, args ...string) *process {
	s.Helper()
	log := must(os.CreateTemp(s.TempDir(), "log"))(s)
	defer log.Close()
	ctx, cancel := context.WithTimeout(s.Context(), 8*time.Minute)
	s.Cleanup(cancel)
	p := &process{site: s, cmd: exec.CommandContext(ctx, program, args...), log: log.Name()}
	p.cmd.Dir = s.folder
	p.cmd.Env = s.env
	p.cmd.Stdout = log
	p.cmd.Stderr = log
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	s.ok(p.cmd.Start())
	s.Cleanup(func() {
		if s.Failed() {
			s.Logf("%s %q printed:\n%s", program, args, p.output())
		}
	})
	return p
}

// run starts bot pipeline run.
func (s *site) run(args ...string) *process {
	s.Helper()
	return s.start(testkit.Bot(s), append([]string{"pipeline", "run", "--profiles", "clusters.yml"}, args...)...)
}

func (p *process) output() string { return read(p.log) }

func (p *process) signal(signal syscall.Signal) {
	p.Helper()
	p.ok(syscall.Kill(-p.cmd.Process.Pid, signal))
}

// ends waits for the process, and checks its exit status and parts of its output. A signal's status is -1.
func (p *process) ends(status int, parts ...string) string {
	p.Helper()
	_ = p.cmd.Wait()
	if got := p.cmd.ProcessState.ExitCode(); got != status {
		p.Fatalf("exit status %d, want %d", got, status)
	}
	p.expectText(p.output(), parts...)
	return p.output()
}

// allText is the content of every file in a folder, and in its tarballs.
func (s *site) allText(folder string) string {
	s.Helper()
	var text bytes.Buffer
	s.ok(filepath.WalkDir(folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !strings.HasSuffix(name, ".tar.gz") {
			text.WriteString(read(name))
			return nil
		}
		files := tar.NewReader(must(gzip.NewReader(strings.NewReader(read(name))))(s))
		for header, err := files.Next(); !errors.Is(err, io.EOF); header, err = files.Next() {
			s.ok(err)
			text.WriteString(header.Name + "\n")
			text.Write(must(io.ReadAll(files))(s))
		}
		return nil
	}))
	return text.String()
}
