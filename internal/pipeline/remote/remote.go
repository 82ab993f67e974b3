// Package remote runs bash scripts on a cluster's login node, through OpenSSH or on this machine.
//
// A script is a constant, and all data reaches it as quoted arguments.
package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"sweepbot/internal/words"
)

// ErrConnection means that the login node could not be reached, or was lost. The script may or may not have run.
var ErrConnection = errors.New("no connection to the login node")

// inherited are the only variables that a script takes from the environment that it starts in.
var inherited = []string{
	"HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER",
	"ENROOT_CONFIG_PATH", "SLURM_CONF", "SLURM_CONF_SERVER", "XDG_RUNTIME_DIR",
}

const (
	// startMark comes before a script's output, and after whatever the account's start-up files print.
	startMark = "sweepbot: output starts\n"
	// sshFailure is the exit status of ssh for its own errors. No script ends with it.
	sshFailure = 255
	maxOutput  = 128 << 20
	// callTimeout bounds a call of Output, which a hung file system would hold for ever.
	callTimeout = 2 * time.Minute
)

// Shell is what every script on a host starts with.
type Shell struct {
	// Setup is bash that runs first, such as "module load slurm".
	Setup string
	Env   map[string]string
}

// Host is a login node. It runs one script at a time.
type Host struct {
	shell Shell
	// command starts a bash there that reads its script from standard input.
	command func(context.Context) *exec.Cmd
	// run runs such a command.
	run   func(*exec.Cmd) error
	close func() error
}

// Local is this machine. Of environ, it passes on only the inherited variables.
func Local(shell Shell, environ []string) *Host {
	allowed := slices.DeleteFunc(slices.Clone(environ), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(inherited, name)
	})
	command := func(ctx context.Context) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "bash", "-s")
		cmd.Env = append([]string{}, allowed...) // A nil list would mean all.
		return cmd
	}
	return &Host{shell: shell, command: command, run: (*exec.Cmd).Run, close: func() error { return nil }}
}

// Close ends the connection.
func (h *Host) Close() error { return h.close() }

// Quote makes each text one word of a shell command.
func Quote(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// program is one compound command. So bash runs none of it unless all has
// arrived, and nothing in it can read the rest from standard input.
func (s Shell) program(script string, args []string) string {
	var env []string
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		env = append(env, "export "+Quote(name+"="+s.Env[name]))
	}
	return fmt.Sprintf(`{
for name in $(compgen -e); do
  case $name in %s) ;; *) unset -v "$name" 2>/dev/null ;; esac
done
eval %s >&2 || { echo "the profile's shell-setup failed" >&2; exit 1; }
%s
printf '\n%%s' %s
(
set -eu -- %s
%s
)
status=$?
exit $((status == %d ? 1 : status))
} </dev/null
`, strings.Join(inherited, "|"), Quote(s.Setup), strings.Join(env, "\n"), Quote(startMark), Quote(args...), script, sshFailure)
}

// Output runs a short script, and returns what it printed.
func (h *Host) Output(ctx context.Context, script string, args ...string) (string, error) {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var output []byte
	err := h.Stream(call, func(r io.Reader) (err error) {
		output, err = io.ReadAll(io.LimitReader(r, maxOutput+1))
		if len(output) > maxOutput {
			return fmt.Errorf("it is larger than %d MiB, the most that sweepbot reads", maxOutput>>20)
		}
		return err
	}, script, args...)
	if err != nil && call.Err() != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%w: it did not answer in %s", ErrConnection, callTimeout)
	}
	return string(output), err
}

// Stream runs a script, and hands its output to read as it comes.
func (h *Host) Stream(ctx context.Context, read func(io.Reader) error, script string, args ...string) error {
	call, abort := context.WithCancel(ctx)
	defer abort()
	var stderr bytes.Buffer
	stdout, sink := io.Pipe()
	cmd := h.command(call)
	cmd.Stdin = strings.NewReader(h.shell.program(script, args))
	cmd.Stdout = sink
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // The shared connection outlives the call, and may hold its pipes.
	ended := make(chan error, 1)
	go func() {
		ended <- h.run(cmd)
		_ = sink.Close()
	}()
	readErr := readAfterMark(stdout, read)
	// A reader that met the end of the output is told nothing new: the script's own failure is then the cause.
	gaveUp := readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, io.ErrUnexpectedEOF)
	if gaveUp {
		abort()
	}
	_, _ = io.Copy(io.Discard, stdout)
	runErr := <-ended
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case gaveUp, runErr == nil, errors.Is(runErr, exec.ErrWaitDelay):
		return readErr
	}
	return failure(runErr, cmd.ProcessState, stderr.String())
}

func readAfterMark(output io.Reader, read func(io.Reader) error) error {
	lines := bufio.NewReader(output)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the account's shell did not run the script; check that it may start bash: %w", err)
		}
		if line == startMark {
			return read(lines)
		}
	}
}

func failure(err error, state *os.ProcessState, stderr string) error {
	said := strings.Join(strings.Fields(stderr[max(len(stderr)-2000, 0):]), " ")
	message := cmp.Or(words.Clip(said, 2000), err.Error())
	if state != nil && (state.ExitCode() == sshFailure || !state.Exited()) {
		return fmt.Errorf("%w: %s", ErrConnection, message)
	}
	return errors.New(message)
}
