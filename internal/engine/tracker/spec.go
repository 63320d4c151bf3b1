package tracker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/rowstep/rowstep/internal/record"
)

// Spec is all about an import that never changes. It is stored as JSON.
type Spec struct {
	Format   int    `json:"format"`
	ID       string `json:"id"`
	Identity string `json:"identity"`
	Importer string `json:"importer"`
	File     string `json:"file"`
	FileHash string `json:"file_hash,omitempty"` // for an upload with a key
	// Line names the list in which the import waits for its turn; "" if it need not.
	Line string `json:"line,omitempty"`
	// Targets names the databases that it writes to, if a [Keeper] has the import. A Redis
	// serves one deployment, but a store in a folder serves all of its user's projects.
	Targets []string `json:"targets,omitempty"`

	Steps    []StepSpec     `json:"steps"`
	Rows     int            `json:"rows"`
	Records  int            `json:"records"`
	Links    int            `json:"links"`
	Invalid  int            `json:"invalid,omitempty"`  // rows; format 1 lacks it
	Excluded int            `json:"excluded,omitempty"` // rows, outside Rows
	Bytes    int64          `json:"bytes,omitempty"`    // of the pages before compression; format 1 lacks it
	Layout   *record.Layout `json:"layout"`
	Warnings []string       `json:"warnings,omitempty"`

	Tenant     string            `json:"tenant,omitempty"`
	Params     map[string]string `json:"params,omitempty"`
	Meta       map[string]string `json:"meta,omitempty"`
	JobVersion int               `json:"job_version"`
	DryRun     bool              `json:"dry_run,omitempty"`
	CreatedAt  time.Time         `json:"created_at"`
}

// StepSpec is a step as the uploader knew it.
type StepSpec struct {
	Name   string `json:"name"`
	Undo   bool   `json:"undo,omitempty"`
	Ledger bool   `json:"ledger,omitempty"`
	Once   bool   `json:"once,omitempty"`
	// Ordered means that the step runs in rounds, by the stored depth of each record.
	Ordered bool `json:"ordered,omitempty"`
	// NotTried means that the import is a dry run, in which the step cannot run.
	NotTried bool `json:"not_tried,omitempty"`
}

// Step returns the index of the named step, or -1.
func (s *Spec) Step(name string) int {
	for i := range s.Steps {
		if s.Steps[i].Name == name {
			return i
		}
	}
	return -1
}

// CheckTargets returns an error if the import was made for other databases than these.
func (s *Spec) CheckTargets(targets []string) error {
	if len(s.Targets) == 0 || slices.Equal(s.Targets, targets) {
		return nil
	}
	return fmt.Errorf("import %s wrote to another database: to %s, but the importer now has %s",
		s.ID, strings.Join(s.Targets, " and "), cmp.Or(strings.Join(targets, " and "), "none"))
}

// StandIn returns the index under which the outcomes of steps that run once are kept:
// that of a record on a page of its own, after the last.
func (s *Spec) StandIn() int { return record.Pages(s.Records) * record.PageSize }

// Spec returns an import's spec, which the caller must not change. It may come
// from memory, so it is no proof that the import still exists.
func (t *Tracker) Spec(ctx context.Context, id string) (*Spec, error) {
	if spec, ok := t.specs.Get(id); ok {
		return spec, nil
	}
	if _, err := t.fetch(ctx, id, false); err != nil {
		return nil, err
	}
	data, err := t.rdb.HGet(ctx, key(id, "import"), "spec").Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, ErrGone
	} else if err != nil {
		return nil, err
	}
	spec := &Spec{}
	err = json.Unmarshal(data, spec)
	if spec.Format > format {
		return nil, fmt.Errorf("the import was %w", record.ErrNewerFormat)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	t.specs.Add(id, spec)
	return spec, nil
}
