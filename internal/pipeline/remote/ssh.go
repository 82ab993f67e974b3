package remote

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Login says how to reach a host with OpenSSH.
type Login struct {
	Host string
	Port int
	// User is that of this machine where it is "".
	User string
	// HostKeys are the only ones that are accepted, each as "TYPE BASE64".
	HostKeys []string
	// Kerberos logs in with the caller's ticket, and no key.
	Kerberos bool
	// Key is the text of a private key, or the path of its file. With none, ssh tries its agent and usual files.
	Key string
	// Options are further ones of ssh, as NAME=VALUE. They cannot override ours.
	Options []string
}

// hostAlias is the host's name in our own known_hosts, whatever its address and port.
const hostAlias = "login-node"

// SSH prepares a connection, which calls share and which is made again when it drops. It changes nothing in ~/.ssh.
func SSH(login Login, shell Shell, environ []string) (*Host, error) {
	key, err := login.readKey()
	if err != nil {
		return nil, err
	}
	// The path of a socket has room for about 100 bytes, and a runner's TMPDIR may take most of them.
	folder, err := os.MkdirTemp("/tmp", "sweepbot-ssh-")
	if err != nil {
		return nil, err
	}
	if err := login.writeKnownHosts(folder); err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	ssh := func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "ssh", append(login.arguments(folder), args...)...)
		cmd.Env = environ
		return cmd
	}
	return &Host{
		shell:   shell,
		command: func(ctx context.Context) *exec.Cmd { return ssh(ctx, "--", login.Host, "bash -s") },
		run:     func(cmd *exec.Cmd) error { return runWithKey(cmd, filepath.Join(folder, "key"), key) },
		close: func() error {
			_ = ssh(context.Background(), "-O", "exit", "--", login.Host).Run() // There may be no connection to end.
			return os.RemoveAll(folder)
		},
	}, nil
}

func (l Login) writeKnownHosts(folder string) error {
	var known strings.Builder
	for _, key := range l.HostKeys {
		known.WriteString(hostAlias + " " + key + "\n")
	}
	return os.WriteFile(filepath.Join(folder, "known_hosts"), []byte(known.String()), 0o600)
}

// readKey gives "" where none is to be used. Even a key's file is copied, since GitLab's are readable by all, which ssh refuses.
func (l Login) readKey() (string, error) {
	if l.Kerberos || l.Key == "" {
		return "", nil
	}
	key := l.Key
	if !strings.Contains(key, "PRIVATE KEY") {
		content, err := os.ReadFile(l.Key)
		if err != nil {
			// The error would show the value, which may be a secret.
			return "", errors.New("it holds neither a private key nor the path of a readable file")
		}
		key = string(content)
	}
	// A pasted key often has CRLF, or lacks its last newline, and ssh refuses both.
	return strings.TrimSpace(strings.ReplaceAll(key, "\r", "")) + "\n", nil
}

// runWithKey keeps the key on disk only during a call, since a job that is killed cannot remove it.
func runWithKey(cmd *exec.Cmd, file, key string) error {
	if key == "" {
		return cmd.Run()
	}
	if err := os.WriteFile(file, []byte(key), 0o600); err != nil {
		return err
	}
	defer os.Remove(file)
	return cmd.Run()
}

// arguments rely on ssh taking the first value that it gets for an option.
func (l Login) arguments(folder string) []string {
	options := []string{
		"BatchMode=yes", "LogLevel=ERROR", "ForwardAgent=no", "GSSAPIDelegateCredentials=no",
		"StrictHostKeyChecking=yes", "UpdateHostKeys=no", "CheckHostIP=no", "HostKeyAlias=" + hostAlias,
		"UserKnownHostsFile=" + filepath.Join(folder, "known_hosts"), "GlobalKnownHostsFile=/dev/null",
		"ControlMaster=auto", "ControlPersist=60", "ControlPath=" + filepath.Join(folder, "socket"),
		"ConnectTimeout=15", "ServerAliveInterval=10", "ServerAliveCountMax=3", "Port=" + strconv.Itoa(l.Port),
	}
	if l.User != "" {
		options = append(options, "User="+l.User)
	}
	switch {
	case l.Kerberos:
		options = append(options, "GSSAPIAuthentication=yes", "PreferredAuthentications=gssapi-with-mic")
	case l.Key != "":
		options = append(options, "IdentitiesOnly=yes", "IdentityAgent=none", "IdentityFile="+filepath.Join(folder, "key"))
	}
	args := []string{"-T", "-F", "/dev/null"}
	for _, option := range append(options, l.Options...) {
		args = append(args, "-o", option)
	}
	return args
}
