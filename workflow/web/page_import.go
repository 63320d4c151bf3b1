package web

import (
	"fmt"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type importPage struct {
	*workflow.Status
	Plot *plot
	// Version changes when Failures may have. Finding them reads rows, so a page
	// that refreshes itself says which version it has, and is not sent that again.
	Version  string
	Current  bool
	Failures []workflow.FailureGroup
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
	page.Current = req.params.Get("has") == page.Version
	if !page.Current && page.Unsuccessful() > 0 {
		groups, err := req.client.Failures(req.ctx, s.ID)
		if err != nil {
			return err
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
