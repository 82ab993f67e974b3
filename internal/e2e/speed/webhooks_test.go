package speed

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"sweepbot/examples"
	"sweepbot/internal/fake"
	"sweepbot/internal/github"
	"sweepbot/internal/store"
	"sweepbot/internal/testkit"
)

var length = flag.Duration("length", time.Minute, "how long BenchmarkWebhooks sends for")

const (
	// senders bounds the calls in flight, and busyPulls is how many pull requests they are spread over.
	senders, busyPulls = 128, 50
	// burst is how many calls show how fast they can go.
	burst = 2000
)

// BenchmarkWebhooks sends the webhooks of pushes at a steady rate, while the workers check those
// pull requests. Then it kills the bot and looks for each in the database. River alone, with
// no HTTP and no workers, inserts jobs into a database of the same kind to compare with.
func BenchmarkWebhooks(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) {
		webhooks(b, 100, func(t testing.TB) string { return filepath.Join(t.TempDir(), "sweepbot.db") })
	})
	b.Run("postgres", func(b *testing.B) { webhooks(b, 500, testkit.Postgres) })
}

func webhooks(b *testing.B, rate int, newDatabase func(testing.TB) string) {
	interval, count := time.Second/time.Duration(rate), int(length.Seconds()*float64(rate))
	insert := bareInserts(b, newDatabase(b))
	bare, bareBurst := drive(b, count/6+1, interval, insert), drive(b, burst, 0, insert)

	database := newDatabase(b)
	r := newRig(b, fake.Options{Files: examples.Base(), Latency: latency}, database)
	var payloads []string
	for pull := firstPull; pull < firstPull+busyPulls; pull++ {
		r.open(pull, editImage)
		must(r.hub.Push(pull, editImage(r, pull, 1)))(b)
		payloads = append(payloads, r.hub.State().LastDelivery("pull_request", "synchronize").Payload)
	}
	r.settle()

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	var guids []string
	send := func(count int, interval time.Duration) load {
		first := len(guids)
		for i := range count {
			guids = append(guids, fmt.Sprint("load-", first+i))
		}
		return drive(b, count, interval, func(ctx context.Context, i int) error {
			return r.deliver(ctx, client, guids[first+i], payloads[i%len(payloads)])
		})
	}
	var steady load
	cpu := r.bot.cpu()
	for b.Loop() {
		steady = send(count, interval)
	}
	b.ReportMetric(milliseconds(r.bot.cpu()-cpu)/float64(len(guids)), "cpu-ms/hook")
	hookBurst := send(burst, 0)
	r.bot.kill()

	lost := missing(b, database, guids)
	if lost > 0 {
		b.Errorf("%d acknowledged webhooks are not in the database", lost)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(lost), "lost")
	b.ReportMetric(steady.rate, "hooks/s")
	b.ReportMetric(percentile(steady.waits, 50), "p50-ms")
	b.ReportMetric(percentile(steady.waits, 99), "p99-ms")
	b.ReportMetric(percentile(steady.waits, 50)/percentile(bare.waits, 50), "p50/river")
	b.ReportMetric(hookBurst.rate, "burst-hooks/s")
	b.ReportMetric(hookBurst.rate/bareBurst.rate, "burst/river")
}

// load is how some calls went.
type load struct {
	waits []time.Duration
	rate  float64
}

// drive makes calls an interval apart, whether or not earlier ones have ended. Each is
// timed from when it was due, so a stall counts against all that it holds up.
func drive(t testing.TB, count int, interval time.Duration, call func(ctx context.Context, i int) error) load {
	t.Helper()
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(senders)
	waits, start := make([]time.Duration, count), time.Now()
	for i := 0; i < count && ctx.Err() == nil; i++ {
		due := start.Add(time.Duration(i) * interval)
		time.Sleep(time.Until(due))
		group.Go(func() error {
			err := call(ctx, i)
			waits[i] = time.Since(due)
			return err
		})
	}
	ok(t, group.Wait())
	return load{waits, float64(count) / time.Since(start).Seconds()}
}

// deliver sends a pull_request webhook as GitHub would. Any answer but 200 is an error.
func (r *rig) deliver(ctx context.Context, client *http.Client, guid, payload string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.bot.address+github.WebhookRoute, strings.NewReader(payload))
	if err != nil {
		return err
	}
	signature := hmac.New(sha256.New, []byte(r.hub.WebhookSecret()))
	signature.Write([]byte(payload))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", "pull_request")
	request.Header.Set("X-GitHub-Delivery", guid)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

func openStore(t testing.TB, database string) *store.Store {
	db := must(store.Open(t.Context(), database))(t)
	t.Cleanup(func() { ok(t, db.Close()) })
	return db
}

func missing(t testing.TB, database string, guids []string) (count int) {
	db := openStore(t, database)
	for _, guid := range guids {
		if !must(db.Delivered(t.Context(), guid))(t) {
			count++
		}
	}
	return count
}

type bareArgs struct{ ID int }

func (bareArgs) Kind() string { return "bare" }

// bareInserts commits one job a call, with the bot's own pool and durability.
func bareInserts(t testing.TB, database string) func(context.Context, int) error {
	client := must(river.NewClient(openStore(t, database).QueueDriver(), &river.Config{}))(t)
	return func(ctx context.Context, i int) error {
		_, err := client.Insert(ctx, bareArgs{i}, nil)
		return err
	}
}
