package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/rowstep/rowstep/internal/plan"
)

// Config declares an importer whose rows are read into a struct T.
type Config[T any] struct {
	// Name is what uploads and workers call the importer: letters, digits, "_", "." and "-".
	Name string
	// Introduction tells the sheet's author what the import does. Templates show it.
	Introduction string

	// Columns declares columns at run time, after those of T's tagged fields.
	// Steps read them with [Row.Text].
	Columns []Column
	// Key names the columns that together name a record. A repeated key fails
	// the later record. The tag option "key" adds a column to it.
	Key []string
	// GroupBy names a column; rows with the same value in it are one record.
	// The tag option "group_by" sets it too.
	GroupBy string
	// UnknownColumns says what a header that matches no column gives.
	UnknownColumns UnknownColumns
	// UnknownInto names a column that is added to hold the cells of all other
	// headers, as a JSON object. No header is then unknown.
	UnknownInto string
	// Exclude has conditions, written like a YAML step's `when`. A row for which
	// one holds is left out of the import, and is no error.
	Exclude []string
	// NumberRepeats makes a repeated key no fault: the column "occurrence" is
	// added, counts 1, 2, … among the rows with that key, and is part of the key.
	NumberRepeats bool
	// Sources are read options by supplier, chosen by the file's name or by ReadOptions.Source.
	Sources []Source

	// Validate judges each row whose record's cells are valid, while the sheet
	// is read and before any step. Its error fails the record; join several
	// with [errors.Join]. It must have no side effect.
	Validate func(row *Row[T]) error

	// Workflow is the ordered steps. No row enters a step until every row has
	// left the one before.
	Workflow []Step[T]
	// Run or Action, in place of a Workflow, is the one step "build".
	Run    func(ctx context.Context, row *Row[T]) error
	Action Action

	// AroundSave wraps every [Row.Save]. It calls save, or returns an error.
	AroundSave func(ctx context.Context, row *Row[T], save func(context.Context) error) error
	// Finish runs after the last step, at least once for the import and for
	// each retry of it, but not for a dry run or a revert. An error is tried
	// again, and fails the import the fifth time.
	Finish func(ctx context.Context, summary Summary) error
	// OnStateChange is told when an import or a later pass over it ends or
	// pauses, at least once, by some worker. Its error is tried again with
	// back-off, and never changes the import. A dry run tells nothing.
	OnStateChange func(ctx context.Context, change StateChange) error
	// Notify tells other systems in the same way; see httpstep.Notify.
	Notify []Notifier
	// Export yields the stored records, to fill a template with.
	Export func(ctx context.Context, imp Import) iter.Seq2[T, error]

	// Expiry makes dead letters of the rows that are still not done this long
	// after the upload, or after the retry that took them up. Zero is never.
	Expiry time.Duration
	// OneAtATime makes a tenant's imports run in the order of upload, so that an
	// older file never overwrites a newer one. Nil means true if a step has
	// sqlstep's Upsert, Sync or Missing.
	OneAtATime *bool
}

// UnknownColumns is a policy for headers that match no column.
type UnknownColumns string

// The policies.
const (
	WarnUnknown   UnknownColumns = plan.WarnUnknown   // one warning; the default
	IgnoreUnknown UnknownColumns = plan.IgnoreUnknown // nothing
	RefuseUnknown UnknownColumns = plan.RefuseUnknown // the file is refused
)

// Importer is a checked declaration, ready for uploads and workers. It is safe
// for concurrent use.
type Importer plan.Handle

// Name returns the importer's name.
func (imp *Importer) Name() string { return plan.Of(imp).Name }

// New checks a declaration. Its error names the field, column or step at fault.
func New[T any](config Config[T]) (*Importer, error) {
	p, err := compile(config)
	if err != nil {
		return nil, fmt.Errorf("importer %q: %w", config.Name, err)
	}
	return new(Importer(p.Handle())), nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}$`)

func checkName(name string) error {
	if !namePattern.MatchString(name) {
		return errors.New(`must be 1 to 64 letters, digits, "_", "." or "-"`)
	}
	return nil
}

func wrong(setting, format string, args ...any) *plan.DeclarationError {
	return &plan.DeclarationError{Setting: setting, Err: fmt.Errorf(format, args...)}
}

func compile[T any](config Config[T]) (*plan.Plan, error) {
	p := &plan.Plan{
		Name: config.Name, Introduction: config.Introduction, Expiry: config.Expiry,
		UnknownColumns: string(cmp.Or(config.UnknownColumns, WarnUnknown)),
	}
	if err := checkName(p.Name); err != nil {
		return nil, wrong("name", "%w", err)
	}
	if p.Expiry < 0 {
		return nil, wrong("expiry", "must not be negative")
	}
	if !slices.Contains([]string{plan.WarnUnknown, plan.IgnoreUnknown, plan.RefuseUnknown}, p.UnknownColumns) {
		return nil, wrong("unknown_columns", "%q is not warn, ignore or refuse", p.UnknownColumns)
	}
	declared, err := readTags(reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	if declared.groupBy != "" && config.GroupBy != "" {
		return nil, wrong("group_by", "is set both by a tag and by Config.GroupBy")
	}
	err = compileColumns(p, slices.Concat(declared.columns, config.Columns),
		slices.Concat(declared.key, config.Key), cmp.Or(declared.groupBy, config.GroupBy))
	if err == nil {
		err = compileReading(p, config)
	}
	if err == nil {
		err = declared.fields.attach(p)
	}
	if err != nil {
		return nil, declared.fields.blame(err)
	}
	attachHooks(p, config, declared.fields)
	if err := compileWorkflow(p, config, declared.fields); err != nil {
		return nil, err
	}
	for _, notifier := range config.Notify {
		bind := plan.BinderOf(notifier)
		if bind == nil {
			return nil, wrong("notify", "has an empty Notifier")
		}
		if err := bind(p, nil); err != nil {
			return nil, err
		}
	}
	overwrites := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Overwrites || s.Retires })
	p.OneAtATime = *cmp.Or(config.OneAtATime, &overwrites)
	return p, nil
}

func attachHooks[T any](p *plan.Plan, config Config[T], fields fields) {
	p.RowMaker = func(c *plan.Call) *Row[T] { return newRow[T](fields, c, 0) }
	if config.Validate != nil {
		p.Validate = func(c *plan.Call, row int) error { return config.Validate(newRow[T](fields, c, row)) }
	}
	if config.AroundSave != nil {
		p.AroundSave = func(ctx context.Context, c *plan.Call, save func(context.Context) error) error {
			return config.AroundSave(ctx, newRow[T](fields, c, 0), save)
		}
	}
	if config.Finish != nil {
		p.Finish = func(ctx context.Context, imp *plan.Import, n plan.Counts) error {
			return config.Finish(ctx, summarize(imp, n))
		}
	}
	if config.OnStateChange != nil {
		p.Listeners = append(p.Listeners, listener(config.OnStateChange))
	}
	if config.Export != nil {
		p.Export = func(ctx context.Context, imp *plan.Import, emit func([]string) error) error {
			for value, err := range config.Export(ctx, describe(imp)) {
				var values []string
				if err == nil {
					values, err = fields.values(p, reflect.ValueOf(value))
				}
				if err == nil {
					err = emit(values)
				}
				if err != nil {
					return err
				}
			}
			return nil
		}
	}
}
