package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/rowstep/rowstep/workflow"
)

// maxRestarts is how often one visit can start a file anew after reverting or deleting it.
const maxRestarts = 10

// start submits the form's file, and sends the browser to the import. If the same
// visit has started the same file before, that is the import.
func (req *request) start(s *submission) error {
	began := time.Now().Truncate(time.Millisecond)
	for restart := 0; ; restart++ {
		s.opts.Key = startKey(s, restart)
		status, err := req.submit(s)
		_, importedBefore := errors.AsType[*workflow.AlreadyImportedError](err)
		if errors.Is(err, workflow.ErrConflict) && !importedBefore && restart < maxRestarts {
			continue // the key's import is reverted or deleted
		} else if err != nil {
			return err
		}
		location := "imports/" + status.ID
		if status.CreatedAt.Before(began) {
			location += "?repeated=true"
		}
		redirect(req.w, http.StatusSeeOther, location)
		return nil
	}
}

// startKey is the same for the same file and choices in one visit. The field
// "visit" is a random text that the browser keeps for as long as its tab is open.
func startKey(s *submission, restart int) string {
	if s.fields.Get("visit") == "" {
		return s.opts.Key
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %x %d", s.fields.Encode(), s.hash.Sum(nil), restart))
	return fmt.Sprintf("page-%x", digest[:16])
}
