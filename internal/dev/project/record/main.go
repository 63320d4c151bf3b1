// Record writes down what a release promises, into a folder of internal/dev/project/testdata.
// It is run once for each release, from the top of the checkout:
//
//	go run ./internal/dev/project/record internal/dev/project/testdata/release2
//
// The folder needs a stock.yaml like that of the release before.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/rowstep/rowstep/internal/dev/project/release"
)

func main() {
	log.SetFlags(0)
	checkout := flag.String("checkout", ".", "describe this checkout; stored data is recorded only for the current one")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: record [-checkout DIR] FOLDER")
	}
	if err := record(*checkout, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func record(checkout, folder string) error {
	scratch, err := os.MkdirTemp("", "rowstep-record")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	err = errors.Join(recordAPI(checkout, folder), recordSurface(checkout, folder, scratch))
	if err != nil || checkout != "." {
		return err
	}
	return recordStored(folder, scratch)
}

func recordAPI(checkout, folder string) error {
	api, err := release.LoadAPI(checkout)
	if err != nil {
		return err
	}
	return api.Write(filepath.Join(folder, "api"))
}

func recordSurface(checkout, folder, scratch string) error {
	binary := filepath.Join(scratch, "rowstep")
	build := exec.Command("go", "build", "-C", checkout, "-o", binary, "./cmd/rowstep")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	lines, err := release.Surface(checkout, binary)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "surface.txt"), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}
