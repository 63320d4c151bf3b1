package sqlstep_test

import (
	"context"
	"database/sql"
	"strings"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/sqlstep"
	"github.com/rowstep/rowstep/internal/dev/golden"
)

func TestLedgerDDLNeverChanges(t *testing.T) {
	golden.Check(t, "ledger-v1-postgres.sql", []byte(sqlstep.Postgres(nil).LedgerDDL()))
	golden.Check(t, "ledger-v1-sqlite.sql", []byte(sqlstep.SQLite(nil).LedgerDDL()))
}

func TestMistakesAreReportedByNew(t *testing.T) {
	db := sqlstep.SQLite(nil)
	other := func(context.Context, *sql.Tx, *importer.Row[struct{}]) error { return nil }
	for want, action := range map[string]importer.Action{
		"the database is nil":        sqlstep.Do(nil, sqlstep.SQL{Run: "SELECT 1"}),
		"there is no action":         sqlstep.Do(db),
		"action 1 is nil":            sqlstep.Do(db, nil),
		"there is no statement":      sqlstep.Do(db, sqlstep.SQL{}),
		`did you mean "price"?`:      sqlstep.Do(db, sqlstep.SQL{Run: "SELECT :prise"}),
		"needs a function":           sqlstep.Func[Product](db, nil),
		"is not the importer's type": sqlstep.Func(db, other),
	} {
		_, err := importer.New(importer.Config[Product]{Name: "products", Action: action})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
