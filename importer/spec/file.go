package spec

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"regexp"
	"time"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/plan/environ"
	"github.com/rowstep/rowstep/internal/sqlrun"
	"github.com/rowstep/rowstep/internal/sqlrun/dialect/drivers"
)

// file is what a YAML importer says.
type file struct {
	config   importer.Config[struct{}]
	database []environ.Part
	keep     time.Duration
	setup    []string
	export   string
	rules    []*rule
	steps    []*step
}

func (f *file) fields() fields {
	c := &f.config
	all := fields{
		"name":         text(&c.Name),
		"introduction": text(&c.Introduction),
		"database":     f.readDatabase,
		"keep_ledger":  duration(&f.keep),
		"setup":        fixed(texts(&f.setup)),
		"export":       fixed(text(&f.export)),
		"workflow":     named(new(step).fields(), f.readStep),
		"notify":       list(f.readNotify),
		"expiry":       duration(&c.Expiry),
		"one_at_a_time": func(n *node) error {
			c.OneAtATime = new(bool)
			return boolean(c.OneAtATime)(n)
		},
	}
	maps.Copy(all, f.readingFields())
	return all
}

var databaseURL = regexp.MustCompile(`^(postgres(ql)?://|mysql://|mariadb://|sqlite:.)`)

func (f *file) readDatabase(n *node) (err error) {
	f.database, err = environ.Parse(n.text)
	if err != nil {
		return n.errorf("database: %w", err)
	}
	if len(f.database) == 1 && !databaseURL.MatchString(n.text) {
		return n.errorf("database: needs postgres://…, mysql://… or sqlite:PATH, or a variable such as ${DATABASE_URL}")
	}
	return nil
}

// A file without a database or a workflow is good for checking sheets and for
// templates, so it fails only when it is run.
var (
	errNoDatabase = errors.New(`the importer has SQL but no database; ` +
		`add "database: ${DATABASE_URL}" or "database: sqlite:PATH"`)
	errNoWorkflow = errors.New("the importer has no workflow, so it can only check sheets; add a step")
)

func (f *file) databaseURL() (string, error) {
	if f.database == nil {
		return "", errNoDatabase
	}
	return environ.Expand(f.database)
}

func (f *file) build(root *node) (*importer.Importer, error) {
	if err := root.require("an importer", "name", "columns"); err != nil {
		return nil, err
	}
	db := sqlrun.New(drivers.Lazy(f.databaseURL))
	db.Keep = cmp.Or(f.keep, sqlrun.DefaultKeep)
	if err := f.addWorkflow(db); err != nil {
		return nil, err
	}
	imp, err := importer.New(f.config)
	if err != nil {
		return nil, f.locate(root, err)
	}
	p := plan.Of(imp)
	for i, s := range f.steps {
		p.Steps[i].Definition = s.definition()
	}
	if len(f.setup) > 0 {
		p.Setup, err = db.DeclareSetup(p, f.setup)
		if err != nil {
			return nil, locateSQL(root.child("setup"), err)
		}
	}
	if f.export != "" {
		p.Export, err = db.Export(p, f.export)
		if err != nil {
			return nil, locateSQL(root.child("export"), err)
		}
	}
	if err := f.finishReading(root, p); err != nil {
		return nil, err
	}
	return imp, nil
}

func (f *file) addWorkflow(db *sqlrun.DB) error {
	if len(f.steps) == 0 {
		f.config.Run = func(context.Context, *importer.Row[struct{}]) error { return importer.Misconfigured(errNoWorkflow) }
	}
	for _, s := range f.steps {
		if s.Name == "" && len(f.steps) > 1 {
			return s.node.errorf("a step needs a name, unless it is the only one")
		} else if s.Name == "" {
			s.Name = "build"
		}
		s.bind(db)
		f.config.Workflow = append(f.config.Workflow, s.Step)
	}
	return nil
}

// locateSQL gives a mistake in setup or export its place.
func locateSQL(n *node, err error) error {
	if placed, ok := errors.AsType[*sqlrun.PlaceError](err); ok {
		return n.entry(placed.Index).at(placed.Offset).errorf("%s: %w", n.key.text, placed.Err)
	}
	return n.errorf("%s: %w", n.key.text, err)
}
