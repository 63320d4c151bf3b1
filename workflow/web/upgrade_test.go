package web_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow/web"
)

// storedVersion tells the job format from an import's items, not from its status.
func (s *site) storedVersion(id string) int {
	s.Helper()
	items, err := s.client.Items(s.Context(), id)
	s.check(err)
	if len(items) == 0 {
		s.Fatal("the import has no items")
	}
	switch enveloped := bytes.Contains(items[0].Payload, []byte(`"metadata"`)); {
	case len(items[0].EntryID) == 26 && !enveloped:
		return 0
	case len(items[0].EntryID) == 27 && items[0].EntryID[0] == '1' && enveloped:
		return 1
	}
	s.Fatalf("job %s has the payload %s", items[0].EntryID, items[0].Payload)
	return -1
}

// TestRollingUpgrade follows the steps in docs/web.md.
func TestRollingUpgrade(t *testing.T) {
	rdb := testserver.Redis(t).Client()
	var imports []string
	upload := func(s *site, header string, want int) {
		t.Helper()
		status := s.with("Enable-Job-Version", header).upload(mixedSheet)
		equal(t, "job_version for "+header, status.JobVersion, want)
		equal(t, "the stored version for "+header, s.storedVersion(status.ID), want)
		imports = append(imports, status.ID)
	}

	// The server stays on version 0, and an import is under way when its worker is replaced.
	before := newSiteOn(t, rdb, web.Options{JobVersion: new(0)})
	upload(before, "", 0)
	stop := before.work()
	for status, err := range before.client.Watch(t.Context(), imports[0]) {
		if before.check(err); status.Done > 1 {
			break
		}
	}
	stop()

	// Clients opt in one by one.
	upload(before, "yes", 1)
	upload(before, "YES", 1)
	upload(before, "", 0)
	before.with("Enable-Job-Version", "maybe").tryUpload(goodSheet).refused(http.StatusBadRequest, "yes or no")

	// The default changes, and one client still holds back.
	after := newSiteOn(t, rdb, web.Options{})
	upload(after, "", 1)
	upload(after, "No", 0)

	after.work()
	for _, id := range imports {
		s := after.wait(id)
		equal(t, fmt.Sprintf("the outcome in version %d", s.JobVersion),
			fmt.Sprintf("%s %d/%d: %d %d %d", s.State, s.Done, s.Total, s.Succeeded, s.Failed, s.Dead), "completed 10/10: 2 2 1")
	}
}
