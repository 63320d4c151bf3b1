package cmd

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rowstep/rowstep/internal/wording"
	"github.com/rowstep/rowstep/workflow"
)

// layoutFlags are the read options that need no importer.
func layoutFlags(c *cobra.Command, o *workflow.ReadOptions) {
	flags := c.Flags()
	choice := func(into *string, name, usage string, values ...string) {
		flags.StringVar(into, name, "", usage+": "+strings.Join(values, ", "))
		offer(c, name, values...)
	}
	flags.StringVar(&o.Sheet, "sheet", "", "read the worksheet, or the file in a zip, with this `NAME`")
	flags.Var(positive{&o.HeaderRow}, "header-row", "the headers are in row `N`")
	flags.BoolVar(&o.NoHeader, "no-header", false, "the first row is data")
	flags.StringVar(&o.Delimiter, "delimiter", "", "the `CHARACTER` between a CSV's cells")
	choice(&o.Quote, "quote", "the `MARK` around a CSV's cells", "double", "single", "none")
	choice(&o.Escape, "escape", "the `WAY` of escaping a quote in a CSV, besides doubling it", "backslash", "none")
	flags.BoolVar(&o.RaggedLines, "ragged-lines", false, "a CSV's lines may have fewer fields than the others")
	flags.StringVar(&o.Encoding, "encoding", "", "a CSV's encoding by `NAME`, such as windows-1252 (default UTF-8)")
	choice(&o.Decimal, "decimal", "the decimal `MARK`", "point", "comma")
	choice(&o.DateOrder, "date-order", "the `ORDER` of a date's parts", "dmy", "mdy", "ymd")
	flags.Var(positive{&o.Century}, "century", "two-digit years fall in the 100 years from this `YEAR`, such as 1930")
	flags.StringVar(&o.Timezone, "timezone", "", "the `ZONE` of times that name none, such as Europe/Berlin (default UTC)")
	choice(&o.HiddenRows, "hidden-rows", "the `WAY` with hidden rows (default include)", "include", "exclude")
	choice(&o.StruckRows, "struck-rows", "the `WAY` with rows that are struck through (default fail)",
		"fail", "include", "exclude")
	flags.BoolVar(&o.AllRows, "all-rows", false, "rows that look like totals, notes or another table are data")
}

func readFlags(c *cobra.Command, o *workflow.ReadOptions) {
	layoutFlags(c, o)
	flags := c.Flags()
	flags.StringVar(&o.Source, "source", "", "read the file as the importer's source of this `NAME` (default by its name)")
	flags.Var(pairs{into: &o.Map, cutLast: true}, "map",
		"read a header as a column, `HEADER=COLUMN`, or ignore it with HEADER=-; repeatable")
	flags.Var(pairs{into: &o.Set}, "set", "give every row `COLUMN=VALUE`; repeatable")
	flags.StringSliceVar(&o.Only, "only", nil, "read only these `COLUMNS`, separated by commas")
	flags.BoolVar(&o.Again, "again", false,
		"import a file that was imported before, or the rows of a results file that had succeeded")
}

// scopeFlags are the tenant and parameters that an importer's code can read.
func scopeFlags(c *cobra.Command, tenant *string, params *map[string]string) {
	c.Flags().StringVar(tenant, "tenant", "", "the import's tenant, by `NAME`")
	c.Flags().Var(pairs{into: params}, "param", "a parameter of the import, `NAME=VALUE`; repeatable")
}

func submitFlags(c *cobra.Command, o *workflow.SubmitOptions) {
	flags := c.Flags()
	scopeFlags(c, &o.Tenant, &o.Params)
	flags.StringVar(&o.Key, "key", "", "with the same `KEY` and file, do not import a second time")
	maxErrorsFlag(c, &o.MaxErrors)
	allowMissingFlag(c, &o.AllowMissing)
	flags.Var(duration{&o.Retention}, "retention", "keep the finished import for this `DURATION` (default 30d)")
	jobVersionFlag(c, &o.JobVersion)
	flags.StringVar(&o.TraceID, "trace-id", "",
		"join a trace: a W3C traceparent, an X-Amzn-Trace-Id value or a trace `ID`")
	flags.Var(pairs{into: &o.Meta}, "meta", "metadata for logs, status and dead letters, `KEY=VALUE`; repeatable")
	readFlags(c, &o.Read)
}

func maxErrorsFlag(c *cobra.Command, limit *string) {
	c.Flags().StringVar(limit, "max-errors", "",
		"fail before the next step once more than `N` or N% of the rows have failed")
}

func allowMissingFlag(c *cobra.Command, limit *int) {
	c.Flags().Var(positive{limit}, "allow-missing", "let a step retire up to `N` stored rows that the file lacks")
}

// jobVersionFlag leaves *version nil unless the flag is given.
func jobVersionFlag(c *cobra.Command, version **int) {
	c.Flags().Func("job-version", "write jobs in format `N`: 0 or 1 (default 1)", func(text string) error {
		if text != "0" && text != "1" {
			return errors.New("must be 0 or 1")
		}
		*version = new(int(text[0] - '0'))
		return nil
	})
	offer(c, "job-version", "0", "1")
}

func workerFlags(c *cobra.Command, o *workflow.WorkerOptions) {
	flags := c.Flags()
	flags.Var(positive{&o.Concurrency}, "concurrency", "work on `N` items at a time (default 10)")
	flags.Var(duration{&o.Lease}, "lease",
		"others take over this worker's items after a silence of this `DURATION` (default 4s)")
	flags.Var(duration{&o.ShutdownTimeout}, "shutdown-timeout",
		"when stopping, give the calls under way this `DURATION` to return (default 20s in worker and serve, else 3s)")
}

func jsonFlag(c *cobra.Command, asJSON *bool) {
	c.Flags().BoolVar(asJSON, "json", false, "print JSON")
}

// offer has the shell complete a flag with values.
func offer(c *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(c.RegisterFlagCompletionFunc(flag, complete))
}

// pairs is a repeatable NAME=VALUE flag. Unlike pflag's, it leaves commas and
// quotes alone.
type pairs struct {
	into    *map[string]string
	cutLast bool // it is the name that may hold "="
}

func (p pairs) Set(text string) error {
	at := strings.Index(text, "=")
	if p.cutLast {
		at = strings.LastIndex(text, "=")
	}
	if at < 1 {
		return errors.New("must be NAME=VALUE")
	}
	name, value := text[:at], text[at+1:]
	if _, repeated := (*p.into)[name]; repeated {
		return fmt.Errorf("%q is given twice", name)
	}
	if *p.into == nil {
		*p.into = map[string]string{}
	}
	(*p.into)[name] = value
	return nil
}

func (pairs) String() string { return "" }
func (pairs) Type() string   { return "pair" }

// positive is a flag for a whole number above zero.
type positive struct{ into *int }

func (p positive) Set(text string) error {
	if n, err := strconv.Atoi(text); err == nil && n > 0 {
		*p.into = n
		return nil
	}
	return errors.New("must be a whole number above zero")
}

func (positive) String() string { return "" }
func (positive) Type() string   { return "number" }

// duration is a flag for a time above zero, which may be in whole days.
type duration struct{ into *time.Duration }

func (d duration) Set(text string) error {
	value, err := wording.ParseDuration(text)
	if err != nil {
		return err
	}
	*d.into = value
	return nil
}

func (duration) String() string { return "" }
func (duration) Type() string   { return "duration" }
