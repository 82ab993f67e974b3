package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/rs/zerolog"

	"sweepbot/internal/github"
	"sweepbot/internal/gitlab"
	"sweepbot/internal/server"
	"sweepbot/internal/setup"
	"sweepbot/internal/store"
)

// serverMemoryLimit has the collector work harder as the heap nears it, where it would let
// that double. With the program's own pages, the server then stays within 256 MiB.
const serverMemoryLimit = 192 << 20

// operatorCommands are for whoever runs the server.
type operatorCommands struct {
	Serve   serveCommand   `cmd:"" help:"Run the GitHub App."`
	Doctor  doctorCommand  `cmd:"" help:"Check the App, its database and its repositories, and say how to fix each problem."`
	Backup  backupCommand  `cmd:"" help:"Copy the SQLite database, also while the server runs."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// serverFlags say which server is meant.
type serverFlags struct {
	Database    string   `default:"sweepbot.db" env:"SWEEPBOT_DATABASE" placeholder:"FILE|URL" help:"A SQLite file, which is made on first start, or a postgres:// URL (default: ${default})."`
	Credentials string   `default:"sweepbot-credentials.json" env:"SWEEPBOT_CREDENTIALS" placeholder:"FILE" help:"Where the setup page keeps the App's credentials (default: ${default})."`
	PublicURL   string   `name:"public-url" env:"SWEEPBOT_PUBLIC_URL" placeholder:"URL" help:"Where GitHub and browsers reach this server."`
	AllowOwner  []string `env:"SWEEPBOT_ALLOW_OWNERS" placeholder:"NAME" help:"Serve only these users and organisations (default: all that install the App)."`
}

// identity finds the credentials, and lays the flags over what came with them.
func (f serverFlags) identity() (setup.Identity, error) {
	id, err := setup.Load(os.Getenv, f.Credentials)
	return f.adjust(id), err
}

func (f serverFlags) adjust(id setup.Identity) setup.Identity {
	id.PublicURL = cmp.Or(strings.TrimRight(f.PublicURL, "/"), id.PublicURL)
	id.AllowedOwners = strings.FieldsFunc(strings.Join(f.AllowOwner, " "), func(r rune) bool { return r == '@' || unicode.IsSpace(r) })
	return id
}

type serveCommand struct {
	Listen   string        `default:"127.0.0.1:8080" env:"SWEEPBOT_LISTEN" help:"The address to listen on."`
	Server   serverFlags   `embed:""`
	CatchUp  time.Duration `default:"2m" env:"SWEEPBOT_CATCH_UP" placeholder:"TIME" help:"How often to look for what no webhook told (default: ${default})."`
	LogLevel string        `default:"info" enum:"debug,info,warn,error" env:"SWEEPBOT_LOG_LEVEL" help:"debug, info, warn or error."`
}

func (serveCommand) Help() string {
	return "Credentials come from GITHUB_APP_INTEGRATION_ID, GITHUB_APP_PRIVATE_KEY and GITHUB_APP_WEBHOOK_SECRET, or else from the credentials file. " +
		"With neither, it prints a link to a page that registers the App. For GitHub Enterprise Server, set GITHUB_WEB_URL or GITHUB_V3_API_URL."
}

func (c serveCommand) Validate() error {
	if c.CatchUp < time.Second {
		return errors.New("--catch-up must be 1s or more")
	}
	return nil
}

func (c serveCommand) Run(ctx context.Context, term console) error {
	// The first signal drains the server, and a second ends it at once.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	defer stop()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(serverMemoryLimit)
	}
	level, err := zerolog.ParseLevel(c.LogLevel)
	if err != nil {
		return err
	}
	log := zerolog.New(term.err).Level(level).With().Timestamp().Logger()
	id, err := c.Server.identity()
	if err != nil {
		return err
	}
	lab, err := gitlab.SettingsFromEnv(os.Getenv)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", c.Listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	defer listener.Close()
	if id.Unregistered {
		id, err = c.register(ctx, listener.(*net.TCPListener), id, term)
		if err != nil {
			return unlessStopped(ctx, err)
		}
	}
	bot, err := server.New(ctx, server.Config{
		Credentials: id.Credentials, GitLab: lab, Database: c.Server.Database, PublicURL: id.PublicURL, CatchUp: c.CatchUp, Log: log,
	})
	if err != nil {
		return unlessStopped(ctx, err)
	}
	defer bot.Close()
	log.Info().Str("version", version()).Str("address", listener.Addr().String()).
		Str("webhook_url", cmp.Or(id.PublicURL, setup.LocalURL(listener))+github.WebhookRoute).Msg("Listening")
	return bot.Serve(ctx, listener)
}

// register tries the database first, so that no App is made for a server that cannot start.
func (c serveCommand) register(ctx context.Context, listener *net.TCPListener, id setup.Identity, term console) (setup.Identity, error) {
	db, err := store.Open(ctx, c.Server.Database)
	if err != nil {
		return id, err
	}
	if err := db.Close(); err != nil {
		return id, err
	}
	id, err = setup.Register(ctx, listener, id, term.out)
	return c.Server.adjust(id), err
}

// unlessStopped drops the error of a start that a signal cut short, which is no failure.
func unlessStopped(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
