package web

import (
	"fmt"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type importPage struct {
	*workflow.Status
	Why  string // it is not moving, if it is not
	Plot *plot
	// Version changes when Failures may have. Finding them reads rows, so a page
	// that refreshes itself says which version it has, and is not sent that again.
	Version  string
	Current  bool
	Failures []workflow.FailureGroup
	Unread   string // why Failures could not be read
	// OtherCauses counts the groups that are left out of Failures.
	OtherCauses int
	// NoUndo names the steps that a revert would leave as they are, if this
	// process knows the importer.
	Known  bool
	NoUndo []string
}

const causesShown = 20

func showImport(req *request) error {
	s := req.status
	samples, err := req.client.Samples(req.ctx, s.ID)
	if err != nil {
		return err
	}
	page := importPage{Status: s, Plot: newPlot(samples), Version: fmt.Sprintf("%d-%d-%d-%d", s.Pass, s.Failed, s.Blocked, s.Dead)}
	if page.Why, err = req.whyStill(); err != nil {
		return err
	}
	page.Current = req.params.Get("has") == page.Version
	if !page.Current && page.Unsuccessful() > 0 {
		groups, err := req.client.Failures(req.ctx, s.ID)
		if err != nil { // the rest of the page, with its buttons, is still of use
			page.Unread, page.Version = req.explain(err).Detail, ""
		}
		page.Failures = groups[:min(len(groups), causesShown)]
		page.OtherCauses = len(groups) - len(page.Failures)
	}
	if imp := req.importers[s.Importer]; imp != nil {
		page.Known = true
		for _, step := range plan.Of(imp).Steps {
			if step.Undo == nil {
				page.NoUndo = append(page.NoUndo, step.Name)
			}
		}
	}
	return render(req, req.pageStatus(), "import", page)
}

// whyStill also finds the back-off of rows, which holds items and not the import,
// and so is not in the status.
func (req *request) whyStill() (string, error) {
	s := req.status
	if why := reason(s); why != "" || s.Finished() || s.Rate > 0 {
		return why, nil
	}
	items, err := req.client.Items(req.ctx, s.ID)
	moving := func(item workflow.Item) bool { return item.State != "waiting" || item.Attempt == 1 }
	if len(items) == 0 || slices.ContainsFunc(items, moving) {
		return "", err
	}
	return "rows that erred will be tried again after a back-off", nil
}

func controlImport(req *request) error {
	if req.params.Get("action") == "delete" {
		return req.press("../", showImport)
	}
	return req.press(req.status.ID, showImport)
}

func (p importPage) Unsuccessful() int { return p.Failed + p.Blocked + p.Dead }

func (p importPage) Pending() int { return p.Rows - p.Succeeded - p.Unsuccessful() - p.Reverted }

func (p importPage) Took() time.Duration { return p.FinishedAt.Sub(p.CreatedAt) }

func (p importPage) CanRetry() bool {
	return p.Finished() && p.State != workflow.Reverted && p.Unsuccessful()+p.Pending() > 0
}

func (p importPage) CanRevert() bool {
	return p.Finished() && (p.State != workflow.Reverted || p.Unsuccessful() > 0) && len(p.NoUndo) < len(p.Steps)
}
