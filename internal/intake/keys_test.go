package intake

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/record"
)

func kits() config {
	return config{Key: []string{"sku"}, Columns: columns{
		{Name: "sku"},
		{Name: "parts", Type: importer.List, Separator: "|", References: "sku"},
	}}
}

func readKits(t *testing.T, c config, rows ...string) result {
	t.Helper()
	return readFile(t, c, "sku;parts\n"+lines(rows...), Options{})
}

// hasLinks takes "0>2 0>3".
func (r result) hasLinks(want string, outside int) {
	r.t.Helper()
	must(r.t, r.err)
	var got []string
	for _, l := range r.Links {
		got = append(got, fmt.Sprintf("%d>%d", l.From, l.To))
	}
	slices.Sort(got)
	if strings.Join(got, " ") != want || r.OutsideReferences != outside {
		r.t.Errorf("the links are %q and %d outside, want %q and %d", got, r.OutsideReferences, want, outside)
	}
}

func TestARepeatedKeyFailsTheLaterRecord(t *testing.T) {
	readFile(t, products(), lines("SKU", "A", "a", " A", "A"), Options{}).
		gives("2: A||", "3: a||", `4! column A (SKU): "A" is already in row 2`, `5! column A (SKU): "A" is already in row 2`)
}

func TestKeysGoByValue(t *testing.T) {
	c := single(importer.Datetime)
	c.Key = []string{"value"}
	readFile(t, c, lines("id,value", "a,2026-03-25 12:00", "b,2026-03-25T13:00+01:00", "c,", "d,"), Options{}).
		gives("2: a|2026-03-25T12:00:00Z", "3! ...is already in row 2", "4: c|", "5: d|")
}

func TestKeyOfSeveralColumns(t *testing.T) {
	c := single(importer.Text)
	c.Key = []string{"id", "value"}
	readFile(t, c, lines("id,value", "a,bc", "ab,c", "a,", ",a", "a,bc"), Options{}).
		gives("2: a|bc", "3: ab|c", "4: a|", "5: |a",
			`6! column A (id) and column B (value): "a" and "bc" are already in row 2`)
	readFile(t, c, lines("id", "a", "a"), Options{}).gives("2: a|", "3: a|")
}

func TestReferences(t *testing.T) {
	readKits(t, kits(), "K;A | B|A|stored", "A;", "B;A", "A;").hasLinks("0>1 0>2 2>1", 1)

	c := kits()
	c.Columns[1] = importer.Column{Name: "parts", References: "sku"}
	readKits(t, c, "A|B;", "C;A|B").hasLinks("1>0", 0)

	c = kits()
	c.Columns[0].Type = importer.Integer
	readKits(t, c, "1;007|x7", "7;", "x7;").gives("2: 1|007+x7", "3: 7|", "4! ...").hasLinks("0>1 0>2", 0)

	c = kits()
	c.Columns[1].Element = `sku=(?P<sku>[^,]+),qty=(?P<qty>\d+)`
	readKits(t, c, "K;sku=A,qty=2|sku= B,qty=1", "A;", "B;", "L;A").
		gives("2: ...", "3: A|", "4: B|", `5! column B (parts): "A" does not have the form...`).hasLinks("0>1 0>2", 0)
}

func TestReferencesBetweenGroups(t *testing.T) {
	c := kits()
	c.Key = nil
	c.GroupBy = "sku"
	readKits(t, c, "K;A", "A;", "K;B", "B;", "K;A").hasLinks("0>1 0>2", 0)
	readKits(t, c, "K;", "A;K", "K;A").gives("2! ...K → A → K // 4! ...K → A → K", "3! ...A → K → A")
}

func TestCyclesShowTheirPath(t *testing.T) {
	const cycle = "! column B (parts): the references form a cycle: "
	readKits(t, kits(), "top;A", "A;leaf|B", "B;C", "C;A", "leaf;", "S;S").
		gives("2: top|A", "3"+cycle+"A → B → C → A", "4"+cycle+"B → C → A → B", "5"+cycle+"C → A → B → C", "6: leaf|",
			"7: S|S")
}

func TestDepthIsTheLongestChain(t *testing.T) {
	r := readKits(t, kits(), "K;A|C", "A;A", "C;B", "B;A|stored", "L;")
	must(t, r.err)
	if !slices.Equal(r.Depths, []int32{3, 0, 2, 1, 0}) {
		t.Errorf("the depths are %v", r.Depths)
	}
}

func TestDeepChains(t *testing.T) {
	const depth = 20 * record.PageSize
	rows := make([]string, depth)
	for i := range rows {
		rows[i] = fmt.Sprintf("%d;%d", i, i+1)
	}
	open := readKits(t, kits(), append(rows, "top;0")...)
	must(t, open.err)
	if len(open.Links) != depth || len(open.Invalid) != 0 {
		t.Errorf("a chain has %d links and %d invalid records", len(open.Links), len(open.Invalid))
	}
	if open.Depths[0] != depth-1 || open.Depths[depth-1] != 0 || open.Depths[depth] != depth {
		t.Errorf("the chain's first record has the depth %d", open.Depths[0])
	}
	ring := readKits(t, kits(), append(rows, fmt.Sprint(depth, ";0"))...)
	must(t, ring.err)
	if len(ring.Invalid) != depth+1 {
		t.Errorf("a ring has %d invalid records", len(ring.Invalid))
	}
	if got := spellRow(ring.records[0].Rows[0]); !matches(got, "2! ...cycle: 0 → 1 → 2 → ... → … → 0") {
		t.Errorf("the ring's first row is %s", got)
	}
}

// Exactly the records that can reach themselves fail.
func TestCyclesInRandomGraphs(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 3))
	for range 300 {
		const n = 9
		var reaches [n]uint
		rows := make([]string, n)
		for from := range rows {
			rows[from] = fmt.Sprint(from, ";")
			for range random.IntN(3) {
				to := random.IntN(n)
				rows[from] += fmt.Sprint(to, "|")
				reaches[from] |= 1 << to &^ (1 << from) // a row that names itself is no cycle
			}
		}
		for i := range n * n {
			if via, from := i/n, i%n; reaches[from]>>via&1 == 1 {
				reaches[from] |= reaches[via]
			}
		}
		r := readKits(t, kits(), rows...)
		must(t, r.err)
		for i, rec := range r.records {
			if failed := len(rec.Rows[0].Problems) > 0; failed != (reaches[i]>>i&1 == 1) {
				t.Fatalf("in %q, record %d is %s", rows, i, spellRow(rec.Rows[0]))
			}
		}
	}
}
