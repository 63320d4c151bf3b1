package tracker

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
)

// restore stores the keys that describe wrote to a golden file.
func restore(t *testing.T, rdb redis.UniversalClient, name string) {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	var key, kind string
	for line := range strings.Lines(string(text)) {
		line, indented := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "\t")
		switch {
		case !indented:
			key, kind, _ = strings.Cut(line, " ")
		case kind == "(hash)":
			quoted := strings.IndexAny(line, "`\"")
			value, err := strconv.Unquote(line[quoted:])
			check(t, err)
			check(t, rdb.HSet(ctx, key, line[:quoted-1], value).Err())
		case kind == "(zset)":
			member, score, _ := strings.Cut(line, " ")
			check(t, rdb.ZAdd(ctx, key, redis.Z{Member: member, Score: float64(number(score))}).Err())
		default:
			for value := range strings.FieldsSeq(strings.Trim(line, "[]")) {
				check(t, rdb.RPush(ctx, key, strings.Trim(value, `"`)).Err())
			}
		}
	}
}

func TestStoredKeysOfEveryFormatRunToTheEnd(t *testing.T) {
	const id = "01K0000000ABCDEFGHJKMNPQRS"
	files, err := filepath.Glob("testdata/keys-format*.txt")
	check(t, err)
	for _, file := range files {
		tr := New(openEmbedded(t))
		restore(t, tr.rdb, filepath.Base(file))
		spec, err := tr.Spec(ctx, id)
		check(t, err)
		w := &world{Tracker: tr, spec: spec, window: 3}
		for rounds := 0; w.look(t).FinishedAt.IsZero() && rounds < 100; rounds++ {
			w.behave(t)
		}
		if s := w.look(t); s.State != Completed || s.Counts.Done() != 60 || s.Damaged {
			t.Fatalf("the import of %s ended as %+v", file, s)
		}
	}
}
