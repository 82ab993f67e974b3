package repo

import (
	"errors"
	"io/fs"
	"math"
	"reflect"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"sweepbot/internal/yamldoc"
)

const (
	localCacheSize = 256 << 20
	// parsedOverhead estimates a syntax tree's memory from the size of its text.
	parsedOverhead = 12
	entryOverhead  = 256
)

// Cache keeps values that never change, such as a blob's content or syntax
// tree, within a bound on their memory. It is safe for concurrent use.
type Cache struct {
	mu          sync.Mutex
	values      *simplelru.LRU[cacheKey, cacheValue]
	size, limit int64
}

type cacheKey struct {
	kind reflect.Type
	id   string
}

type cacheValue struct {
	value any
	size  int64
}

// NewCache makes a cache that holds about limit bytes.
func NewCache(limit int64) *Cache {
	c := &Cache{limit: limit}
	// The only error is for a capacity below one.
	c.values, _ = simplelru.NewLRU(math.MaxInt, func(_ cacheKey, evicted cacheValue) { c.size -= evicted.size })
	return c
}

// Cached returns the value of type T stored under id. On a miss it calls load, which
// returns the value and its size in bytes. Errors are not cached.
func Cached[T any](c *Cache, id string, load func() (T, int64, error)) (T, error) {
	if value, ok := CacheGet[T](c, id); ok {
		return value, nil
	}
	value, size, err := load()
	if err == nil {
		CachePut(c, id, value, size)
	}
	return value, err
}

// CacheGet returns the value of type T stored under id, if there is one.
func CacheGet[T any](c *Cache, id string) (T, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	held, _ := c.values.Get(cacheKey{reflect.TypeFor[T](), id})
	value, ok := held.value.(T)
	return value, ok
}

// CachePut stores a value of size bytes under id.
func CachePut[T any](c *Cache, id string, value T, size int64) {
	key := cacheKey{reflect.TypeFor[T](), id}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values.Remove(key)
	c.values.Add(key, cacheValue{value, size + entryOverhead})
	c.size += size + entryOverhead
	for c.size > c.limit {
		c.values.RemoveOldest()
	}
}

// Derived is Cached in a snapshot's cache. The id must name all that the value depends on.
func Derived[T any](s *Snapshot, id string, load func() (T, int64, error)) (T, error) {
	return Cached(s.cache, id, load)
}

// Parsed returns what parse makes of a file, computed once for each path,
// content and type T. Its errors are those of Read.
func Parsed[T any](s *Snapshot, name string, parse func(content []byte) T) (T, error) {
	file, err := s.Resolve(name)
	if err != nil {
		var none T
		return none, err
	}
	return Cached(s.cache, s.entries[file].ID+":"+name, func() (parsed T, size int64, err error) {
		content, err := s.Read(file)
		if err != nil {
			return parsed, 0, err
		}
		return parse(content), int64(len(content)) * parsedOverhead, nil
	})
}

// YAML parses a file. Invalid YAML gives a *yamldoc.Error; other errors are those of Read.
func (s *Snapshot) YAML(name string) (*yamldoc.Node, error) {
	type outcome struct {
		node    *yamldoc.Node
		fileErr *yamldoc.Error
	}
	parsed, err := Parsed(s, name, func(content []byte) outcome {
		node, fileErr := yamldoc.Parse(name, content)
		return outcome{node, fileErr}
	})
	switch {
	case errors.Is(err, ErrTooLarge):
		return nil, yamldoc.Errorf(name, 0, "%v", ErrTooLarge)
	case err != nil:
		return nil, err
	case parsed.fileErr != nil:
		return nil, parsed.fileErr
	}
	return parsed.node, nil
}

// OptionalYAML is YAML for a file that may be absent, which gives a nil node.
func (s *Snapshot) OptionalYAML(name string) (*yamldoc.Node, error) {
	node, err := s.YAML(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return node, err
}
