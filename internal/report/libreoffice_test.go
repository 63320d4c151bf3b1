//go:build libreoffice

package report_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rowstep/rowstep/importer"
	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/workflow"
)

func TestLibreOfficeKeepsResultsAndTemplates(t *testing.T) {
	office := testserver.Program(t, "soffice", "libreoffice")
	c := stock()
	c.Columns = append(c.Columns, importer.Column{Name: "due", Type: importer.Date, Hint: "The day."},
		importer.Column{Name: "seen", Type: importer.Datetime}, importer.Column{Name: "sold", Type: importer.Boolean})
	imp := compile(t, c)
	u := run(t, imp, "sku;name;price;due;seen;sold\n007;\"=1+1\r\nB\";1,1255;25.03.2026;25.03.2026 11:30;ja\n"+
		"B;Nut;x;;;\nC;Pin;2;;;\n", workflow.ReadOptions{})
	var template bytes.Buffer
	must(t, workflow.WriteTemplate(&template, imp, workflow.XLSX))

	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "results.xlsx"), []byte(u.results(workflow.ResultsOptions{})), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "template.xlsx"), template.Bytes(), 0o600))
	for _, format := range []string{"xlsx", "ods", "xls", "csv"} {
		convert := exec.CommandContext(t.Context(), office, "-env:UserInstallation=file://"+dir+"/profile",
			"--headless", "--convert-to", format, "--outdir", "saved", "results.xlsx", "template.xlsx")
		convert.Dir = dir
		must(t, convert.Run())
		for name, want := range map[string]string{"results": "exc fai exc", "template": ""} {
			saved, err := os.ReadFile(filepath.Join(dir, "saved", name+"."+format))
			must(t, err)
			if got := states(checked(t, imp, string(saved), workflow.ReadOptions{})); got != want {
				t.Errorf("%s.%s has the rows %q, want %q", name, format, got, want)
			}
		}
	}
}
