package worker

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
)

// cache keeps the pages that several small items share. Records never change, and
// neither do the outcomes that a batch depends on: those from before its barrier.
type cache struct {
	tracker *tracker.Tracker
	pages   *lru.Cache[pageKey, *batchPage]
}

type pageKey struct {
	id               string
	pass, step, page int
}

// batchPage is a page as one batch sees it.
type batchPage struct {
	records  []record.Record
	outcomes *outcome.Page
}

func newCache(t *tracker.Tracker) *cache {
	pages, _ := lru.New[pageKey, *batchPage](16) // fails only for a size under 1
	return &cache{t, pages}
}

// page returns a page. shared says that other items will want it too.
func (c *cache) page(ctx context.Context, spec *tracker.Spec, key pageKey, shared bool) (*batchPage, error) {
	if page, ok := c.pages.Get(key); ok {
		return page, nil
	}
	records, err := c.tracker.Records(ctx, spec, key.page, record.ValuesOnly)
	if err != nil {
		return nil, err
	}
	outcomes, err := c.tracker.Outcomes(ctx, spec, key.page, key.page+1)
	if err != nil {
		return nil, err
	}
	page := &batchPage{records, outcomes[0]}
	if shared {
		c.pages.Add(key, page)
	}
	return page, nil
}
