package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/cmd/internal/telemetry"
)

const module = "github.com/rowstep/rowstep"

func init() { cobra.EnableCommandSorting = false }

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   a.name(),
		Short: "Import spreadsheets in ordered steps",
		Long: `Import spreadsheets whose rows go through ordered steps.

IMPORTER is ` + a.importerHelp() + `.
FILE is a workbook, a CSV or a JSON Lines file, or - for standard input.
ID is an import's ID, or enough of its start to be unique.

Exit status: 0 every row is fine; 1 the work could not be done; 2 wrong usage;
3 finished, but some rows did not succeed.`,
		Example: `  rowstep init products.xlsx > products.yaml
  rowstep run products.yaml products.xlsx
  rowstep revert 01KD5Q --wait`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.StringVar(&a.redisFlag, "redis", "",
		"`URL` of Redis, such as redis://127.0.0.1:6379 (default $"+redisVariable+")")
	flags.StringVar(&a.storeFlag, "store", "",
		"without Redis, keep imports in this `DIR`, or nowhere for none (default $"+storeVariable+", or one of the user's)")
	flags.StringVar(&a.logLevel, "log-level", "",
		"least `LEVEL` to log: debug, info, warn or error (default info for worker and serve, else none)")
	flags.StringVar(&a.logFormat, "log-format", "text", "`FORMAT` of logs: text or json")

	addGroup(root, "Import", a.runCommand(), a.uploadCommand(), a.checkCommand())
	addGroup(root, "Serve", a.workerCommand(), a.serveCommand())
	addGroup(root, "Look", a.statusCommand(), a.watchCommand(), a.listCommand(), a.resultsCommand())
	addGroup(root, "Control", a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.retryCommand(),
		a.revertCommand(), a.deleteCommand(), a.deadCommand())
	addGroup(root, "Prepare", a.initCommand(), a.templateCommand(), a.exportCommand(), a.ledgerDDLCommand())
	a.adaptExamples(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, c := range commands {
		c.GroupID = title
		root.AddCommand(c)
	}
}

// adaptExamples puts the program's own name into the examples, and one of its
// own importers if it has any.
func (a *app) adaptExamples(c *cobra.Command) {
	c.Example = strings.ReplaceAll(c.Example, "rowstep ", c.Root().Name()+" ")
	if len(a.registered) > 0 && !strings.Contains(c.Example, " init ") {
		c.Example = strings.ReplaceAll(c.Example, "products.yaml", a.registered[0].Name())
	}
	for _, sub := range c.Commands() {
		a.adaptExamples(sub)
	}
}

// action makes a command's RunE. Errors from before it are wrong usage.
func (a *app) action(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(c *cobra.Command, args []string) error {
		if err := a.startLog(c.GroupID == "Serve"); err != nil {
			return err
		}
		if a.redisFlag != "" && a.storeFlag != "" && a.storeFlag != noStore {
			return errors.New("--redis and --store both say where imports are kept; give one of them")
		}
		a.started = true
		defer a.closeDatabases()
		shutdown := telemetry.Start(c.Context(), func(err error) { a.warn("%s", err) })
		defer func() {
			if err := shutdown(context.Background()); err != nil {
				a.warn("traces were not sent: %s", err)
			}
		}()
		return run(c.Context(), args)
	}
}

// startLog has a service log by default. Other commands do so only when asked,
// since their progress and summary tell the same.
func (a *app) startLog(service bool) error {
	var level slog.Level
	if level.UnmarshalText([]byte(cmp.Or(a.logLevel, "info"))) != nil {
		return fmt.Errorf("--log-level %q is not debug, info, warn or error", a.logLevel)
	}
	if a.logLevel == "" && !service {
		level = math.MaxInt
	}
	options := &slog.HandlerOptions{Level: level}
	switch a.logFormat {
	case "text":
		a.log = slog.New(slog.NewTextHandler(a.stderr, options))
	case "json":
		a.log = slog.New(slog.NewJSONHandler(a.stderr, options))
	default:
		return fmt.Errorf("--log-format %q is not text or json", a.logFormat)
	}
	return nil
}

// version is the program's, followed by rowstep's if that is a dependency.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	program := cmp.Or(info.Main.Version, "(devel)")
	for _, dependency := range info.Deps {
		if dependency.Path == module {
			return program + ", rowstep " + dependency.Version
		}
	}
	return program
}
