package ledger

import (
	"errors"
	"os"
	"path/filepath"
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
			Action: 1, Table: "products", Key: []dialect.Value{dialect.String("A")}, Columns: []string{"sku", "price"},
			Watched: 2,
			Before:  [][]dialect.Value{{dialect.String("A"), {}}},
			After:   [][]dialect.Value{{dialect.String("A"), {Kind: dialect.Decimal, Text: "1.50"}}},
		},
		{Action: 2, Idle: []int{0, 3}},
		{Action: 3, Table: "stock", Key: []dialect.Value{dialect.Int(7)}, Columns: []string{"id", "count"}, Added: []int{1}},
	}
)

func samplePart() []byte {
	var p part
	p.add(1030, &sampleOutcome, AppendImage(nil, sampleChanges))
	p.add(1040, &outcome.Outcome{State: outcome.Succeeded}, nil)
	return []byte(p.encode())
}

func TestStates(t *testing.T) {
	var s, read states
	s.set(1024, Applied)
	s.set(1027, Applied)
	s.set(1027, Undone)
	s.set(2047, Applied)
	golden.Check(t, "states-v1.bin", []byte(s.encode()))
	if err := read.read(s.encode()); err != nil {
		t.Fatal(err)
	}
	got := []State{read.get(1024), read.get(1025), read.get(1027), read.get(2047)}
	if !slices.Equal(got, []State{Applied, Absent, Undone, Applied}) {
		t.Errorf("got %v", got)
	}
	if err := read.read("\x02"); !errors.Is(err, record.ErrNewerFormat) {
		t.Errorf("a newer version gives %v", err)
	}
}

func TestPart(t *testing.T) {
	golden.Check(t, "entries-v2.bin", samplePart())
	for name, want := range map[string][]Change{"entries-v1.bin": sampleChanges[:2], "entries-v2.bin": sampleChanges} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		if err != nil {
			t.Fatal(err)
		}
		entries := map[int]Entry{}
		if err := readPart(data, func(index int, e Entry) { entries[index] = e }); err != nil || len(entries) != 2 {
			t.Fatal(name, entries, err)
		}
		changes, err := ReadImage(entries[1030].Image)
		if err != nil || !reflect.DeepEqual(changes, want) || !reflect.DeepEqual(entries[1030].Outcome, sampleOutcome) {
			t.Errorf("%s: %+v\n%+v\n%v", name, entries[1030].Outcome, changes, err)
		}
	}
}

func TestTruncatedEntriesAreRefused(t *testing.T) {
	data := samplePart()
	for n := range data {
		if err := readPart(data[:n], func(int, Entry) {}); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of a part give %v", n, err)
		}
	}
	image := AppendImage(nil, sampleChanges[3:])
	for n := 1; n < len(image); n++ {
		if _, err := ReadImage(image[:n]); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of an image give %v", n, err)
		}
	}
}
