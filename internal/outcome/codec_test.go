package outcome

import (
	"encoding/hex"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/rowstep/rowstep/internal/dev/golden"
	"github.com/rowstep/rowstep/internal/dev/seeded"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/wording"
)

var version1Sample = []Entry{
	{1024, 1, Outcome{State: Succeeded, Effect: Unchanged}},
	{1025, 1, Outcome{State: Succeeded, Effect: Unchanged}},
	{1027, 3, Outcome{
		State: Succeeded, Effect: Updated, RecordID: "17", Notes: []string{"a note"},
		Outputs: []Output{{"id", record.Integer, "17"}}, Changes: []Change{{"price", "1", "2"}},
	}},
	{1028, 1, Outcome{State: Rejected, Message: "B is unknown", Cause: "… is unknown", Column: "sku"}},
}

var sample = append(slices.Clone(version1Sample),
	Entry{1029, 1, Outcome{State: Succeeded, Warnings: []string{"the price fell"}, Amounts: []Amount{{"added", 300}}}},
	Entry{1030, 1, Outcome{
		State: Rejected, Partial: true, Message: "no", Facts: wording.Code("rejected").With("a", "1", "b", "2"),
	}},
)

func encode(entries []Entry) []byte {
	var p Packer
	for i := range entries {
		p.Add(entries[i].Record, entries[i].Rows, &entries[i].Outcome)
	}
	return p.Bytes()
}

func TestStoredSegments(t *testing.T) {
	w := Writer{Origin: Origin{
		Pass: 2, Step: 1, Undo: true, Attempt: 3, At: time.UnixMilli(1_800_000_000_000).UTC(),
		Meta: map[string]string{"k": "v"},
	}}
	for _, e := range sample {
		w.Add(e.Record, e.Rows, &e.Outcome)
	}
	golden.Check(t, "segment-v2.hex", hex.AppendEncode(nil, w.Segments()[0].Data))

	for file, entries := range map[string][]Entry{"segment-v1.hex": version1Sample, "segment-v2.hex": sample} {
		text, _ := os.ReadFile("testdata/" + file)
		stored, _ := hex.DecodeString(string(text))
		page, err := Fold(1, 2, []string{string(stored)})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range entries {
			got := page.Track(want.Record).Undo[1]
			if !reflect.DeepEqual(*got.Outcome, want.Outcome) || !reflect.DeepEqual(*got.Origin, w.Origin) {
				t.Errorf("%s: record %d reads as %+v from %+v", file, want.Record, got.Outcome, got.Origin)
			}
		}
	}
}

func TestRoundTrip(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var entries []Entry
		for index := 0; index < rapid.IntRange(0, 200).Draw(t, "end"); index += rapid.IntRange(1, 2).Draw(t, "gap") {
			e := rapid.SampledFrom(sample).Draw(t, "like")
			e.Record = index
			if e.State == Rejected {
				e.Message = rapid.String().Draw(t, "message")
			}
			entries = append(entries, e)
		}
		if got, err := Decode(encode(entries)); err != nil || !reflect.DeepEqual(got, entries) {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}

func TestCleanPageIsAFewBytes(t *testing.T) {
	var p Packer
	for index := range record.PageSize {
		p.Add(index, 1, &Outcome{State: Succeeded})
	}
	if n := len(p.Bytes()); n > 20 {
		t.Errorf("%d bytes", n)
	}
}

func TestDamageAndNewerVersionsAreErrors(t *testing.T) {
	data := encode(sample[2:3])
	for n := 3; n < len(data); n++ {
		if _, err := Decode(data[:n]); err == nil || !strings.Contains(err.Error(), "damaged") {
			t.Errorf("cut at %d: %v", n, err)
		}
	}
	data[0]++
	if !errors.Is(second(Decode(data)), record.ErrNewerFormat) ||
		!errors.Is(second(Fold(0, 1, []string{string(data)})), record.ErrNewerFormat) {
		t.Error("a newer version is not named as such")
	}
}

func second[T any](_ T, err error) error { return err }
