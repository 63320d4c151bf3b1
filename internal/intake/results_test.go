package intake

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/record"
)

// asResults writes the rows as a results file would have them if the valid records had succeeded.
func (r result) asResults(failedOnly bool) string {
	r.t.Helper()
	must(r.t, r.err)
	header := slices.Clone(r.Layout.Headers)
	numbered := slices.IndexFunc(r.Layout.Columns, func(c record.Column) bool { return c.Occurrence && c.Cell < 0 })
	if numbered >= 0 {
		header = append(header, r.Layout.Columns[numbered].Title)
	}
	file := lines(strings.Join(append(header, "Import state", "Import receipt"), ";"))
	for _, rec := range r.records {
		for _, row := range rec.Rows {
			cells := slices.Clone(row.Cells)
			if numbered >= 0 {
				cells = append(cells, row.Values[numbered])
			}
			if len(row.Problems) > 0 {
				file += lines(strings.Join(append(cells, "failed", record.FaultReceipt(r.Layout, &row)), ";"))
			} else if !failedOnly {
				file += lines(strings.Join(append(cells, "succeeded", record.Receipt("test", "", r.Layout, rec.Rows)), ";"))
			}
		}
	}
	return file
}

func TestUneditedRowsThatSucceededAreLeftOut(t *testing.T) {
	results := readFile(t, products(), lines(partsHeader, "A,Bolt,1.5", "B,Nut,2", "C,Pin,x", "A,Twin,3"), Options{}).
		asResults(false)
	edited := strings.NewReplacer("1.5", "1.50", "Nut", "Big nut", ";x;", ";4;").Replace(results)
	r := readFile(t, products(), edited, Options{}).gives("3: B|Big nut|2", "4: C|Pin|4", `5! ..."A" is already in row 2`)
	r.excludes("2! ...succeeded before...").warns("left out 1 row that...--again...")
	if r.Repeated != 1 {
		t.Errorf("%d rows count as repeated", r.Repeated)
	}
	readFile(t, products(), edited, Options{Again: true}).gives("2: A|Bolt|1.5", "3: ...", "4: ...", "5! ...")
	readFile(t, products(), results, Options{Only: []string{"name"}}).
		gives("2! the row has succeeded before...other columns...--again", "3! ...", "4: C|Pin|", "5! ...")
}

func TestAnEditedGroupIsImportedWhole(t *testing.T) {
	results := readFile(t, orders(), lines(orderHeader, "A,Al,11", "A,Al,2", "B,Bo,3"), Options{}).asResults(false)
	readFile(t, orders(), strings.Replace(results, ";11;", ";5;", 1), Options{}).
		gives("2: A|Al|5 // 3: A|Al|2").excludes("4! ...")
}

func TestResultsWithoutReceipts(t *testing.T) {
	file := lines("SKU,Import state", "A,succeeded", "B,failed", "Total,excluded")
	readFile(t, products(), file, Options{}).gives("2! the row has succeeded before...--again", "3: B||").
		excludes("4! ...")
	readFile(t, products(), file, Options{Again: true}).gives("2: A||", "3: B||")
}

func TestABrokenLineFailsUntilItIsEdited(t *testing.T) {
	results := readFile(t, products(), lines(partsHeader, "A-1,Bolt,", "B-2,8"), Options{}).asResults(true)
	readFile(t, products(), results, Options{}).gives("2! the row has not been corrected...")
	readFile(t, products(), strings.Replace(results, "8;;", "Nut;8;", 1), Options{}).gives("2: B-2|Nut|8")
}

func statement() config {
	return config{Key: []string{"text", "amount"}, NumberRepeats: true, Columns: columns{
		{Name: "text"}, {Name: "amount", Type: importer.Decimal}, {Name: "fee", Type: importer.Integer},
	}}
}

func TestRepeatsAreNumbered(t *testing.T) {
	readFile(t, statement(), lines("text;amount", "Tea;3.5", "Bus;2", "Tea;3.50", ";", ";2", ";2"), Options{}).
		gives("2: Tea|3.5||1", "3: Bus|2||1", "4: Tea|3.5||2", "6: |2||1", "7: |2||2").warns()
}

func TestACorrectedRepeatGetsItsNumber(t *testing.T) {
	first := readFile(t, statement(), lines("text;amount;fee", "Tea;3.5O;", "Tea;3.5;", "Tea;3.5;x", "Bus;2.O;"),
		Options{}).
		gives("2! ...", "3: Tea|3.5||1", "4! ...", "5! ...")
	correct := strings.NewReplacer("3.5O", "3.5", ";x;", ";1;", "2.O", "2").Replace
	readFile(t, statement(), correct(first.asResults(true)), Options{}).
		gives("2: Tea|3.5||3", "3: Tea|3.5|1|2", "4: Bus|2||1")
	readFile(t, statement(), correct(first.asResults(false)), Options{}).
		gives("2: Tea|3.5||3", "4: Tea|3.5|1|2", "5: Bus|2||1")

	// With another key, the number of a row cannot be told from the failed rows alone.
	for failedOnly, want := range map[bool]string{true: "! Import occurrence...", false: ""} {
		file := strings.Replace(correct(first.asResults(failedOnly)), "Tea;3.5;1", "Cake;3.5;1", 1)
		r := readFile(t, statement(), file, Options{})
		must(t, r.err)
		want = strings.Replace(want, "Import occurrence", "column D (Import occurrence)", 1)
		if got := spellRow(r.records[1].Rows[0]); !matches(got, "..."+cmp.Or(want, ": Cake|3.5|1|1")) {
			t.Errorf("with failedOnly %t the row is %s", failedOnly, got)
		}
	}
}
