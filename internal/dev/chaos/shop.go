//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/dev/chaos/subject"
)

// A shop is the bulk API that the catalog is published to. Like a real one, it
// carries out each Idempotency-Key once.
type shop struct {
	dir string // in which a fault leaves its file

	mu        sync.Mutex
	requests  map[string][]string // the SKUs by key
	published map[string]int      // by SKU: the times published, less the times withdrawn
	repeated  int
	fault     error
}

func newShop(dir string) *shop {
	return &shop{dir: dir, requests: map[string][]string{}, published: map[string]int{}}
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	troubles := map[string]int{
		subject.OutageFile: http.StatusServiceUnavailable, subject.MisconfiguredFile: http.StatusUnauthorized,
	}
	for file, status := range troubles {
		if _, err := os.Stat(filepath.Join(s.dir, file)); err == nil {
			w.WriteHeader(status)
			return
		}
	}
	var body struct{ SKUs []struct{ SKU string } }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		w.WriteHeader(http.StatusBadGateway) // its sender was killed
		return
	}
	var skus []string
	for _, item := range body.SKUs {
		skus = append(skus, item.SKU)
	}
	s.carryOut(r.Header.Get("Idempotency-Key"), skus, r.URL.Path == "/withdraw")
	time.Sleep(20 * time.Millisecond) // so that faults hit between the effect and the reply
}

func (s *shop) carryOut(key string, skus []string, withdraw bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first, seen := s.requests[key]; seen {
		s.repeated++
		if !slices.Equal(first, skus) {
			s.fault = fmt.Errorf("the key %s came with %v and then with %v", key, first, skus)
		}
		return
	}
	s.requests[key] = skus
	for _, sku := range skus {
		if withdraw {
			s.published[sku]--
		} else {
			s.published[sku]++
		}
	}
}

// check sees that each of the SKUs is published that many times.
func (s *shop) check(skus []string, times int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sku := range skus {
		if s.published[sku] != times {
			return fmt.Errorf("%s is published %d times, not %d", sku, s.published[sku], times)
		}
	}
	if len(s.published) != len(skus) {
		return fmt.Errorf("the shop heard of %d products, not %d", len(s.published), len(skus))
	}
	return s.fault
}

// takeRepeated returns how many requests came again since it was last called.
func (s *shop) takeRepeated() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := s.repeated
	s.repeated = 0
	return n
}
