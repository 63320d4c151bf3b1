package embedded_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rowstep/rowstep/workflow/embedded"
)

func TestLongPipeline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // where a hang is a failure
		store, err := embedded.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		pipe, page := store.Client().TxPipeline(), strings.Repeat("x", 100_000)
		pipe.Set(t.Context(), "page", page, 0)
		length := pipe.Append(t.Context(), "page", page)
		if _, err := pipe.Exec(t.Context()); err != nil || length.Val() != 200_000 {
			t.Errorf("%d bytes, %v", length.Val(), err)
		}
	})
}
