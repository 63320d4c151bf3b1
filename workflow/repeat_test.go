package workflow_test

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/engine/tracker"
	"github.com/rowstep/rowstep/workflow"
)

func TestFileThatWouldApplyTwiceIsRefusedUntilItIsReverted(t *testing.T) {
	type payment struct {
		Amount int `sheet:"Amount"`
	}
	inBubble(t, func(r *rig) {
		book := func(context.Context, *importer.Row[payment]) error { return nil }
		imp, err := importer.New(importer.Config[payment]{
			Name: "payments", Workflow: []importer.Step[payment]{{Name: "book", Run: book, Undo: book}},
		})
		r.check(err)
		const sheet = "Amount\n5\n"
		wantRefusal := func(earlier string, unfinished bool) {
			t.Helper()
			// A reader that cannot seek is the same file.
			_, err := r.Submit(r.ctx, imp, io.MultiReader(strings.NewReader(sheet)), workflow.SubmitOptions{File: "copy.csv"})
			r.wantError(err, workflow.ErrConflict, "the option `again`")
			refusal, _ := errors.AsType[*workflow.AlreadyImportedError](err)
			if refusal == nil || refusal.Import != earlier || refusal.Unfinished != unfinished {
				t.Errorf("the refusal is %+v", refusal)
			}
		}
		revert := func(id string) { r.wait(r.ok(r.Revert(r.ctx, id, workflow.RevertOptions{})).ID) }

		first := r.submit(imp, sheet, workflow.SubmitOptions{Key: "k"})
		wantRefusal(first, true)
		r.work(imp, workflow.WorkerOptions{})
		r.wait(first)
		if again := r.submit(imp, sheet, workflow.SubmitOptions{Key: "k"}); again != first {
			t.Error("the key gave another import")
		}
		r.submit(imp, sheet, workflow.SubmitOptions{Tenant: "south"})
		r.submit(imp, sheet, workflow.SubmitOptions{Params: map[string]string{"account": "2"}})
		second := r.wait(r.submit(imp, sheet, workflow.SubmitOptions{Read: workflow.ReadOptions{Again: true}})).ID
		revert(second)
		wantRefusal(first, false)

		revert(first)
		_, err = r.Submit(r.ctx, imp, strings.NewReader(sheet), workflow.SubmitOptions{Key: "k"})
		r.wantError(err, workflow.ErrConflict, "has been reverted")
		r.want(r.wait(r.submit(imp, sheet, workflow.SubmitOptions{})), "completed 1/1 succeeded=1")
		if list, _ := r.List(r.ctx, workflow.ListOptions{}); len(list) != 5 {
			t.Errorf("%d imports are stored", len(list))
		}
	})
}

// The identity is in ledgers that outlive a store, so no release may work it out otherwise.
func TestIdentityOfAnUploadWithAKeyIsThatOfFormat1(t *testing.T) {
	digest := func(parts ...string) string {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
		return hex.EncodeToString(sum[:16])
	}
	content := sha256.Sum256([]byte(numbered(2)))
	reading := `{"Sheet":"","HeaderRow":1,"NoHeader":false,"Delimiter":"","Encoding":"","Decimal":"",` +
		`"DateOrder":"","Timezone":"","Map":null,"Set":null,"Only":null}`
	want := digest(digest("parts", "north", "k"), digest(string(content[:]), reading), "2")
	inBubble(t, func(r *rig) {
		opts := workflow.SubmitOptions{Tenant: "north", Key: "k", Read: workflow.ReadOptions{HeaderRow: 1}}
		id := r.submit(r.importer(step{Name: "save", Run: pass}), numbered(2), opts)
		if spec, err := tracker.New(r.rdb).Spec(r.ctx, id); err != nil || spec.Identity != want {
			t.Errorf("the spec is %+v: %v", spec, err)
		}
	})
}
