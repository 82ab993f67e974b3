package fault

import (
	"errors"
	"fmt"
	"slices"
)

// Schedule holds the injected faults, and knows which have not fired. The zero
// value is empty. Its simulator's lock must guard it.
type Schedule[Route ~string] struct {
	turns   []turn[Route]
	outages []*outage[Route]
}

// turn is a fault for one request.
type turn[Route ~string] struct {
	route Route
	fault Fault
}

// outage is a fault for every request until it has ended.
type outage[Route ~string] struct {
	routes       []Route
	fault        Fault
	fired, ended bool
}

// Add gives the fault to n more requests of a route, after those that have one already.
func (s *Schedule[Route]) Add(route Route, n int, f Fault) {
	s.turns = append(s.turns, slices.Repeat([]turn[Route]{{route, f}}, n)...)
}

// Begin gives the fault to all requests of some routes until end is called.
func (s *Schedule[Route]) Begin(f Fault, routes ...Route) (end func()) {
	o := &outage[Route]{routes: routes, fault: f}
	s.outages = append(s.outages, o)
	return func() { o.ended = true }
}

// Withdraw forgets what Add gave a route and has not fired.
func (s *Schedule[Route]) Withdraw(route Route) {
	s.turns = slices.DeleteFunc(s.turns, func(t turn[Route]) bool { return t.route == route })
}

// Next fires the fault of a request, if it has one. An outage comes first.
func (s *Schedule[Route]) Next(route Route) (f Fault, found bool) {
	for _, o := range s.outages {
		if !o.ended && slices.Contains(o.routes, route) {
			o.fired = true
			return o.fault, true
		}
	}
	i := slices.IndexFunc(s.turns, func(t turn[Route]) bool { return t.route == route })
	if i < 0 {
		return Fault{}, false
	}
	f = s.turns[i].fault
	s.turns = slices.Delete(s.turns, i, i+1)
	return f, true
}

// Unfired names the faults that no request has met, or is nil. A test that leaves one has not tested what it says.
func (s *Schedule[Route]) Unfired() error {
	var errs []error
	left := map[Route]int{}
	var routes []Route
	for _, t := range s.turns {
		if left[t.route] == 0 {
			routes = append(routes, t.route)
		}
		left[t.route]++
	}
	for _, route := range routes {
		errs = append(errs, fmt.Errorf("%d of the faults injected on %q never fired", left[route], route))
	}
	for _, o := range s.outages {
		if !o.fired {
			errs = append(errs, fmt.Errorf("the outage of %q never fired", o.routes))
		}
	}
	return errors.Join(errs...)
}
