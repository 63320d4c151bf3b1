// Testreport runs `go test -json`, prints what plain `go test` would, and ends by
// saying which tests were skipped and why, which plain `go test` keeps to itself.
//
//	go run ./internal/dev/testreport go test -json ./...
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/rowstep/rowstep/internal/wording"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: testreport go test -json PACKAGES")
	}
	command := exec.Command(os.Args[1], os.Args[2:]...)
	command.Stderr = os.Stderr
	events, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(report(os.Stdout, events), command.Wait()); err != nil {
		log.Fatal(err)
	}
}

// event is a line of `go test -json`.
type event struct{ Action, Package, Test, Output string }

type test struct{ pkg, name string }

var (
	progressLine = regexp.MustCompile(`^(=== |PASS\n|\? )`)
	sourcePlace  = regexp.MustCompile(`^\s*\S+\.go:\d+: `)
)

func report(w io.Writer, events io.Reader) error {
	output := map[test][]string{} // of the tests under way
	skipped := map[string][]string{}
	ended := map[string]int{}
	for decoder := json.NewDecoder(events); decoder.More(); {
		var e event
		if err := decoder.Decode(&e); err != nil {
			return err
		}
		t := test{e.Package, e.Test}
		switch {
		case progressLine.MatchString(e.Output):
		case e.Output != "" && e.Test == "":
			fmt.Fprint(w, e.Output)
		case e.Output != "":
			output[t] = append(output[t], e.Output)
		case e.Test != "" && slices.Contains([]string{"pass", "fail", "skip"}, e.Action):
			ended[e.Action]++
			if e.Action == "fail" {
				fmt.Fprint(w, strings.Join(output[t], ""))
			}
			if e.Action == "skip" {
				why := reason(output[t])
				skipped[why] = append(skipped[why], e.Test)
			}
			delete(output, t)
		}
	}
	// What is left belongs to tests that a panic or the time limit cut short.
	for _, lines := range output {
		fmt.Fprint(w, strings.Join(lines, ""))
	}
	fmt.Fprintf(w, "\n%d passed, %d failed, %d skipped\n", ended["pass"], ended["fail"], ended["skip"])
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(w, "skipped, %s:\n  %s\n", why, wording.List(skipped[why], 8))
	}
	return nil
}

// reason returns the last thing that a skipped test logged.
func reason(output []string) string {
	for _, line := range slices.Backward(output) {
		if sourcePlace.MatchString(line) {
			return strings.TrimSpace(sourcePlace.ReplaceAllString(line, ""))
		}
	}
	return "for no given reason"
}
