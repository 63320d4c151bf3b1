package starter

import (
	"database/sql"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/rowstep/rowstep/internal/intake"
	"github.com/rowstep/rowstep/workflow/workflowtest"
)

const messy = `Spring list

Item no.;Größe;Order;Order;;2026;Price €;Sold;Since
001;1,5;a;b;x;3;1.234,50;ja;25.03.2026
002;2;c;d;;4;12345678901234567890,125;nein;1.4.2026
`

func query(t *testing.T, statement string) (result string) {
	t.Helper()
	db, err := sql.Open("sqlite", "price_list.db")
	must(t, err)
	defer db.Close()
	must(t, db.QueryRowContext(t.Context(), statement).Scan(&result))
	return result
}

func TestAStarterImportsItsSheet(t *testing.T) {
	const stored = `SELECT coalesce(group_concat(
		concat_ws('|', item_no, größe, "order", order_2, column_e, _2026, price, sold, since), ' '), '') FROM price_list`
	const want = "001|1.5|a|b|x|3|1234.5|1|2026-03-25 002|2|c|d|4|12345678901234567890.125|0|2026-04-01"
	for name, c := range map[string]struct {
		file, want string
		unchanged  int // by a second run
	}{
		"with a key": {messy, want, 2},
		"without":    {strings.Replace(messy, "002", "001", 1), strings.Replace(want, "002", "001", 1), 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			_, imp := start(t, c.file, intake.Options{})
			first := workflowtest.Run(t, imp, strings.NewReader(c.file))
			second := workflowtest.Run(t, imp, strings.NewReader(c.file))
			if first.Succeeded != 2 || second.Unchanged != c.unchanged {
				t.Errorf("the runs end as %+v and %+v", first.Status, second.Status)
			}
			second.Revert()
			if got := query(t, stored); got != c.want {
				t.Errorf("the first run stored %s", got)
			}
			first.Revert()
			if got := query(t, stored); got != "" {
				t.Errorf("reverting leaves %s", got)
			}
		})
	}
}
