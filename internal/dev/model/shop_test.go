package model

import (
	"encoding/json"
	"net/http"
	"sync"
)

// A shop is the web API that the step "publish" calls.
type shop struct {
	mu        sync.Mutex
	refused   map[string]bool // by SKU
	onRequest func()          // called before each answer, if set
}

func (s *shop) set(refused map[string]bool, onRequest func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refused, s.onRequest = refused, onRequest
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.onRequest != nil {
		s.onRequest()
	}
	type item struct{ SKU string }
	var body struct {
		item
		Items []item
	}
	_ = json.NewDecoder(r.Body).Decode(&body) // an undo has none
	if s.refused[body.SKU] {
		http.Error(w, "broken", http.StatusInternalServerError)
		return
	}
	type result struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitempty"`
	}
	results := []result{}
	for _, item := range body.Items {
		results = append(results, result{!s.refused[item.SKU], when(s.refused[item.SKU], "refused")})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string][]result{"results": results})
}
