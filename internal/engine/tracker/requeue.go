package tracker

import (
	"context"
	"strconv"
	"strings"
)

const allRecords = "all"

// Requeue asks for dead records of an import under way to run again when that pass
// ends; no records stand for all. It returns a *ConflictError if the pass has ended.
func (t *Tracker) Requeue(ctx context.Context, id string, pass int, records []int) error {
	list := []string{allRecords}
	if len(records) > 0 {
		list = fieldsOf(records)
	}
	_, _, err := run(ctx, t, id, Change{Op: "requeue", Durable: true}, struct {
		Pass    int    `json:"pass"`
		Records string `json:"records"`
	}{pass, strings.Join(list, ",") + ","})
	return err
}

// Requeued returns the records that Requeue has asked for in this pass, or none for all.
func (t *Tracker) Requeued(ctx context.Context, id string) ([]int, error) {
	list, err := t.rdb.HGet(ctx, key(id, "import"), "requeue").Result()
	if err != nil || strings.Contains(list, allRecords) {
		return nil, err
	}
	var records []int
	for text := range strings.SplitSeq(list, ",") {
		if index, err := strconv.Atoi(text); err == nil {
			records = append(records, index)
		}
	}
	return records, nil
}
