package fake

import (
	"io"
	"net/http"
	"time"
)

func (g *GitHub) mount(endpoints []endpoint) {
	for _, e := range endpoints {
		g.router.HandleFunc(e.method+" "+e.path, func(w http.ResponseWriter, r *http.Request) { g.serve(e, w, r) })
	}
}

func (g *GitHub) serve(e endpoint, w http.ResponseWriter, r *http.Request) {
	// The body is read first, so that a hook can kill the client and the request still counts.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	c := &call{Request: r, query: r.URL.Query(), body: body, header: w.Header(), root: g.URL()}
	time.Sleep(g.options.Latency)
	f := g.receive(e, r.Method)
	g.delay(f, r)
	c.lagging = f.Lagging
	var answer response
	if !f.Unhandled {
		answer = g.handle(e, c)
	}
	if f.Status != 0 {
		clear(c.header) // They belong to the reply that is lost.
		if f.Garbles() {
			f.Garble(w)
			return
		}
		answer = c.refusal(refusalOf(f))
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // A client that has gone needs no reply.
}

// handle authenticates a call, and holds an installation to its rate limits.
func (g *GitHub) handle(e endpoint, c *call) response {
	defer g.edit()()
	holder, err := g.app.authenticate(c.Request, e.need, g.now())
	if err != nil {
		return c.refusal(err)
	}
	c.holder = holder
	if holder == nil {
		return g.answer(e, c)
	}
	defer c.holder.reportQuota(c.header)
	if err := c.holder.admit(); err != nil {
		c.holder.traffic.Limited++
		return c.refusal(err)
	}
	answer := g.answer(e, c)
	if answer.status != http.StatusNotModified {
		c.holder.installation.quota.used++
	}
	return answer
}

func (g *GitHub) answer(e endpoint, c *call) response {
	if e.need.permission != "" {
		if c.holder != g || g.installation.excluded {
			return c.refusal(errNotFound)
		}
		if err := g.allows(e.need); err != nil {
			return c.refusal(err)
		}
	}
	result, err := e.handle(c)
	if err != nil {
		return c.refusal(err)
	}
	answer := c.conditional(c.encode(result))
	if answer.status == http.StatusNotModified {
		g.traffic.NotModified[e.route]++
	}
	return answer
}
