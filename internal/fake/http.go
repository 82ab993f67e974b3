package fake

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

const (
	defaultPageSize = 30
	maxPageSize     = 100
)

// call is one request to the API.
type call struct {
	*http.Request
	query url.Values
	body  []byte
	// header is the reply's.
	header http.Header
}

// id reads a number in the path. Anything else gives 0, which names nothing.
func (c *call) id(name string) int64 {
	id, _ := strconv.ParseInt(c.PathValue(name), 10, 64)
	return id
}

func (c *call) decode(target any) error {
	if err := json.Unmarshal(c.body, target); err != nil {
		return refuse(http.StatusBadRequest, "Problems parsing JSON: %v", err)
	}
	return nil
}

// passes reports whether value passes the query's filter of this name, if it has one.
func (c *call) passes(filter, value string) bool {
	return !c.query.Has(filter) || c.query.Get(filter) == value
}

// parseTime reads a time or a date in a query. "" gives the zero time.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, ""} {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, nil
		}
	}
	return time.Time{}, invalid("%q is not an ISO 8601 time", text)
}

// page returns the part of a list that the call asks for, and links to the others.
func page[T any](c *call, list []T) []T {
	size, _ := strconv.Atoi(c.query.Get("per_page"))
	if size <= 0 {
		size = defaultPageSize
	}
	size = min(size, maxPageSize)
	number, _ := strconv.Atoi(c.query.Get("page"))
	lastPage := (len(list) + size - 1) / size
	number = min(max(number, 1), lastPage+1)

	var links []string
	link := func(rel string, to int) {
		query := maps.Clone(c.query)
		query.Set("page", strconv.Itoa(to))
		links = append(links, fmt.Sprintf("<http://%s%s?%s>; rel=%q", c.Host, c.URL.EscapedPath(), query.Encode(), rel))
		c.header.Set("Link", strings.Join(links, ", "))
	}
	if number < lastPage {
		link("next", number+1)
		link("last", lastPage)
	}
	if number > 1 {
		link("prev", number-1)
		link("first", 1)
	}
	return list[min((number-1)*size, len(list)):min(number*size, len(list))]
}

// reply is a status and a body: nil, raw bytes, or a value to send as JSON.
type reply struct {
	status int
	body   any
}

func ok(body any) reply      { return reply{http.StatusOK, body} }
func created(body any) reply { return reply{http.StatusCreated, body} }

// apiError is a refusal, in the form that GitHub sends it.
type apiError struct {
	status  int
	Message string `json:"message"`
	Docs    string `json:"documentation_url"`
}

func (e *apiError) Error() string { return e.Message }

func refuse(status int, format string, args ...any) *apiError {
	return &apiError{status, fmt.Sprintf(format, args...), "https://docs.github.com/rest"}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

var errNotFound = refuse(http.StatusNotFound, "Not Found")

func refusal(err error) reply {
	refused, ok := errors.AsType[*apiError](err)
	if !ok {
		refused = refuse(http.StatusInternalServerError, "the simulator failed: %v", err)
	}
	return reply{refused.status, refused}
}

func (g *GitHub) serve(e endpoint, w http.ResponseWriter, r *http.Request) {
	// The body is read first, so that a hook can kill the client and the request still counts.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	c := &call{Request: r, query: r.URL.Query(), body: body, header: w.Header()}
	answer := g.receive(e.route).around(func() reply { return g.handle(e, c) })
	if err := answer.send(w, r); err != nil {
		panic(http.ErrAbortHandler)
	}
}

func (g *GitHub) handle(e endpoint, c *call) reply {
	defer g.edit()()
	if err := g.app.authorize(c.Request, e.need, g.now()); err != nil {
		return refusal(err)
	}
	answer, err := e.handle(c)
	if err == nil {
		// Under the lock, since the body may point into the state.
		answer, err = answer.encoded(c.header)
	}
	if err != nil {
		return refusal(err)
	}
	return answer
}

func (r reply) encoded(header http.Header) (reply, error) {
	if _, raw := r.body.([]byte); raw || r.body == nil {
		return r, nil
	}
	header.Set("Content-Type", "application/json; charset=utf-8")
	body, err := json.Marshal(r.body)
	return reply{r.status, body}, err
}

func (r reply) send(w http.ResponseWriter, request *http.Request) error {
	r, err := r.encoded(w.Header())
	if err != nil {
		return err
	}
	body, _ := r.body.([]byte)
	if request.Method == http.MethodGet && r.status == http.StatusOK {
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(body))
		w.Header().Set("ETag", tag)
		w.Header().Set("Cache-Control", "private, max-age=60, s-maxage=60")
		w.Header().Set("Vary", "Accept, Authorization")
		if request.Header.Get("If-None-Match") == tag {
			r.status, body = http.StatusNotModified, nil
		}
	}
	w.WriteHeader(r.status)
	if len(body) > 0 {
		_, err = w.Write(body)
	}
	return err
}
