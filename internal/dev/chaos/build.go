//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// A sabotage takes a safeguard out of a copy of one source file: the first
// match of after gets insert behind it.
type sabotage struct {
	file   string
	after  *regexp.Regexp
	insert string
	stalls bool // its harm is an import that never ends, not a wrong one
}

var sabotages = map[string]sabotage{
	// Any commit is accepted, also for an item that another worker has ended.
	"fence": {
		file: "internal/engine/tracker/lua/lib.lua", after: regexp.MustCompile(`local function held\(claim\)\n`),
		insert: "do return claim or args.backoff and {attempt = 1, settled = 0, born = now} end\n",
	},
	"reconciler": {
		file: "internal/engine/worker/reconciler.go", after: regexp.MustCompile(`func \(w \*Worker\) reconcile\(.*\{\n`),
		insert: "return nil\n", stalls: true,
	},
}

// buildWorker compiles the worker into dir, with the named sabotage if any.
func buildWorker(dir, sabotageName string) (string, error) {
	binary := filepath.Join(dir, "worker")
	args := []string{"build", "-ldflags=-s -w", "-buildvcs=false", "-o", binary}
	if sabotageName != "" {
		overlay, err := writeOverlay(dir, sabotageName)
		if err != nil {
			return "", err
		}
		args = append(args, "-overlay", overlay)
	}
	args = append(args, "github.com/rowstep/rowstep/internal/dev/chaos/worker")
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the worker: %w\n%s", err, out)
	}
	return binary, nil
}

// apply returns the file's path, and its text without the safeguard.
func (s sabotage) apply() (path, text string, err error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), s.file)
	source, err := os.ReadFile(path)
	if err != nil {
		return "", "", err
	}
	match := s.after.FindIndex(source)
	if match == nil {
		return "", "", fmt.Errorf("%s no longer has %s; bring the sabotage up to date", s.file, s.after)
	}
	return path, string(source[:match[1]]) + s.insert + string(source[match[1]:]), nil
}

func writeOverlay(dir, name string) (string, error) {
	s, ok := sabotages[name]
	if !ok {
		return "", fmt.Errorf("-sabotage %q is not fence or reconciler", name)
	}
	original, text, err := s.apply()
	if err != nil {
		return "", err
	}
	damaged, overlay := filepath.Join(dir, filepath.Base(original)), filepath.Join(dir, "overlay.json")
	index, err := json.Marshal(map[string]map[string]string{"Replace": {original: damaged}})
	return overlay, errors.Join(err, os.WriteFile(damaged, []byte(text), 0o600), os.WriteFile(overlay, index, 0o600))
}
