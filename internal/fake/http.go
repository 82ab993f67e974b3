package fake

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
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
	// root is the API's URL.
	root string
	// holder is the repository whose token came with the call, if one did.
	holder *GitHub
	// lagging is set where a fault says that a list has no entries yet.
	lagging bool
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

func (c *call) pageSize() int {
	if size, _ := strconv.Atoi(c.query.Get("per_page")); size > 0 {
		return min(size, maxPageSize)
	}
	return defaultPageSize
}

// link points the reply to the same call with one parameter changed.
func (c *call) link(relation, parameter, value string) {
	query := maps.Clone(c.query)
	query.Set(parameter, value)
	link := fmt.Sprintf("<%s%s?%s>; rel=%q", c.root, c.URL.EscapedPath(), query.Encode(), relation)
	c.header.Set("Link", strings.Join(append(c.header.Values("Link"), link), ", "))
}

// page returns the part of a list that the call asks for, and links to the others.
func page[T any](c *call, list []T) []T {
	size := c.pageSize()
	number, _ := strconv.Atoi(c.query.Get("page"))
	lastPage := (len(list) + size - 1) / size
	number = min(max(number, 1), lastPage+1)
	if number < lastPage {
		c.link("next", "page", strconv.Itoa(number+1))
		c.link("last", "page", strconv.Itoa(lastPage))
	}
	if number > 1 {
		c.link("prev", "page", strconv.Itoa(number-1))
		c.link("first", "page", "1")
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
func accepted() reply        { return reply{http.StatusAccepted, struct{}{}} }

// apiError is a refusal, in the form that GitHub sends it.
type apiError struct {
	status int
	// retryAfter is in seconds, or 0 for no header.
	retryAfter int
	Message    string `json:"message"`
	Docs       string `json:"documentation_url"`
}

func (e *apiError) Error() string { return e.Message }

func refuse(status int, format string, args ...any) *apiError {
	return &apiError{status: status, Message: fmt.Sprintf(format, args...), Docs: "https://docs.github.com/rest"}
}

func invalid(format string, args ...any) error {
	return refuse(http.StatusUnprocessableEntity, format, args...)
}

var errNotFound = refuse(http.StatusNotFound, "Not Found")

func (c *call) refusal(err error) response {
	refused, ok := errors.AsType[*apiError](err)
	if !ok {
		refused = refuse(http.StatusInternalServerError, "the simulator failed: %v", err)
	}
	if refused.retryAfter > 0 {
		c.header.Set("Retry-After", strconv.Itoa(refused.retryAfter))
	}
	return c.encode(reply{refused.status, refused})
}

// response is a reply that no longer points into the state.
type response struct {
	status int
	body   []byte
}

func (c *call) encode(r reply) response {
	if body, raw := r.body.([]byte); raw || r.body == nil {
		return response{r.status, body}
	}
	c.header.Set("Content-Type", "application/json; charset=utf-8")
	return response{r.status, mustJSON(r.body)}
}

func mustJSON(value any) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err) // Replies and payloads hold only text, finite numbers and times.
	}
	return body
}

// conditional tags the answer to a read, and leaves it out if the client has it.
func (c *call) conditional(r response) response {
	if c.Method != http.MethodGet || r.status != http.StatusOK {
		return r
	}
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(r.body))
	c.header.Set("ETag", "W/"+tag)
	c.header.Set("Cache-Control", "private, max-age=60, s-maxage=60")
	c.header.Set("Vary", "Accept, Authorization, Cookie, X-GitHub-OTP")
	if strings.Contains(c.Header.Get("If-None-Match"), tag) {
		return response{status: http.StatusNotModified}
	}
	return r
}
