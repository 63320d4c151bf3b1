package intake

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/intake/sheet"
)

func orders() config {
	return config{GroupBy: "order", Columns: columns{
		{Name: "order", Required: true, FillDown: true},
		{Name: "customer", Required: true, FillDown: true},
		{Name: "qty", Type: importer.Integer},
	}}
}

const orderHeader = "order,customer,qty"

func TestGroupsAreInOrderOfFirstAppearance(t *testing.T) {
	readFile(t, orders(), lines(orderHeader, "B,Bo,1", "A,Al,2", " B ,Bo,3", "B,Bo,4"), Options{}).
		gives("2: B|Bo|1 // 4: B|Bo|3 // 5: B|Bo|4", "3: A|Al|2").warns()
}

func TestGroupsGoByValue(t *testing.T) {
	c := single(importer.Integer)
	c.GroupBy = "value"
	readFile(t, c, lines("id,value", "a,7", "b,", "c,07", "d,"), Options{}).gives("2: a|7 // 4: c|7", "3: b|", "5: d|")
	readFile(t, c, lines("id", "a", "b"), Options{}).gives("2: a|", "3: b|")
	readFile(t, c, lines("id", "a", "b"), Options{Set: pairs{"value": "1"}}).gives("2: a|1 // 3: b|1")
}

func TestOneInvalidRowFailsItsGroup(t *testing.T) {
	readFile(t, orders(), lines(orderHeader, "A,Al,1", "B,Bo,1", "A,Al,x"), Options{}).
		gives(`2! row 4, which has the same order, is invalid // 4! column C (qty): "x" is not a number`, "3: B|Bo|1")
	readFile(t, orders(), lines(orderHeader, "A,Al,1", "A,Al, 2,"), Options{}).
		gives("2! row 3, which... // 3! the row has 4 cells...")
}

func TestFillDownStaysWithinTheGroup(t *testing.T) {
	r := readFile(t, orders(), lines(orderHeader, "", "A,Al,2", ",,", ",,3", "B,,4", "A,,"), Options{}).gives(
		"3: A|Al|2 // 5: A|Al|3 // 7: A|Al|",
		"6! column B (customer): is required, but is blank")
	if cells := strings.Join(r.records[0].Rows[1].Cells, ","); cells != "A,Al,3" {
		t.Errorf("the cells kept for the results are %s", cells)
	}
}

func TestARowWithoutItsGroupRefusesTheFile(t *testing.T) {
	c := orders()
	c.Columns[0] = importer.Column{Name: "order", Required: true, Pattern: "[A-Z]"}
	readFile(t, c, lines(orderHeader, "A,Al,1", ",Al,2"), Options{}).
		isRefused(`row 3 belongs to no "order", so any of them may be incomplete: column A (order) is blank...`)
	readFile(t, c, lines(orderHeader, "A,Al,1", "4,Al,2"), Options{}).isRefused("row 3 belongs...does not match...")
	readFile(t, c, lines("customer,order,qty", "Al,A,1", "Al,B,A,2"), Options{}).isRefused("row 3 belongs...4 cells...")
}

func TestAShortLineIsInAGroupOnlyIfAFullOneIs(t *testing.T) {
	readFile(t, orders(), lines(orderHeader, "A,Al,1", "B,Bo,", "Al,2"), Options{}).isRefused("row 4 belongs...2 cells...")
	readFile(t, orders(), lines(orderHeader, "A,2", "B,Bo,", "A,Al,1"), Options{}).
		gives("2! the row has 2 cells... // 4! row 2, which...", "3: B|Bo|")
}

func TestAGroupMustAgreeInWhatIsReadOnce(t *testing.T) {
	imp := newImport(t, orders())
	imp.Plan.Columns[1].ReadOnce = true
	readAs(t, imp, strings.NewReader(lines(orderHeader, "A,Al,1", "A,Bo,2", "B,Bo,3", "B,,4")), Options{}).gives(
		`2! row 3, which... // 3! column B (customer): "Bo" in row 3 differs from "Al" in row 2, which has the same order`,
		"4: B|Bo|3 // 5: B|Bo|4")
}

func TestFillDownWithoutGroups(t *testing.T) {
	c := single(importer.Integer)
	c.Columns[1].FillDown = true
	readFile(t, c, lines("id,value", "a,", "b,1", "c,", "d,x", "e,"), Options{}).
		gives("2: a|", "3: b|1", "4: c|1", `5! ..."x" is not a number`, `6! ..."x" is not a number`)
}

func TestMergedCells(t *testing.T) {
	file := workbook(t, tab{
		name: "Data", merged: []string{"A1:C1", "A3:A4", "B3:B5"},
		rows: grid{{"Orders"}, {"order", "customer", "qty"}, {"A", "Al", 1}, {nil, nil, 2}, {"B", nil, 3}, {"C", nil, 4}},
	})
	readFile(t, orders(), file, Options{}).gives("3: A|Al|1 // 4: A|Al|2", "5: B|Al|3",
		"6! column B (customer): is required...").warns()

	c := orders()
	c.Columns[1] = importer.Column{Name: "customer"}
	readFile(t, c, file, Options{}).gives("3: A|Al|1 // 4: A|Al|2", "5: B|Al|3", "6: C||4").warns()

	across := workbook(t, tab{name: "Data", merged: []string{"B2:C2"},
		rows: grid{{"order", "customer", "qty"}, {"A", "Al"}}})
	readFile(t, c, across, Options{}).gives(`2! column B (customer): "Al" is merged over several columns...`)
}

func TestValidateSeesTheWholeGroup(t *testing.T) {
	c := orders()
	c.Validate = func(row *importer.Row[struct{}]) error {
		if first := row.Group()[0]; row.Text("customer") != first.Text("customer") {
			return importer.RejectColumn("customer", "differs from row %d", first.Number())
		}
		return nil
	}
	readFile(t, c, lines(orderHeader, "A,Al,1", "B,Bo,1", "A,Bo,1"), Options{}).
		gives("2! row 4, which... // 4! column B (customer): differs from row 2", "3: B|Bo|1")
}

func TestScatteredGroupsOfALargeFile(t *testing.T) {
	const groups, size = 3000, 12 // too much for a spool's memory
	var file strings.Builder
	fmt.Fprintln(&file, orderHeader)
	want := make([]string, groups)
	for i := range groups * size {
		n := i % groups
		fmt.Fprintf(&file, "order %d,customer %[1]d,%d\n", n, i)
		want[n] = strings.TrimPrefix(fmt.Sprintf("%s // %d: order %d|customer %[3]d|%d", want[n], i+2, n, i), " // ")
	}
	readFile(t, orders(), file.String(), Options{}).gives(want...)
}

func TestAGroupHasALimit(t *testing.T) {
	r := readFile(t, orders(), lines(orderHeader, "A,Al,1")+strings.Repeat(",,1\n", maxGroupRows), Options{})
	r.isRefused(`...the group "A" has more than 100,000 rows`)
	if !errors.Is(r.err, sheet.ErrTooLarge) {
		t.Errorf("%v is not ErrTooLarge", r.err)
	}
}
