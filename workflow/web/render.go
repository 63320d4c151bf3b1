package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/rowstep/rowstep/internal/report/problem"
)

//go:embed templates static openapi.yaml
var files embed.FS

// pages has, for each file of templates/pages, that file within the layout.
var pages = sync.OnceValue(func() map[string]*template.Template {
	layout := template.Must(template.New("layout.html").Funcs(formats).ParseFS(files, "templates/*.html"))
	names, _ := fs.Glob(files, "templates/pages/*.html") // fails only for a bad pattern
	pages := map[string]*template.Template{}
	for _, name := range names {
		page := template.Must(template.Must(layout.Clone()).ParseFS(files, name))
		pages[strings.TrimSuffix(path.Base(name), ".html")] = page
	}
	return pages
})

// A view is what a template gets.
type view[T any] struct {
	Name    string
	Root    string // the relative URL of the mount point, with a final slash
	Scoped  bool   // the caller sees one tenant
	Workers bool   // the caller may see the workers
	Refusal *problem.Document
	Page    T
}

func render[T any](req *request, status int, name string, page T) error {
	v := view[T]{
		Name: name, Page: page, Scoped: req.opts.Tenant != nil, Refusal: req.refusal,
		Workers: req.opts.Tenant == nil && req.authorizeWorkers() == nil,
		Root:    cmp.Or(strings.Repeat("../", strings.Count(req.r.URL.EscapedPath(), "/")-1), "./"),
	}
	var html bytes.Buffer
	if err := pages()[name].Execute(&html, v); err != nil {
		return err
	}
	req.send(status, "text/html; charset=utf-8", html.Bytes())
	return nil
}

// staticTypes are stated because the system's own table may be wrong, and
// browsers refuse a script or a style of another type.
var staticTypes = map[string]string{
	".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml", ".yaml": "application/yaml",
}

func getStatic(req *request) error { return req.sendFile("static/" + req.r.PathValue("file")) }

func getDescription(req *request) error { return req.sendFile("openapi.yaml") }

func (req *request) sendFile(name string) error {
	data, err := files.ReadFile(name)
	if err != nil {
		return problem.New(http.StatusNotFound, "there is nothing at %s", req.r.URL.Path)
	}
	header := req.w.Header()
	header.Set("Content-Type", staticTypes[path.Ext(name)])
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(data)))
	http.ServeContent(req.w, req.r, "", time.Time{}, bytes.NewReader(data))
	return nil
}
