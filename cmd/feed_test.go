//go:build unix

package cmd

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

// The importer of docs/nightly-feed.md goes through the mornings that the page describes.
func TestTheNightlyFeed(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 10)
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&message)
		heard <- message.Text
	}))
	defer chat.Close()
	s := newSite(t, "", "DATABASE_URL=sqlite:shop.db", "CHAT_URL="+chat.URL)
	page, err := os.ReadFile("../docs/nightly-feed.md")
	must(t, err)
	s.write("feed.yaml", fencedCode.FindStringSubmatch(string(page))[3])
	catalogue := func(products int) {
		sheet := "sku,name,price\n"
		for i := range products {
			sheet += fmt.Sprintf("P-%d,Part %d,1.50\n", i, i)
		}
		s.write("catalogue.csv", sheet)
	}
	const run = "depot run feed.yaml catalogue.csv "

	catalogue(20)
	s.replay(run+"--key monday", "20 new")
	catalogue(19)
	s.replay(run+"--dry-run", "1 missing from the file; nothing was written\nP-19")
	s.replay(run+"--key tuesday", "19 unchanged, 1 missing from the file")
	catalogue(5)
	s.replay(run+"--key wednesday", "catalogue.csv failed … --allow-missing 14")
	if len(heard) != 1 || !strings.Contains(<-heard, "catalogue.csv") {
		t.Errorf("the channel did not hear of the failure, and of that alone")
	}

	id := s.list()[0].ID
	if got := s.status("retry", id, "--allow-missing", "14"); got.Missing != 14 {
		t.Errorf("after the retry: %+v", got)
	}
	s.status("revert", id)
	catalogue(20)
	s.replay(run+"--key thursday", "0 new, 1 changed, 19 unchanged")
}
