// Package cluster starts a throwaway cluster on loopback, for tests and the sandbox.
//
// Slurm, OpenSSH, Kerberos, git and ccache are the real programs. enroot, pyxis and Artifactory
// are simulated, there is no GPU, and the project's harness makes up its measurements.
package cluster

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

//go:embed programs project
var files embed.FS

// Packages are Debian's for the programs that a cluster needs.
const Packages = "slurmctld slurmd slurm-client munge openssh-server openssh-client squashfs-tools ccache gcc curl"

// ErrMissing means that a program is not installed.
var ErrMissing = errors.New("a program is missing")

// Cluster is a running one. The caller must Close it.
type Cluster struct {
	// Folder holds all that it writes, and Storage is the part that profiles name.
	Folder, Storage string

	user    string
	hostKey string
	sshPort int
	// services is the address of the registry and of Artifactory.
	services string
	// stops undo what Start did.
	stops []func()
}

// Start returns once Slurm's nodes are idle and sshd listens.
func Start(ctx context.Context) (*Cluster, error) {
	if err := need(Packages, "slurmctld", "slurmd", "sbatch", "munged", "sshd", "ssh", "mksquashfs", "ccache", "gcc", "curl", "setpriv"); err != nil {
		return nil, err
	}
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	// munge's socket needs a short path.
	folder, err := os.MkdirTemp("/tmp", "sweepbot-cluster-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Folder: folder, Storage: filepath.Join(folder, "storage"), user: me.Username}
	c.stops = append(c.stops, func() { _ = os.RemoveAll(folder) })
	for _, start := range []func(context.Context) error{c.installPrograms, c.startSlurm, c.startSSH, c.startServices, c.makeProject} {
		if err := start(ctx); err != nil {
			c.Close()
			return nil, err
		}
	}
	return c, nil
}

// Close ends the cluster's jobs and processes, and removes its folder.
func (c *Cluster) Close() {
	for _, stop := range slices.Backward(c.stops) {
		stop()
	}
}

func (c *Cluster) path(parts ...string) string {
	return filepath.Join(append([]string{c.Folder}, parts...)...)
}

// find also looks where Debian keeps servers, which is not on every user's PATH.
func find(program string) (string, error) {
	if path, err := exec.LookPath(program); err == nil {
		return path, nil
	}
	return exec.LookPath("/usr/sbin/" + program)
}

func need(packages string, programs ...string) error {
	for _, program := range programs {
		if _, err := find(program); err != nil {
			return fmt.Errorf("%w: %s; on Debian, install %s", ErrMissing, program, packages)
		}
	}
	return nil
}

// Env is what a process on the login node starts with.
func (c *Cluster) Env() []string {
	return []string{
		"PATH=" + c.path("bin") + ":" + os.Getenv("PATH"), "HOME=" + c.path("home"), "USER=" + c.user, "SLURM_CONF=" + c.path("slurm.conf"),
		"KRB5_CONFIG=" + c.path("krb5.conf"), "KRB5_KDC_PROFILE=" + c.path("krb5.conf"), "KRB5_KTNAME=" + c.path("host.keytab"),
		"KRB5CCNAME=" + c.path("tickets"), "KRB5RCACHEDIR=" + c.Folder,
	}
}

func (c *Cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	path, _ := find(program) // Running it tells of one that is missing.
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = c.Env()
	cmd.Dir = c.Folder
	return cmd
}

// Run runs a program on the login node, and returns its output.
func (c *Cluster) Run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := c.command(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (c *Cluster) runAll(ctx context.Context, commands ...[]string) error {
	for _, command := range commands {
		if _, err := c.Run(ctx, command[0], command[1:]...); err != nil {
			return err
		}
	}
	return nil
}

// serve starts a server that lasts until Close.
func (c *Cluster) serve(program string, args ...string) error {
	log, err := os.OpenFile(c.path("servers.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, stop := context.WithCancel(context.Background())
	path, _ := find(program)
	// setpriv ends the server even if this process crashes.
	cmd := c.command(ctx, "setpriv", append([]string{"--pdeathsig=TERM", path}, args...)...)
	cmd.Stdout = log
	cmd.Stderr = log
	// In a group of its own it survives Ctrl-C, and can still cancel the pipeline's jobs.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		stop()
		return err
	}
	c.stops = append(c.stops, func() {
		stop()
		_ = cmd.Wait() // It ends by the signal.
	})
	return nil
}

// Await asks until the answer is yes, for three minutes at most. These programs announce nothing.
func (c *Cluster) Await(ctx context.Context, what string, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			log, _ := os.ReadFile(c.path("servers.log"))
			return fmt.Errorf("waiting for %s: %w; the servers' log ends:\n%s", what, ctx.Err(), log[max(len(log)-2000, 0):])
		case <-time.After(100 * time.Millisecond):
		}
	}
	return nil
}

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
}

// freePorts are for servers that cannot choose their own.
func freePorts(ctx context.Context, n int) ([]int, error) {
	var ports []int
	for range n {
		listener, err := listen(ctx)
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}

func (c *Cluster) write(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(c.path(name)), 0o750); err != nil {
		return err
	}
	return os.WriteFile(c.path(name), []byte(content), 0o600)
}

func (c *Cluster) installPrograms(context.Context) error {
	programs, err := fs.Sub(files, "programs")
	if err != nil {
		return err
	}
	return errors.Join(
		os.CopyFS(c.path("bin"), programs), os.Chmod(c.path("bin", "enroot"), 0o700), os.Chmod(c.path("bin", "srun"), 0o700), //nolint:gosec // They are programs.
		os.Mkdir(c.Storage, 0o750), os.Mkdir(c.path("home"), 0o750),
	)
}
