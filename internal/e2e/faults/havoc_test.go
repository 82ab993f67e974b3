package faults

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"sweepbot/internal/fake"
)

const (
	// A burst of kills starts with an ambush. After it the bot is left alone, to see how soon it resumes.
	killsPerBurst = 4
	// The longest pause between two turns, and that a replica stays down.
	longestGap, longestOutage = 600 * time.Millisecond, 600 * time.Millisecond
)

// wreakHavoc spreads the kills over the commands, and returns how long work took to resume after each burst.
func (tr *trial) wreakHavoc() (resumptions []time.Duration) {
	tr.Helper()
	dice := dice(havocDice)
	for kill := 1; kill <= tr.kills; kill++ {
		share := kill * tr.commandsInAll() / (tr.kills + 1)
		tr.giveTurns(dice, nil, func() bool { return len(tr.latest.Load().commands) >= share })
		if kill%killsPerBurst != 1 || !tr.ambushSender(dice) {
			tr.bots.kill(dice.IntN(len(tr.bots.replicas)))
		}
		pause(tr.ctx, upTo(dice, longestOutage))
		restarted := time.Now()
		if tr.bots.restart(); kill%killsPerBurst == 0 {
			tr.awaitResumption()
			resumptions = append(resumptions, time.Since(restarted))
		}
		tr.stopIfFailed()
	}
	close(tr.turns)
	return resumptions
}

// giveTurns lets people act until it has been enough, or returns early what comes from senders.
func (tr *trial) giveTurns(dice *rand.Rand, senders <-chan heldRequest, enough func() bool) heldRequest {
	for tr.ctx.Err() == nil {
		select {
		case tr.turns <- struct{}{}:
		default:
		}
		select {
		case held := <-senders:
			return held
		case <-time.After(upTo(dice, longestGap)):
		}
		if enough() {
			break
		}
	}
	return nil
}

// heldRequest is a dispatch or re-run that the simulator accepts once this is closed.
type heldRequest chan struct{}

// ambushSender kills the bot in the middle of its next dispatch or re-run, and reports false if none comes.
func (tr *trial) ambushSender(dice *rand.Rand) bool {
	began := time.Now()
	held := tr.giveTurns(dice, tr.senders, func() bool { return time.Since(began) > attention })
	if held == nil {
		return false
	}
	tr.bots.killAll() // A request does not tell which replica sent it.
	tr.ambushes++
	close(held)
	return true
}

// awaitResumption waits until the bot has done all that it owes now.
func (tr *trial) awaitResumption() {
	tr.Helper()
	s, _ := tr.await(patience, func(*scene) bool { return true })
	owed, began := s.overdue(), time.Now()
	var last []string
	end, resumed := tr.await(patience, func(s *scene) bool {
		still := s.overdue()
		last, owed = slices.Clone(owed), slices.DeleteFunc(owed, func(debt string) bool { return !slices.Contains(still, debt) })
		return len(owed) == 0
	})
	if tr.stopIfFailed(); !resumed {
		tr.Fatalf("seed %d: still owed %s after a restart: %q\n%s", *seed, patience, owed, end.summariesNamedIn(owed))
	} else if took := time.Since(began); took > resumeBound/2 {
		tr.Logf("%s: %.0f s after a restart for %q", time.Now().Format(time.TimeOnly), took.Seconds(), last)
	}
}

// stackDecks decides the fate of each write that must happen only once. Chaos alone would hit too few.
func (tr *trial) stackDecks() {
	hub, dice := tr.hub, dice(deckDice)
	fates := []struct {
		cards int
		deal  func(fake.Route)
	}{
		{23, func(r fake.Route) { hub.Before(r, 1, tr.holdForAmbush) }},
		{2, func(r fake.Route) { hub.LoseReply(r, 1, fake.Hangup) }},
		{2, func(r fake.Route) { hub.LoseReply(r, 1, http.StatusBadGateway) }},
		{2, func(r fake.Route) { hub.Before(r, 1, func() { hub.Throttle(http.StatusTooManyRequests, time.Second) }) }},
		{1, func(r fake.Route) { hub.LoseReply(r, 1, fake.Empty) }},
		{1, func(r fake.Route) { hub.LoseReply(r, 1, fake.HTML) }},
		{1, func(r fake.Route) { hub.Fail(r, 1, http.StatusInternalServerError) }},
	}
	var deck []func(fake.Route)
	for _, fate := range fates {
		deck = append(deck, slices.Repeat([]func(fake.Route){fate.deal}, fate.cards)...)
	}
	for _, route := range []fake.Route{fake.RouteDispatch, fake.RouteRerun} {
		tr.Cleanup(func() { hub.WithdrawFaults(route) }) // There are more cards than sends.
		for dealt := 0; dealt < 2*tr.commandsInAll(); dealt += len(deck) {
			for _, card := range dice.Perm(len(deck)) {
				deck[card](route)
			}
		}
	}
}

// holdForAmbush keeps a request waiting while its sender is killed, if an ambush is laid.
func (tr *trial) holdForAmbush() {
	held := make(heldRequest)
	select {
	case tr.senders <- held:
		<-held
	default:
	}
}
