package workflow_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

func TestKeyMakesAnUploadIdempotent(t *testing.T) {
	onBothStores(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: pass})
		opts := workflow.SubmitOptions{Key: "week-1"}
		ids := make(chan string, 4)
		for range cap(ids) {
			go func() {
				s, err := r.Submit(r.ctx, imp, strings.NewReader(numbered(3)), opts)
				if err != nil {
					s = &workflow.Status{ID: err.Error()}
				}
				ids <- s.ID
			}()
		}
		first := <-ids
		wantList(r.t, "IDs", []string{<-ids, <-ids, <-ids}, first, first, first)

		_, err := r.Submit(r.ctx, imp, strings.NewReader(numbered(4)), opts)
		r.wantError(err, workflow.ErrConflict, "another file")
		otherShop := workflow.SubmitOptions{Key: opts.Key, Params: map[string]string{"shop": "b"}}
		_, err = r.Submit(r.ctx, imp, strings.NewReader(numbered(3)), otherShop)
		r.wantError(err, workflow.ErrConflict, "other parameters")
		opts.Tenant = "north"
		if r.submit(imp, numbered(4), opts) == first {
			r.t.Error("a key reaches across tenants")
		}
	})
}

func TestRefusedUploadStoresNothing(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: pass})
		for _, c := range []struct {
			file io.Reader
			opts workflow.SubmitOptions
			kind error
			text string
		}{
			{strings.NewReader("Price\n1\n"), workflow.SubmitOptions{}, workflow.ErrInvalidFile, "SKU"},
			{strings.NewReader(numbered(5000) + `"open`), workflow.SubmitOptions{}, workflow.ErrInvalidFile, "5002"},
			{io.MultiReader(strings.NewReader(numbered(5)), iotest.ErrReader(io.ErrClosedPipe)), workflow.SubmitOptions{},
				io.ErrClosedPipe, ""},
			{nil, workflow.SubmitOptions{MaxErrors: "few"}, workflow.ErrInvalidOption, "max-errors"},
			{nil, workflow.SubmitOptions{JobVersion: new(2)}, workflow.ErrInvalidOption, "job-version"},
			{nil, workflow.SubmitOptions{TraceID: "abc"}, workflow.ErrInvalidOption, "trace-id"},
			{nil, workflow.SubmitOptions{Tenant: strings.Repeat("x", 20_000)}, workflow.ErrInvalidOption, "limit"},
		} {
			_, err := r.Submit(r.ctx, imp, c.file, c.opts)
			r.wantError(err, c.kind, c.text)
		}
		wantList(r.t, "keys", r.importKeys())
	})
}

func TestListFiltersAndPages(t *testing.T) {
	inBubble(t, func(r *rig) {
		imp := r.importer(step{Name: "build", Run: pass})
		var ids []string
		for _, opts := range []workflow.SubmitOptions{
			{Tenant: "north"}, {Tenant: "north", Params: map[string]string{"by": "ops"}}, {Tenant: "south"},
		} {
			ids = append(ids, r.submit(imp, numbered(1), opts))
			time.Sleep(time.Second)
		}
		r.ok(r.Cancel(r.ctx, strings.ToLower(ids[0][:12])))
		list := func(opts workflow.ListOptions) (got []string) {
			all, err := r.List(r.ctx, opts)
			r.check(err)
			for _, s := range all {
				got = append(got, s.ID)
			}
			return got
		}
		wantList(r.t, "a page", list(workflow.ListOptions{Limit: 2}), ids[2], ids[1])
		wantList(r.t, "the next page", list(workflow.ListOptions{Before: ids[1]}), ids[0])
		wantList(r.t, "by tenant", list(workflow.ListOptions{Tenant: "north"}), ids[1], ids[0])
		wantList(r.t, "by parameter", list(workflow.ListOptions{Params: map[string]string{"by": "ops"}}), ids[1])
		wantList(r.t, "by state", list(workflow.ListOptions{State: workflow.Canceled}), ids[0])
		wantList(r.t, "by importer", list(workflow.ListOptions{Importer: "orders"}))
		if _, err := r.Status(r.ctx, ids[0][:3]); !errors.Is(err, workflow.ErrNotFound) ||
			!strings.Contains(err.Error(), "several") {
			r.t.Errorf("an ambiguous prefix: %v", err)
		}
	})
}
