//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	bulkRows, bulkSize = 100_000, 100
	bulkConcurrency    = 10
)

const bulkImporter = `name: bulk
columns: [{name: sku, required: true}, {name: stock, type: integer}]
workflow:
  - http:
      url: %s
      records_per_request: %d
      body: {items: {$each: records, sku: "{sku}", stock: "{stock}"}}
      replies: results
      record_id: id
`

// bulk sets bulk requests against bare goroutines, at a server that takes 20 ms.
func (l *lab) bulk() {
	reply := `{"results": [` + strings.Repeat(`{"id": 1, "ok": true},`, bulkSize-1) + `{"id": 1, "ok": true}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		time.Sleep(20 * time.Millisecond)
		_, _ = io.WriteString(w, reply)
	}))
	defer server.Close()

	sheet := []byte("sku,stock\n")
	for i := range bulkRows {
		sheet = fmt.Appendf(sheet, "P-%06d,%d\n", i, i%500)
	}
	sheetPath, importerPath := filepath.Join(l.dir, "bulk.csv"), filepath.Join(l.dir, "bulk.yaml")
	check(os.WriteFile(sheetPath, sheet, 0o644))
	check(os.WriteFile(importerPath, fmt.Appendf(nil, bulkImporter, server.URL, bulkSize), 0o644))

	t := l.inTurn(func() float64 {
		l.flush()
		return finish(l.command(l.stock, "run", importerPath, sheetPath, "--concurrency", strconv.Itoa(bulkConcurrency)), 0)
	}, func() float64 { return seconds(func() { sendByHand(server.URL, sheetPath) }) })
	report("100,000 rows, 100 to a request, 20 ms each, against 10 bare goroutines", "90% of their rate", t[1]/t[0] >= 0.9,
		"%.2f s against %.2f s: %.0f%%", t[0], t[1], 100*t[1]/t[0])
}

// sendByHand is the baseline. It checks no row and keeps no outcome.
func sendByHand(url, path string) {
	type item struct {
		SKU   string `json:"sku"`
		Stock int    `json:"stock"`
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: bulkConcurrency}}
	defer client.CloseIdleConnections()
	requests := make(chan []item, bulkConcurrency)
	var sending sync.WaitGroup
	for range bulkConcurrency {
		sending.Go(func() {
			for items := range requests {
				body := must(json.Marshal(map[string][]item{"items": items}))
				response, err := client.Post(url, "application/json", bytes.NewReader(body))
				check(err)
				var reply struct{ Results []struct{ ID int } }
				check(json.Unmarshal(must(io.ReadAll(response.Body)), &reply))
				check(response.Body.Close())
			}
		})
	}
	var items []item
	for row := range readCSV(path) {
		items = append(items, item{row[0], must(strconv.Atoi(row[1]))})
		if len(items) == bulkSize { // which divides the number of rows
			requests <- items
			items = nil
		}
	}
	close(requests)
	sending.Wait()
}
