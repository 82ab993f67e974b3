package setup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// shutdownTimeout is how long the last response may take to be sent.
const shutdownTimeout = 2 * time.Second

// Register prints a one-time link to out and serves the setup page until the
// App is registered and its credentials are saved, or ctx ends. The listener
// stays open, so that no webhook is refused before the bot takes it over.
func Register(ctx context.Context, listener *net.TCPListener, id Identity, out io.Writer) (Identity, error) {
	if err := id.checkSavable(); err != nil {
		return id, err
	}
	p, err := newPage(id)
	if err != nil {
		return id, err
	}
	fmt.Fprintf(out, "sweepbot has no credentials yet. Open this link to register it with %s:\n\n  %s\n\n", id.WebURL, p.link(LocalURL(listener)))

	web := &http.Server{Handler: p.routes(), ReadTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(keepOpenListener{listener}) }()
	select {
	case err := <-failed:
		return id, err
	case <-ctx.Done():
		err = ctx.Err()
	case done := <-p.registered:
		id = done.Identity
		fmt.Fprintf(out, "The App is registered, and its credentials are in %s. Install it on your repositories:\n\n  %s\n\n", id.File, done.InstallURL)
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	_ = web.Shutdown(shutdownCtx) // Browsers hold spare connections open, which Close then ends.
	closeErr := web.Close()
	<-failed
	return id, errors.Join(err, closeErr, listener.SetDeadline(time.Time{}))
}

// LocalURL is where a browser on the same machine reaches a listener.
func LocalURL(listener net.Listener) string {
	if address, ok := listener.Addr().(*net.TCPAddr); ok && address.IP.IsUnspecified() {
		return fmt.Sprint("http://localhost:", address.Port)
	}
	return "http://" + listener.Addr().String()
}

// keepOpenListener's Close interrupts Accept, but leaves the socket open.
type keepOpenListener struct{ *net.TCPListener }

func (l keepOpenListener) Close() error { return l.SetDeadline(time.Now()) }
