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
	// The path of a socket has room for about 100 bytes, and a runner's TMPDIR may take most of them.
	folder, err := os.MkdirTemp("/tmp", "sweepbot-ssh-")
	if err != nil {
		return nil, err
	}
	if err := login.writeFiles(folder); err != nil {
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
		close: func() error {
			_ = ssh(context.Background(), "-O", "exit", "--", login.Host).Run() // There may be no connection to end.
			return os.RemoveAll(folder)
		},
	}, nil
}

func (l Login) holdsKey() bool { return strings.Contains(l.Key, "PRIVATE KEY") }

func (l Login) writeFiles(folder string) error {
	var known strings.Builder
	for _, key := range l.HostKeys {
		known.WriteString(hostAlias + " " + key + "\n")
	}
	if err := os.WriteFile(filepath.Join(folder, "known_hosts"), []byte(known.String()), 0o600); err != nil {
		return err
	}
	if l.Kerberos || l.Key == "" {
		return nil
	}
	key := []byte(l.Key)
	if !l.holdsKey() {
		var err error
		// GitLab's file variables are readable by all, which ssh refuses. The error would show the value, which may be a secret.
		if key, err = os.ReadFile(l.Key); err != nil {
			return errors.New("the SSH key's variable holds neither a private key nor the path of a readable file")
		}
	}
	// A pasted key often has CRLF, or lacks its last newline, and ssh refuses both.
	text := strings.TrimSpace(strings.ReplaceAll(string(key), "\r", "")) + "\n"
	return os.WriteFile(filepath.Join(folder, "key"), []byte(text), 0o600) //nolint:gosec // The folder is our own.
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
