package localstore

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/engine/tracker"
)

const (
	// ownerPatience is how long an owner may take to answer, or to let go of an import that has finished.
	ownerPatience = 15 * time.Second
	ownerPoll     = 20 * time.Millisecond
	requestPrefix = "ask-"
)

// A request is an action that another process leaves for an import's owner. The owner
// removes its file once a checkpoint shows the result.
type request struct {
	Action tracker.Action `json:"action"`
	Reason string         `json:"reason,omitempty"`
}

// takeOrAsk makes the process the import's owner, or has the present owner make the
// change. answered means that it is the owner who has dealt with it.
func (w *workingCopy) takeOrAsk(ctx context.Context, change tracker.Change) (answered bool, err error) {
	err = w.take()
	if !errors.Is(err, tracker.ErrElsewhere) || !change.Durable {
		return false, err
	}
	asks := change.Action != "" && change.Action != tracker.ActionDelete
	if !asks && change.Op != "seal" && !w.folder.finished() { // the owner is not about to let go
		return false, err
	}
	var requestFile string
	if asks {
		requestFile = w.folder.path(requestPrefix + rand.Text())
		content, _ := json.Marshal(request{change.Action, change.Reason}) // texts
		if err := replaceFile(requestFile, content); err != nil {
			return false, unwritable(err)
		}
		defer os.Remove(requestFile)
	}
	for deadline := time.Now().Add(ownerPatience); time.Now().Before(deadline); {
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-time.After(ownerPoll):
		}
		if requestFile != "" && !fileExists(requestFile) || change.Op == "seal" && w.folder.started() {
			return true, nil
		}
		if err := w.take(); !errors.Is(err, tracker.ErrElsewhere) {
			return false, err
		}
	}
	return false, tracker.ErrElsewhere
}

// started reports whether the import's upload has ended. Another upload with the same
// key, which would start the import too, has then nothing left to do.
func (f importFolder) started() bool {
	state, err := f.readState()
	return err == nil && !state.Staged
}

func (f importFolder) finished() bool {
	state, err := f.readState()
	return err == nil && !state.ExpiresAt.IsZero()
}

func (f importFolder) requestFiles() []string {
	entries, _ := os.ReadDir(f.dir) // a folder that cannot be read fails the next checkpoint
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), requestPrefix) {
			paths = append(paths, f.path(entry.Name()))
		}
	}
	return paths
}

// serveRequests does what other processes have asked for.
func (w *workingCopy) serveRequests() {
	for _, path := range w.folder.requestFiles() {
		var r request
		content, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(content, &r) != nil {
			continue
		}
		// If the import's state forbids the action, the asker sees that in the checkpoint.
		ran, _ := w.runAsOwner(func() error {
			_, err := w.store.copies.Control(context.Background(), w.id, r.Action, r.Reason)
			return err
		})
		if ran && w.save() == nil {
			_ = os.Remove(path) // or else it is served again, which changes nothing
		}
	}
}

// dropRequests removes the requests whose askers have died: the others wait no longer than ownerPatience.
func (w *workingCopy) dropRequests() {
	for _, path := range w.folder.requestFiles() {
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > 2*ownerPatience {
			_ = os.Remove(path)
		}
	}
}
