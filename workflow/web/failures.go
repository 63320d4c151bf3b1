package web

import (
	"fmt"
	"slices"
	"sync"

	"github.com/rowstep/rowstep/workflow"
)

// failureCache keeps the failures of the imports that were looked at last, since
// grouping them reads every row that failed.
type failureCache struct {
	mu      sync.Mutex
	entries []cachedFailures // oldest first
}

type cachedFailures struct {
	id, version string
	groups      []workflow.FailureGroup
}

const importsCached = 8

// failureVersion changes when an import's failures may have.
func failureVersion(s *workflow.Status) string {
	return fmt.Sprintf("%d-%d-%d-%d-%t", s.Pass, s.Failed, s.Blocked, s.Dead, s.Finished())
}

func (req *request) failuresOf(s *workflow.Status) ([]workflow.FailureGroup, error) {
	if groups, ok := req.failures.get(s); ok {
		return groups, nil
	}
	groups, err := req.client.Failures(req.ctx, s.ID)
	if err == nil {
		req.failures.put(s, groups)
	}
	return groups, err
}

func (c *failureCache) get(s *workflow.Status) ([]workflow.FailureGroup, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.entries {
		if entry.id == s.ID && entry.version == failureVersion(s) {
			return entry.groups, true
		}
	}
	return nil, false
}

func (c *failureCache) put(s *workflow.Status, groups []workflow.FailureGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = slices.DeleteFunc(c.entries, func(entry cachedFailures) bool { return entry.id == s.ID })
	if len(c.entries) == importsCached {
		c.entries = slices.Delete(c.entries, 0, 1)
	}
	c.entries = append(c.entries, cachedFailures{s.ID, failureVersion(s), groups})
}
