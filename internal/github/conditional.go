package github

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"math"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	// replyCacheSize bounds the replies that are kept for conditional reads.
	replyCacheSize = 16 << 20
	// replyOverhead estimates the memory of a reply's key and headers.
	replyOverhead = 2 << 10
)

// immutable matches what is asked for by SHA, and kept in the App's other cache.
var immutable = regexp.MustCompile(`/repos/[^/]+/[^/]+/(git/blobs|git/trees|compare|tarball|zipball)/`)

// conditional asks with the ETag of the last reply, since a 304 does not count
// against the rate limit. It always asks, so it never gives a stale answer.
type conditional struct {
	next         http.RoundTripper
	replies      *replyCache
	installation int64
}

func (c conditional) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet || immutable.MatchString(request.URL.Path) {
		return c.next.RoundTrip(request)
	}
	key := replyKey{c.installation, request.URL.String(), request.Header.Get("Accept")}
	last, cached := c.replies.get(key)
	if cached {
		request = request.Clone(request.Context())
		request.Header.Set("If-None-Match", last.header.Get("ETag"))
	}
	response, err := c.next.RoundTrip(request)
	switch {
	case err != nil:
		return nil, err
	case cached && response.StatusCode == http.StatusNotModified:
		_ = response.Body.Close()
		header := last.header.Clone()
		maps.Copy(header, response.Header)
		response.StatusCode = http.StatusOK
		response.Status = "200 OK"
		response.Header = header
		return withBody(response, last.body), nil
	case response.StatusCode != http.StatusOK || response.Header.Get("ETag") == "":
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if fresh := (cachedReply{response.Header.Clone(), body}); !fresh.fullLastPage() {
		c.replies.put(key, fresh)
	}
	return withBody(response, body), nil
}

func withBody(response *http.Response, body []byte) *http.Response {
	response.Body = io.NopCloser(bytes.NewReader(body))
	response.ContentLength = int64(len(body))
	return response
}

type replyKey struct {
	installation int64
	url, accept  string
}

type cachedReply struct {
	header http.Header
	body   []byte
}

func (r cachedReply) size() int { return cap(r.body) + replyOverhead }

// fullLastPage reports whether the list can grow a page while this one keeps its
// ETag. A 304 need not carry the link that would tell us.
func (r cachedReply) fullLastPage() bool {
	var items []json.RawMessage
	return !strings.Contains(r.header.Get("Link"), `rel="next"`) && json.Unmarshal(r.body, &items) == nil && len(items) >= pageSize
}

// replyCache keeps the most recently used replies, within a bound on their bytes.
type replyCache struct {
	mu      sync.Mutex
	replies *simplelru.LRU[replyKey, cachedReply]
	room    int
}

func newReplyCache(limit int) *replyCache {
	c := &replyCache{room: limit}
	// The only error is for a capacity below one.
	c.replies, _ = simplelru.NewLRU(math.MaxInt, func(_ replyKey, evicted cachedReply) { c.room += evicted.size() })
	return c
}

func (c *replyCache) get(key replyKey) (cachedReply, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replies.Get(key)
}

func (c *replyCache) put(key replyKey, reply cachedReply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replies.Remove(key)
	c.replies.Add(key, reply)
	c.room -= reply.size()
	for c.room < 0 {
		c.replies.RemoveOldest()
	}
}
