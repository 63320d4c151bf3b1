package cmd

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/internal/plan"
)

func (a *app) ledgerDDLCommand() *cobra.Command {
	return a.command(&cobra.Command{
		Use:   "ledger-ddl IMPORTER",
		Short: "Print the SQL that creates the ledger",
		Long: `Print the statements that create the ledger's tables in the importer's database,
for an administrator to run where the importer's own role may not create tables.`,
		Example: `  rowstep ledger-ddl products.yaml > ledger.sql`,
		RunE: a.action(func(_ context.Context, args []string) error {
			imp, err := a.loadImporter(args[0])
			if err != nil {
				return err
			}
			databases := plan.Of(imp).Databases
			if len(databases) == 0 {
				return fmt.Errorf("%s writes to no database, so it needs no ledger", imp.Name())
			}
			var printed []string
			for _, db := range databases {
				ddl, err := db.LedgerDDL()
				if err != nil {
					return err
				}
				if !slices.Contains(printed, ddl) {
					printed = append(printed, ddl)
					fmt.Fprint(a.stdout, ddl)
				}
			}
			return nil
		}),
	})
}
