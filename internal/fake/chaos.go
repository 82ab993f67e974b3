package fake

import (
	"time"

	"sweepbot/internal/fake/fault"
)

// longestDelay bounds how long a reordered webhook lets others overtake it.
const longestDelay = 500 * time.Millisecond

// Chaos makes things go wrong at random. The seed decides the fate of the nth
// webhook and of the nth request. The zero value is none.
type Chaos struct {
	Seed uint64
	// Webhooks is the share of events that are dropped, duplicated or reordered.
	Webhooks float64
	// Requests is the share of API calls and downloads that get a 5xx or a 429, or lose their reply.
	Requests float64
	// BadReplies is the share of the others that get an empty 200, an HTML 200 or a stray 404.
	BadReplies float64
}

// Mishap is one kind of thing that chaos does. Package fault has those of requests.
type Mishap = fault.Mishap

// The mishaps of webhooks, which are equally likely.
const (
	// Dropped is listed as a failed delivery.
	Dropped Mishap = "dropped webhook"
	// Duplicated is sent twice under one GUID.
	Duplicated Mishap = "duplicated webhook"
	Reordered  Mishap = "reordered webhook"
)

type chaos struct {
	Chaos
	// Each has its own dice, so that their interleaving changes neither's sequence.
	webhookDice, requestDice fault.Dice
	counts                   map[Mishap]int
}

// SetChaos replaces the chaos, for all repositories. Chaos{} ends it.
func (g *GitHub) SetChaos(settings Chaos) {
	defer g.edit()()
	g.chaos.Chaos = settings
	g.chaos.webhookDice = fault.NewDice(settings.Seed, 1)
	g.chaos.requestDice = fault.NewDice(settings.Seed, 2)
	if g.chaos.counts == nil {
		g.chaos.counts = map[Mishap]int{}
	}
}

func (c *chaos) count(mishap Mishap) {
	if mishap != "" {
		c.counts[mishap]++
	}
}

func (c *chaos) webhookMishap() Mishap {
	mishap := c.webhookDice.Roll(c.Webhooks, Dropped, Duplicated, Reordered)
	c.count(mishap)
	return mishap
}

func (c *chaos) delay() time.Duration {
	return time.Duration(c.webhookDice.Int64N(int64(longestDelay)))
}

func (c *chaos) requestFault(method string) fault.Fault {
	mishap, f := c.requestDice.Request(method, c.Requests, c.BadReplies)
	c.count(mishap)
	return f
}
