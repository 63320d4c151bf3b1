package project

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowstep/rowstep/internal/dev/testserver"
	"github.com/rowstep/rowstep/internal/dev/testserver/testdb"
	"github.com/rowstep/rowstep/workflow"
)

func TestMain(m *testing.M) { testdb.Main(m) }

// blockIn returns the first fenced block of a page that has the language and starts that way.
func blockIn(t *testing.T, page, language, start string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(top, page))
	check(t, err)
	match := regexp.MustCompile("(?s)```" + language + "\n(" + start + ".*?)```").FindSubmatch(text)
	if match == nil {
		t.Fatalf("%s has no such %s", page, language)
	}
	return string(match[1])
}

// buildProgramIn builds the whole Go program of a page, and returns the binary's path.
func buildProgramIn(t *testing.T, page string) string {
	t.Helper()
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "main.go"), filepath.Join(dir, "program.exe")
	check(t, os.WriteFile(source, []byte(blockIn(t, page, "go", "package main")), 0o600))
	goCommand(t, "build", "-ldflags=-s -w", "-o", binary, source)
	return binary
}

func TestTheReadmesProgramImports(t *testing.T) {
	t.Parallel()
	var stderr bytes.Buffer
	run := exec.Command(buildProgramIn(t, "README.md"), "run", "products", top+"/fixtures/products.xlsx", "--json")
	run.Stderr, run.Env = &stderr, append(os.Environ(), "ROWSTEP_REDIS=", "ROWSTEP_STORE=none")
	out, err := run.Output()
	var s workflow.Status
	err = errors.Join(err, json.Unmarshal(out, &s))
	if err != nil || s.Rows == 0 || s.Succeeded != s.Rows || !strings.Contains(stderr.String(), "assembling") {
		t.Errorf("%v\n%s%.2000s", err, out, &stderr)
	}
}

func TestTheServiceInTheDocsImports(t *testing.T) {
	t.Parallel()
	db, redis := testdb.New(t, testdb.Postgres), testserver.Redis(t)
	db.Exec(t, blockIn(t, "docs/go.md", "sql", ""))
	port, err := testserver.ReservePort()
	check(t, err)
	defer port.Release()
	command := exec.Command(buildProgramIn(t, "docs/go.md"))
	command.Env = []string{"DATABASE_URL=" + db.URL, "REDIS_ADDR=" + redis.Addr(), "LISTEN_ADDR=" + port.Addr()}
	command.Stderr = t.Output()
	service, err := testserver.StartProcess(command)
	check(t, err)
	defer service.Kill()

	api := "http://" + port.Addr() + "/imports/api/imports"
	var code int
	var status workflow.Status
	eventually(t, "the service answers", func() bool {
		code, err = call(api, http.MethodPost, "SKU,Price,Brand\nBOLT,0.35,Ferrox\nNUT,,Ferrox\n", &status)
		return err == nil
	})
	if code != http.StatusAccepted {
		t.Fatalf("the upload gives %d", code)
	}
	eventually(t, "the service is told", func() bool { return len(db.Rows(t, "SELECT * FROM notices")) == 1 })
	db.Want(t, "SELECT tenant, sku, price, name FROM products JOIN brands ON id = brand_id ORDER BY sku",
		"north|BOLT|0.35|Ferrox", "north|NUT|NULL|Ferrox")
	db.Want(t, "SELECT * FROM outbox ORDER BY sku", "north|BOLT", "north|NUT")
	if _, err := call(api+"/"+status.ID, http.MethodGet, "", &status); err != nil || status.Warned != 1 {
		t.Errorf("%d rows have a warning: %v", status.Warned, err)
	}
	if code, err := call(api+"/"+status.ID+"/revert", http.MethodPost, "", &struct{}{}); code != http.StatusForbidden {
		t.Errorf("a revert by a clerk gives %d, %v", code, err)
	}
}

// call makes a request as a user of the tenant "north". A sheet is uploaded to the importer "products".
func call[T any](url, method, sheet string, answer *T) (code int, err error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if sheet != "" {
		_ = form.WriteField("importer", "products") // a buffer takes every write
		file, _ := form.CreateFormFile("file", "products.csv")
		_, _ = io.WriteString(file, sheet)
		_ = form.Close()
	}
	request, err := http.NewRequest(method, url, &body)
	if err != nil {
		return 0, err
	}
	request.Header.Set("X-Tenant", "north")
	request.Header.Set("Content-Type", form.FormDataContentType())
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return response.StatusCode, json.NewDecoder(response.Body).Decode(answer)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// callsMethodsByName are packages that make the linker keep every exported method of a program.
var callsMethodsByName = []string{"github.com/expr-lang/expr/checker/nature", "github.com/expr-lang/expr/vm/runtime"}

// serviceModules are those that a service on importer and workflow may link, but for golang.org/x.
const serviceModules = `rowstep asynq go-redis/v9 xxhash/v2 cron/v3 cast uuid protobuf atomic
	client_golang client_model common procfs perks goautoneg otel metric trace log sdk logr stdr
	excelize/v2 efp nfp go-deepcopy mscfb msoleps gosax compress
	decimal expr levenshtein go-humanize golang-lru/v2 ulid/v2`

func TestAServiceLinksLittle(t *testing.T) {
	libraries := []string{"./importer", "./workflow", "./importer/sqlstep", "./importer/pgxstep", "./importer/httpstep"}
	for path := range strings.FieldsSeq(goCommand(t, append([]string{"list", "-deps"}, libraries...)...)) {
		if slices.Contains(callsMethodsByName, path) {
			t.Errorf("a service links %s, and with it much dead code", path)
		}
	}
	modules := goCommand(t, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./importer", "./workflow")
	for path := range strings.FieldsSeq(modules) {
		isIt := func(name string) bool { return strings.HasSuffix(path, "/"+name) }
		if !strings.HasPrefix(path, "golang.org/x/") && !slices.ContainsFunc(strings.Fields(serviceModules), isIt) {
			t.Errorf("importer and workflow link one more module, %s", path)
		}
	}
}
