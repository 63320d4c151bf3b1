package intake

import (
	"fmt"
	"strings"
	"testing"
)

func TestSurveyFindsTheTable(t *testing.T) {
	twoRows := grid{{"SKU", "Price", nil, "Cost"}, {nil, "Net", "Gross", "Net", "Gross"}, {"A-1", 1, 2, 3, 4}}
	for want, file := range map[string]string{
		"1 [SKU Name] [2 3]": lines("SKU,Name", "A,Bolt", "B,Nut"),
		"4 [Date Text Amount] [5 6]": lines("Account:;4711", "Owner:;Shop;Main", "", "Date;Text;Amount",
			"1.3.2026;Tea;3,50", "2.3.2026;Bus;2,00"),
		"6 [SKU Name Stock] [7 8]": lines("Count", "Depot,North,Draft", "Counted,May,Aisles 1 to 2", "Checked,June", "",
			"SKU,Name,Stock", "A-1,Bolt,3", "B-2,Nut,40", "Total,,43", "", "Note,Counted by hand only"),
		"1 [Country 2025 2026] [2]": lines("Country,2025,2026", "Chad,1,2"),
		"2 [SKU Price Net Price Gross Cost Net Cost Gross] [3]": workbook(t,
			tab{name: "Cover", rows: grid{{"List"}}},
			tab{name: "Data", rows: twoRows, merged: []string{"A1:A2", "B1:C1", "D1:E1"}}),
	} {
		o, err := Survey(t.Context(), strings.NewReader(file), Options{})
		must(t, err)
		var numbers []int
		for row, err := range o.Rows() {
			must(t, err)
			numbers = append(numbers, row.Number)
		}
		if got := fmt.Sprint(o.HeaderRow, o.Headers, numbers); got != want {
			t.Errorf("found %s, want %s; warnings %q", got, want, o.Warnings())
		}
		o.Close()
	}
}
