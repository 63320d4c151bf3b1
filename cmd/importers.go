package cmd

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/importer/spec"
	"github.com/rowstep/rowstep/internal/plan"
	"github.com/rowstep/rowstep/internal/wording/suggest"
)

// loadImporter resolves an IMPORTER argument. A registered name comes before a
// file of that name.
func (a *app) loadImporter(arg string) (*importer.Importer, error) {
	names := a.importerNames()
	if i := slices.Index(names, arg); i >= 0 {
		return a.registered[i], nil
	}
	if slices.Contains(sheetEndings, strings.ToLower(filepath.Ext(arg))) {
		return nil, usagef("%s is a sheet, but IMPORTER comes first: %s", arg, a.importerHelp())
	}
	if _, err := os.Stat(arg); errors.Is(err, fs.ErrNotExist) {
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(arg), "*.y*ml"))
		hint := suggest.Hint(arg, slices.Concat(names, files))
		if slices.Contains(files, arg+".yaml") {
			hint = fmt.Sprintf("; did you mean %q?", arg+".yaml")
		}
		return nil, fmt.Errorf("there is no importer %q: IMPORTER is %s%s", arg, a.importerHelp(), hint)
	}
	return a.loadFile(arg)
}

func (a *app) loadFile(path string) (*importer.Importer, error) {
	imp, err := spec.Load(path)
	if err != nil {
		return nil, err
	}
	a.loaded[imp], err = filepath.Abs(path)
	return imp, err
}

// closeDatabases lets the databases put their files in order before the process ends.
func (a *app) closeDatabases() {
	for _, imp := range slices.AppendSeq(slices.Clone(a.registered), maps.Keys(a.loaded)) {
		for _, db := range plan.Of(imp).Databases {
			if err := db.Close(); err != nil {
				a.warn("closing the database: %s", err)
			}
		}
	}
}

var sheetEndings = []string{".xlsx", ".xlsm", ".xls", ".ods", ".csv", ".tsv", ".jsonl", ".gz", ".zip"}

// loadImporters resolves [IMPORTER...], where none means all that are registered.
func (a *app) loadImporters(args []string) ([]*importer.Importer, error) {
	if len(args) == 0 && len(a.registered) == 0 {
		return nil, usagef("name at least one IMPORTER: %s", a.importerHelp())
	}
	if len(args) == 0 {
		return a.registered, nil
	}
	importers := make([]*importer.Importer, len(args))
	for i, arg := range args {
		imp, err := a.loadImporter(arg)
		if err != nil {
			return nil, err
		}
		importers[i] = imp
	}
	return importers, nil
}

// importerArg is the likely IMPORTER argument for an import's importer, of
// which Redis knows only the name.
func (a *app) importerArg(name string) string {
	if slices.Contains(a.importerNames(), name) {
		return name
	}
	if _, err := os.Stat(name + ".yaml"); err == nil {
		return name + ".yaml"
	}
	return "IMPORTER.yaml"
}

func (a *app) importerNames() []string {
	names := make([]string, len(a.registered))
	for i, imp := range a.registered {
		names[i] = imp.Name()
	}
	return names
}

func (a *app) importerHelp() string {
	if len(a.registered) == 0 {
		return "the path of a YAML file"
	}
	return strings.Join(a.importerNames(), ", ") + " or the path of a YAML file"
}
