//go:build unix

package cmd

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var (
	// varying is what differs from run to run: durations and import IDs.
	varying  = regexp.MustCompile(`\b(?:\d+m)?[\d.]+m?s\b|\b[0-9A-Z]{26}\b`)
	importID = regexp.MustCompile(`\b[0-9A-Z]{26}\b`)
	// selfContained is a command that needs only the checkout, unless it needsMore.
	selfContained = regexp.MustCompile(`(?m)^(?:[A-Z_]+=\S+ )*(?:bin/)?rowstep .*fixtures/.*$`)
	needsMore     = regexp.MustCompile(`(?i)redis|postgres|rowstep (?:serve|worker|upload) `)
)

// Each page's examples run in order, in one directory with a copy of fixtures/.
// A fence that names a file, as in "yaml stock.yaml", is saved; a console block
// is run and held to its output; of other blocks, the commands on fixtures run.
func TestTheDocsExamplesRun(t *testing.T) {
	t.Parallel()
	for page, text := range readPages(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			s := newReaderSite(t)
			for _, block := range fencedCode.FindAllStringSubmatch(text, -1) {
				language, file, code := block[1], block[2], strings.ReplaceAll(block[3], "\\\n", " ")
				switch {
				case file != "":
					s.write(file, block[3])
				case language == "console":
					s.replaySession(code)
				case language == "sh":
					for _, command := range selfContained.FindAllString(code, -1) {
						if !needsMore.MatchString(command) {
							s.replay(command, "")
						}
					}
				}
			}
		})
	}
}

// newReaderSite is like a checkout after make build.
func newReaderSite(t *testing.T) *site {
	s := newSite(t, "")
	binary, err := exec.LookPath("rowstep")
	must(t, err)
	must(t, os.Mkdir(filepath.Join(s.dir, "bin"), 0o700))
	must(t, os.Symlink(binary, filepath.Join(s.dir, "bin", "rowstep")))
	must(t, os.CopyFS(filepath.Join(s.dir, "fixtures"), os.DirFS("../fixtures")))
	return s
}

// replaySession replays commands with their prompts. An ID in one stands for the last that was printed.
func (s *site) replaySession(session string) {
	s.Helper()
	id := ""
	for _, exchange := range strings.Split("\n"+session, "\n$ ")[1:] {
		command, shown, _ := strings.Cut(exchange, "\n")
		out := s.replay(importID.ReplaceAllString(command, id), shown)
		id = cmp.Or(importID.FindString(out), id)
	}
}

// replay runs a command, whose output must have the shown lines in their order.
// If none is shown it must get its job done.
func (s *site) replay(command, shown string) string {
	s.Helper()
	c := exec.CommandContext(s.Context(), "sh", "-c", command)
	c.Dir = s.dir
	c.Env = s.env
	out, err := c.CombinedOutput()
	exit, ok := errors.AsType[*exec.ExitError](err)
	if ok && (exit.ExitCode() == int(exitSomeRows) || strings.TrimSpace(shown) != "") {
		err = nil
	}
	if err != nil {
		s.Fatalf("$ %s\n%s%v", command, out, err)
	}
	rest := varying.ReplaceAllString(string(out), "~")
	for line := range strings.Lines(shown) {
		pattern := regexp.QuoteMeta(varying.ReplaceAllString(strings.TrimSpace(line), "~"))
		found := regexp.MustCompile(strings.ReplaceAll(pattern, "…", ".*")).FindStringIndex(rest)
		if found == nil {
			s.Fatalf("$ %s\n%slacks the line: %s", command, out, line)
		}
		rest = rest[found[1]:]
	}
	return string(out)
}
