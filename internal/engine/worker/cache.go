package worker

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A cache keeps values that never change, within a budget in bytes. Items that want
// the same value at once wait for one of them to read it.
type cache[K comparable, V any] struct {
	budget int

	mu      sync.Mutex
	entries *simplelru.LRU[K, *cacheEntry[V]]
	bytes   int
}

type cacheEntry[V any] struct {
	read  sync.Once
	value V
	err   error
	bytes int // guarded by the cache's mu
}

func newCache[K comparable, V any](budget int) *cache[K, V] {
	const mostEntries = 1024
	c := &cache[K, V]{budget: budget}
	// This fails only for a size under 1.
	c.entries, _ = simplelru.NewLRU(mostEntries, func(_ K, e *cacheEntry[V]) { c.bytes -= e.bytes })
	return c
}

// get returns the value for a key. If need be it calls read, which also says how many
// bytes the value holds. The newest value is kept whatever its size.
func (c *cache[K, V]) get(key K, read func() (V, int, error)) (V, error) {
	c.mu.Lock()
	entry, found := c.entries.Get(key)
	if !found {
		entry = &cacheEntry[V]{}
		c.entries.Add(key, entry)
	}
	c.mu.Unlock()

	mine := false
	entry.read.Do(func() {
		mine = true
		var bytes int
		entry.value, bytes, entry.err = read()
		c.account(key, entry, bytes)
	})
	if entry.err != nil && !mine { // the cause may have been the other item's alone
		return c.get(key, read)
	}
	return entry.value, entry.err
}

// has reports whether a value is there or on its way.
func (c *cache[K, V]) has(key K) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries.Contains(key)
}

func (c *cache[K, V]) account(key K, entry *cacheEntry[V], bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, _ := c.entries.Get(key); current != entry {
		return
	}
	if entry.err != nil {
		c.entries.Remove(key)
		return
	}
	entry.bytes = bytes
	c.bytes += bytes
	for c.bytes > c.budget && c.entries.Len() > 1 {
		c.entries.RemoveOldest()
	}
}
