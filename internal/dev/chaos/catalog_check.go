//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

// catalogCheck holds the tables and the shop to what the catalog must leave there.
type catalogCheck struct {
	*rig
	shop   *shop
	before []string // all that the tables held
}

// catalogWorkload fills the tables, starts the shop and writes the importer's file.
func (r *rig) catalogWorkload(ctx context.Context) (*workload, error) {
	if err := r.db.run(ctx, r.catalog.statements()); err != nil {
		return nil, err
	}
	before, err := testserver.Lines(ctx, r.db.DB, "|", everything...)
	if err != nil {
		return nil, err
	}
	check := &catalogCheck{r, newShop(r.config.Dir), before}
	server := httptest.NewServer(check.shop)
	w := &workload{
		argument: filepath.Join(r.config.Dir, "catalog.yaml"), sheet: r.catalog.sheet(),
		checkImport: check.imported, checkRevert: check.reverted, close: server.Close,
	}
	err = os.WriteFile(w.argument, []byte(r.catalog.yaml(r.db.url, server.URL, r.itemSize)), 0o600)
	if err == nil {
		w.importer, err = spec.Load(w.argument)
	}
	if err != nil {
		server.Close()
		return nil, err
	}
	return w, nil
}

func (c *catalogCheck) imported(ctx context.Context, status *workflow.Status) error {
	skus, size := c.catalog.imported(), c.catalog.size()
	missing := 0
	for i := size; i < 2*size; i++ {
		if c.catalog.stored(i) {
			missing++
		}
	}
	err := errors.Join(
		checkEnd(status, workflow.Completed),
		checkTables(ctx, c.db.DB, byName, c.catalog.expected()),
		c.shop.check(skus, 1))
	if status.Succeeded != len(skus) || status.Failed != size-len(skus) || status.Missing != missing {
		err = errors.Join(err, fmt.Errorf("%d rows succeeded, %d failed and %d were missing, not %d, %d and %d",
			status.Succeeded, status.Failed, status.Missing, len(skus), size-len(skus), missing))
	}
	if err != nil {
		return err
	}
	c.tally.add(importedRows, size)
	c.tally.add(rejectedRows, size-len(skus))
	c.tally.add(upsertsIn(c.target), len(skus))
	c.tally.add(repeatedRequests, c.shop.takeRepeated())
	if size == largeImport {
		c.tally.add(largeImports, 1)
	}
	return nil
}

func (c *catalogCheck) reverted(ctx context.Context, status *workflow.Status) error {
	err := errors.Join(checkEnd(status, workflow.Reverted), checkTables(ctx, c.db.DB, everything, c.before))
	// A request whose answer was lost in a crash is withdrawn only if the import went on and sent it again.
	if !c.revertsUnfinished {
		err = errors.Join(err, c.shop.check(c.catalog.imported(), 0))
	}
	if err != nil {
		return err
	}
	c.tally.add(reverts, 1)
	c.tally.add(repeatedRequests, c.shop.takeRepeated())
	return nil
}
