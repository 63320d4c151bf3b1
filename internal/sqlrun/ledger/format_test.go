package ledger

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/rowstep/rowstep/internal/dev/golden"
	"github.com/rowstep/rowstep/internal/outcome"
	"github.com/rowstep/rowstep/internal/record"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect"
)

var (
	sampleOutcome = outcome.Outcome{
		State: outcome.Succeeded, Effect: outcome.Updated, RecordID: "7", Notes: []string{"a note"},
		Outputs: []outcome.Output{{Name: "id", Type: record.Integer, Value: "7"}},
	}
	sampleChanges = []Change{
		{Action: 0, Element: 2, Outputs: sampleOutcome.Outputs},
		{
			Action: 1, Table: "products", Key: []dialect.Value{dialect.String("A")}, Columns: []string{"sku", "price"}, Watched: 2,
			Before: [][]dialect.Value{{dialect.String("A"), {}}},
			After:  [][]dialect.Value{{dialect.String("A"), {Kind: dialect.Decimal, Text: "1.50"}}},
		},
	}
)

func samplePart() []byte {
	var p part
	p.add(1030, &sampleOutcome, AppendImage(nil, sampleChanges))
	p.add(1040, &outcome.Outcome{State: outcome.Succeeded}, nil)
	return p.bytes()
}

func TestStates(t *testing.T) {
	var s, read states
	s.set(1024, Applied)
	s.set(1027, Applied)
	s.set(1027, Undone)
	s.set(2047, Applied)
	golden.Check(t, "states-v1.bin", s.bytes())
	if err := read.read(string(s.bytes())); err != nil {
		t.Fatal(err)
	}
	if got := []State{read.get(1024), read.get(1025), read.get(1027), read.get(2047)}; !slices.Equal(got, []State{Applied, Absent, Undone, Applied}) {
		t.Errorf("got %v", got)
	}
	if err := read.read("\x02"); !errors.Is(err, record.ErrNewerFormat) {
		t.Errorf("a newer version gives %v", err)
	}
}

func TestPart(t *testing.T) {
	golden.Check(t, "entries-v1.bin", samplePart())
	entries := map[int]Entry{}
	if err := readPart(samplePart(), func(index int, e Entry) { entries[index] = e }); err != nil || len(entries) != 2 {
		t.Fatal(entries, err)
	}
	changes, err := ReadImage(entries[1030].Image)
	if err != nil || !reflect.DeepEqual(changes, sampleChanges) || !reflect.DeepEqual(entries[1030].Outcome, sampleOutcome) {
		t.Errorf("%+v\n%+v\n%v", entries[1030].Outcome, changes, err)
	}
}

func TestTruncatedEntriesAreRefused(t *testing.T) {
	data := samplePart()
	for n := range data {
		if err := readPart(data[:n], func(int, Entry) {}); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of a part give %v", n, err)
		}
	}
	image := AppendImage(nil, sampleChanges[1:])
	for n := 1; n < len(image); n++ {
		if _, err := ReadImage(image[:n]); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of an image give %v", n, err)
		}
	}
}
