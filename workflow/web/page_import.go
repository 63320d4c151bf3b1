package web

import (
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/workflow"
)

type importPage struct {
	*workflow.Status
	Buttons buttons
	Plot    *plot
	// Repeated says that the user has started this file before, and is back at that import.
	Repeated bool
	// Unserved says that nothing here could run the import again.
	Unserved bool
	// NoUndo names the steps that a revert would leave as they are.
	NoUndo []string
	// MayRetire says that the importer may have a step that acts on missing rows.
	MayRetire bool

	// Version changes when Failures may have. A page that refreshes itself says
	// which version it has, and is not sent that again.
	Version  string
	Current  bool
	Failures []workflow.FailureGroup
	Unread   string // why Failures could not be read
	// OtherCauses counts the groups that are left out of Failures.
	OtherCauses int
}

const causesShown = 20

func showImport(req *request) error {
	s := req.status
	samples, err := req.client.Samples(req.ctx, s.ID)
	if err != nil {
		return err
	}
	page := importPage{
		Status: s, Buttons: req.buttonsFor(s), Plot: newPlot(samples), Version: failureVersion(s),
		Repeated: req.params.boolean("repeated"), MayRetire: true, NoUndo: stepsWithoutUndo(s),
		Unserved: req.isUnserved(s),
	}
	if req.refusal != nil && len(req.refusal.Steps) > 0 { // it may name more, such as the setup
		page.NoUndo = req.refusal.Steps
	}
	if imp := req.importers[s.Importer]; imp != nil {
		page.MayRetire = retires(plan.Of(imp))
	}
	page.Current = req.params.Get("has") == page.Version
	if !page.Current && page.Unsuccessful() > 0 {
		groups, err := req.failuresOf(s)
		if err != nil { // the rest of the page, with its buttons, is still of use
			page.Unread = req.explain(err).Detail
			page.Version = ""
		}
		page.Failures = groups[:min(len(groups), causesShown)]
		page.OtherCauses = len(groups) - len(page.Failures)
	}
	return render(req, req.pageStatus(), "import", page)
}

func retires(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Retires })
}

func controlImport(req *request) error {
	if Action(req.params.Get("action")) == Delete {
		return req.press("../", showImport)
	}
	return req.press(req.status.ID, showImport)
}

func (p importPage) Unsuccessful() int { return p.Failed + p.Blocked + p.Dead }

func (p importPage) Pending() int { return p.Rows - p.Succeeded - p.Unsuccessful() - p.Reverted }

func (p importPage) Took() time.Duration { return p.FinishedAt.Sub(p.CreatedAt) }

// ToneOf returns the class of the style sheet for a step's bar.
func (p importPage) ToneOf(step workflow.StepStatus) string {
	switch {
	case step.State == workflow.StepStopped && p.State == workflow.Failed:
		return "failed"
	case step.State != workflow.StepCompleted || step.Failed == 0:
		return string(step.State)
	case step.Failed == step.Total:
		return "failed"
	}
	return "warning"
}

func stepsWithoutUndo(s *workflow.Status) (names []string) {
	for _, step := range s.Steps {
		if !step.HasUndo && step.Done > 0 && !s.Undo {
			names = append(names, step.Name)
		}
	}
	return names
}
