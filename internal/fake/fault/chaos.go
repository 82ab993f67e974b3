package fault

import (
	"math/rand/v2"
	"net/http"
	"time"
)

// Mishap is one kind of thing that chaos does.
type Mishap string

// The mishaps of requests.
const (
	// ServerError and TooManyRequests, which has Retry-After: 1, are not handled.
	ServerError     Mishap = "server error"
	TooManyRequests Mishap = "too many requests"
	// LostReply is handled, and then gets a 5xx or no answer.
	LostReply Mishap = "lost reply"
	// EmptyReply and HTMLReply are handled, and then get a 200 of that kind.
	EmptyReply Mishap = "empty reply"
	HTMLReply  Mishap = "HTML reply"
	// StrayNotFound is a 404 for something that exists. Only reads get it.
	StrayNotFound Mishap = "stray 404"
)

// Dice choose mishaps. A seed and a stream fix their sequence.
type Dice struct{ *rand.Rand }

// NewDice returns the dice of a seed's stream.
func NewDice(seed, stream uint64) Dice {
	return Dice{rand.New(rand.NewPCG(seed, stream))} //nolint:gosec // It must be repeatable.
}

// Roll returns one of kinds for a share of calls, and otherwise "". With a share of 0, the zero Dice will do.
func (d Dice) Roll(share float64, kinds ...Mishap) Mishap {
	if share == 0 || d.Float64() >= share {
		return ""
	}
	return pick(d, kinds...)
}

// Request decides a request's fate: one share of them fail, and another get a bad reply.
func (d Dice) Request(method string, failures, badReplies float64) (Mishap, Fault) {
	mishap := d.Roll(failures, ServerError, TooManyRequests, LostReply)
	if mishap == "" {
		kinds := []Mishap{EmptyReply, HTMLReply}
		if method == http.MethodGet {
			kinds = append(kinds, StrayNotFound)
		}
		mishap = d.Roll(badReplies, kinds...)
	}
	return mishap, d.faultOf(mishap)
}

func (d Dice) faultOf(mishap Mishap) Fault {
	switch mishap {
	case ServerError:
		return Fault{Status: pick(d, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable), Unhandled: true}
	case TooManyRequests:
		return Fault{Status: http.StatusTooManyRequests, RetryAfter: time.Second, Unhandled: true}
	case LostReply:
		return Fault{Status: pick(d, Hangup, http.StatusBadGateway, http.StatusGatewayTimeout)}
	case EmptyReply:
		return Fault{Status: Empty}
	case HTMLReply:
		return Fault{Status: HTML}
	case StrayNotFound:
		return Fault{Status: http.StatusNotFound, Unhandled: true}
	default:
		return Fault{}
	}
}

func pick[T any](d Dice, choices ...T) T { return choices[d.IntN(len(choices))] }
