package web

import (
	"fmt"

	"github.com/rowstep/rowstep/workflow"
)

// A standing is what a page says of an import in a word or two. The state alone
// would call an import completed in which no row succeeded.
type standing struct {
	Label string
	Tone  string // a class of the style sheet
}

func standingOf(s *workflow.Status) standing {
	unsuccessful := s.Failed + s.Blocked + s.Dead
	switch {
	case s.State == workflow.Reverted && s.Undone == 0:
		return standing{"Nothing was reverted", "warning"}
	case s.State == workflow.Reverted && s.Applied > 0:
		return standing{"Partly reverted", "warning"}
	case s.Interrupted && s.Undo:
		return standing{"Revert interrupted", "warning"}
	case s.Interrupted:
		return standing{"Interrupted", "warning"}
	case s.Undo && (s.State == workflow.Paused || s.State == workflow.Canceled || s.State == workflow.Failed):
		return standing{"Revert " + string(s.State), string(s.State)}
	case s.State == workflow.Completed && unsuccessful > 0 && s.Succeeded == 0:
		return standing{"No row succeeded", "failed"}
	case s.State == workflow.Completed && unsuccessful > 0:
		return standing{"Completed with problems", "warning"}
	case s.WaitsFor != "" && !s.Finished() && s.State != workflow.Paused:
		return standing{"Waiting its turn", "queued"}
	}
	return standing{sentence(string(s.State)), string(s.State)}
}

// reason says why an import is not moving, if it is not.
func reason(s *workflow.Status) string {
	moves := s.State == workflow.Queued || s.State == workflow.Running || s.State == workflow.Reverting
	if s.Reason == "" && s.Workers == 0 && moves {
		return fmt.Sprintf("no worker is running for %q", s.Importer)
	}
	if s.State == workflow.Canceled && !s.Finished() {
		return "it ends when the calls that are under way have returned"
	}
	return respell(s.Reason)
}
