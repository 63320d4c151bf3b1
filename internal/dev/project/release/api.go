// Package release describes what a release promises: its Go API, its commands, YAML
// keys and routes, and what it stored. Package project holds later code to that.
package release

import (
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/rowstep/rowstep"

// API is the exported Go API of a checkout.
type API []*types.Package

// LoadAPI compiles the public packages of the checkout in dir.
func LoadAPI(dir string) (API, error) {
	config := &packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}
	loaded, err := packages.Load(config, "./cmd", "./importer/...", "./tasks", "./workflow/...")
	if err != nil {
		return nil, err
	}
	var api API
	for _, p := range loaded {
		if len(p.Errors) > 0 {
			return nil, errors.New(p.Errors[0].Error())
		}
		if !strings.Contains(p.PkgPath, "/internal/") {
			api = append(api, p.Types)
		}
	}
	return api, nil
}

// Write stores the API in dir as apidiff does: each package's export data, here without file names.
func (api API) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	for _, p := range api {
		var data bytes.Buffer
		if err := gcexportdata.Write(&data, token.NewFileSet(), p); err != nil {
			return err
		}
		name := strings.ReplaceAll(strings.TrimPrefix(p.Path(), module+"/"), "/", ".")
		if err := os.WriteFile(filepath.Join(dir, name), data.Bytes(), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// ReadAPI reads what Write wrote.
func ReadAPI(dir string) (API, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var api API
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		if err != nil {
			return nil, err
		}
		path := module + "/" + strings.ReplaceAll(file.Name(), ".", "/")
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, path)
		if err != nil {
			return nil, err
		}
		api = append(api, p)
	}
	return api, nil
}

// BrokenBy returns apidiff's incompatible changes from api to later.
func (api API) BrokenBy(later API) []string {
	var breaks []string
	for _, old := range api {
		name := strings.TrimPrefix(old.Path(), module+"/")
		i := slices.IndexFunc(later, func(p *types.Package) bool { return p.Path() == old.Path() })
		if i < 0 {
			breaks = append(breaks, fmt.Sprintf("go %s: removed", name))
			continue
		}
		for _, change := range apidiff.Changes(old, later[i]).Changes {
			if !change.Compatible {
				breaks = append(breaks, fmt.Sprintf("go %s: %s", name, change.Message))
			}
		}
	}
	return breaks
}
