package cluster

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
)

const sshdConfig = `ListenAddress 127.0.0.1:%[2]d
HostKey %[1]s/host_key
AuthorizedKeysFile %[1]s/user_key.pub
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
GSSAPIAuthentication yes
GSSAPIStrictAcceptorCheck no
MaxStartups 100
SetEnv "%[3]s"
`

func (c *Cluster) startSSH(ctx context.Context) error {
	ports, err := freePorts(ctx, 1)
	if err != nil {
		return err
	}
	for _, key := range []string{"host_key", "user_key"} {
		if _, err := c.Run(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "throwaway", "-f", key); err != nil {
			return err
		}
	}
	hostKey, err := os.ReadFile(c.path("host_key.pub"))
	if err != nil {
		return err
	}
	c.hostKey = strings.TrimSpace(string(hostKey))
	if err := c.write("sshd_config", fmt.Sprintf(sshdConfig, c.Folder, ports[0], strings.Join(c.Env(), `" "`))); err != nil {
		return err
	}
	_ = os.Mkdir("/run/sshd", 0o755) //nolint:gosec // Only root's sshd needs it, with this mode. It may exist.
	if err := c.serve("sshd", "-D", "-e", "-f", c.path("sshd_config")); err != nil {
		return err
	}
	c.sshPort = ports[0]
	return c.Await(ctx, "sshd", func() bool {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", c.sshAddress())
		return err == nil && connection.Close() == nil
	})
}

func (c *Cluster) sshAddress() string { return fmt.Sprint("127.0.0.1:", c.sshPort) }

// PrivateKey is the file of the one key that sshd accepts.
func (c *Cluster) PrivateKey() string { return c.path("user_key") }

// NewRelay returns a way to sshd that can be cut. It lasts until ctx ends.
func (c *Cluster) NewRelay(ctx context.Context) (*Relay, error) {
	listener, err := listen(ctx)
	if err != nil {
		return nil, err
	}
	relay := &Relay{listener: listener, target: c.sshAddress()}
	context.AfterFunc(ctx, relay.close)
	go relay.serve()
	return relay, nil
}

// Relay passes TCP connections on, and can drop them.
type Relay struct {
	listener net.Listener
	target   string

	mu          sync.Mutex
	connections []net.Conn
	down        bool
	refused     int
}

// Port is where it listens, on 127.0.0.1.
func (r *Relay) Port() int { return r.listener.Addr().(*net.TCPAddr).Port }

// Cut drops every connection, and refuses new ones until Mend.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = true
	for _, connection := range r.connections {
		_ = connection.Close()
	}
	r.connections = nil
}

// Mend accepts connections again.
func (r *Relay) Mend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = false
}

// Refused counts the connections that came while it was cut.
func (r *Relay) Refused() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refused
}

func (r *Relay) close() {
	_ = r.listener.Close()
	r.Cut()
}

func (r *Relay) serve() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.pass(client)
	}
}

func (r *Relay) pass(client net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.down {
		r.refused++
		_ = client.Close()
		return
	}
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", r.target)
	if err != nil {
		_ = client.Close()
		return
	}
	r.connections = append(r.connections, client, server)
	copyTo := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go copyTo(client, server)
	go copyTo(server, client)
}
