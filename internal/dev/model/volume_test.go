package model

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

// Some ways to read and write are taken only by large sets, and only after others of their kind.
// This model is simpler than the scenarios', and has files with thousands of rows.

const (
	volumeSchema = `
CREATE TABLE goods (code %[1]s PRIMARY KEY, name {text} NOT NULL, stock integer NOT NULL CHECK (stock >= 0));
CREATE TABLE parts (code %[1]s NOT NULL, part {text} NOT NULL, PRIMARY KEY (code, part),
	FOREIGN KEY (code) REFERENCES goods (code))`

	volumeYAML = `name: volume
database: %q
key: code
columns: [{name: code, type: %s}, name, {name: stock, type: integer}, {name: parts, type: list}]
workflow:
  - {name: build, item_size: %d, upsert: {table: goods, key: code, columns: [name, stock]}}
  - {name: parts, sync: {table: parts, parent: {code: code}, each: parts, columns: {part: item}}}
`
	volumeCodes = 2500
)

type good struct {
	name  string
	stock int
	parts string // in order, with commas
}

type catalog map[int]good

type volume struct {
	t      *testing.T
	random *rand.Rand
	db     *testdb.DB
	goods  catalog
}

func TestLargeFilesDoWhatTheModelSays(t *testing.T) {
	eachSeed(t, func(t *testing.T, random *rand.Rand, db *testdb.DB) {
		key := pick(random, [2]string{"{text}", "text"}, [2]string{"integer", "integer"})
		db.Exec(t, fmt.Sprintf(volumeSchema, key[0]))
		imp, err := spec.Parse("volume.yaml", fmt.Appendf(nil, volumeYAML, db.URL, key[1], pick(random, 200, 700, 3000)))
		check(t, err)
		closeDatabasesOf(t, imp)

		v := &volume{t: t, random: random, db: db, goods: catalog{}}
		var results []*workflowtest.Result
		var before []catalog
		for range 3 {
			before = append(before, maps.Clone(v.goods))
			file, want := v.drawFile()
			result := workflowtest.Run(t, imp, strings.NewReader(file))
			v.compareRows(result, want)
			v.compareTables()
			results = append(results, result)
		}
		for i, result := range slices.Backward(results) {
			result.Revert()
			v.goods = before[i]
			v.compareTables()
		}
	})
}

// drawFile applies a new file to the model, and returns it with what becomes of each of its rows.
func (v *volume) drawFile() (file string, want []string) {
	codes := v.drawCodes()
	changing, refused := pick(v.random, 0, 3, 3, 100), pick(v.random, 0, 0, 1)
	lines := []string{"code,name,stock,parts"}
	for _, code := range codes {
		stored, exists := v.goods[code]
		given := stored
		if !exists || chance(v.random, changing) {
			given.name = pick(v.random, "Axle", `a\b`, `\N`, "tab\there", `\.`, "Müller 😀")
			given.stock = v.random.IntN(3)
			given.parts = strings.Join(some(v.random, allSizes, 25), ",")
		}
		switch {
		case chance(v.random, refused):
			given.stock = -1
			want = append(want, string(workflow.RowFailed))
		case !exists:
			want = append(want, "created")
		case given == stored:
			want = append(want, "unchanged")
		default:
			want = append(want, "updated")
		}
		if given.stock >= 0 {
			v.goods[code] = given
		}
		lines = append(lines, fmt.Sprintf(`%d,"%s",%d,"%s"`, code, given.name, given.stock, given.parts))
	}
	return strings.Join(lines, "\n") + "\n", want
}

// drawCodes returns all, most or few of the codes, in the order of numbers, of texts, or in none.
func (v *volume) drawCodes() (codes []int) {
	share := pick(v.random, 100, 100, 80, 20)
	for code := range volumeCodes {
		if chance(v.random, share) {
			codes = append(codes, code-100)
		}
	}
	switch v.random.IntN(3) {
	case 0:
		v.random.Shuffle(len(codes), func(i, j int) { codes[i], codes[j] = codes[j], codes[i] })
	case 1:
		slices.SortFunc(codes, func(a, b int) int { return cmp.Compare(strconv.Itoa(a), strconv.Itoa(b)) })
	}
	return codes
}

func (v *volume) compareRows(result *workflowtest.Result, want []string) {
	counts := map[string]int{}
	for i, row := range result.Results {
		counts[want[i]]++
		if got := cmp.Or(row.Effect, string(row.State)); got != want[i] {
			v.t.Fatalf("row %d is %s (%s), want %s", i+2, got, row.Message, want[i])
		}
	}
	got := []int{result.Rows, result.Created, result.Updated, result.Unchanged, result.Failed}
	counted := []int{len(want), counts["created"], counts["updated"], counts["unchanged"], counts["failed"]}
	if !slices.Equal(got, counted) {
		v.t.Fatalf("the counts are %v, want %v", got, counted)
	}
}

func (v *volume) compareTables() {
	var goods, parts []string
	for code, g := range v.goods {
		goods = append(goods, fmt.Sprintf("%d|%s|%d", code, g.name, g.stock))
		for part := range strings.FieldsFuncSeq(g.parts, func(r rune) bool { return r == ',' }) {
			parts = append(parts, fmt.Sprintf("%d|%s", code, part))
		}
	}
	for table, want := range map[string][]string{"goods": goods, "parts": parts} {
		got := v.db.Rows(v.t, "SELECT * FROM "+table)
		slices.Sort(got)
		slices.Sort(want)
		for i := range min(len(got), len(want)) {
			if got[i] != want[i] {
				v.t.Fatalf("%s has %q where it should have %q", table, got[i], want[i])
			}
		}
		if len(got) != len(want) {
			v.t.Fatalf("%s has %d rows, want %d", table, len(got), len(want))
		}
	}
}
