package web

import (
	"cmp"

	"github.com/rowstep/rowstep/workflow"
)

type deadLettersPage struct {
	Groups []deadLetterGroup
	Next   string
	// Busy is the import that the page is about, or whose rows were just requeued,
	// while it has not finished: rows may yet come back to the list.
	Busy *workflow.Status
}

// A deadLetterGroup is one import's dead letters on a page.
type deadLetterGroup struct {
	Import  *workflow.Status
	Buttons buttons
	Letters []workflow.DeadLetter
}

func showDeadLetters(req *request) error {
	var page deadLettersPage
	// The status is read first. Were it read after the list, a row that died in
	// between would be in neither.
	if id := cmp.Or(req.params.Get("import"), req.params.Get("requeued")); id != "" {
		status, err := req.findImport(id)
		if err == nil && !status.Finished() {
			page.Busy = status
		}
	}
	list, err := findDeadLetters(req)
	if err != nil {
		return err
	}
	page.Next = list.Next
	for i, letter := range list.DeadLetters {
		if i == 0 || letter.Import != list.DeadLetters[i-1].Import {
			status, err := req.findImport(letter.Import)
			if err != nil {
				return err
			}
			page.Groups = append(page.Groups, deadLetterGroup{Import: status, Buttons: req.buttonsFor(status)})
		}
		group := &page.Groups[len(page.Groups)-1]
		group.Letters = append(group.Letters, letter)
	}
	return render(req, req.pageStatus(), "dead-letters", page)
}

func controlDeadLetter(req *request) (err error) {
	if req.status, err = req.findImport(req.params.Get("id")); err != nil {
		return err
	}
	query := req.r.URL.Query()
	if Action(req.params.Get("action")) == Requeue {
		query.Set("requeued", req.status.ID)
	}
	return req.press("dead-letters?"+query.Encode(), showDeadLetters)
}
