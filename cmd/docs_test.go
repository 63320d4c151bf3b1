package cmd

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var (
	// A command line follows a prompt, an assignment, a path or another command.
	commandLine = regexp.MustCompile(`(?m)(?:^\s*(?:\$ )?(?:[A-Z_]+=\S+ )*|[(|] ?|&& |: |bin/)` +
		`rowstep ((?:"[^"\n]*"|'[^'\n]*'|[^\n|&;<>#)])+)`)
	shellWord  = regexp.MustCompile(`(?:"[^"]*"|'[^']*'|\S)+`)
	fencedCode = regexp.MustCompile("(?s)```(\\w*) ?(\\S*)\n(.*?)```")
	inlineCode = regexp.MustCompile("`(rowstep [^`]+)`")
)

func newRoot() *cobra.Command {
	root := newApp("rowstep", nil).rootCommand()
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	return root
}

func walk(c *cobra.Command, visit func(*cobra.Command)) {
	visit(c)
	for _, sub := range c.Commands() {
		walk(sub, visit)
	}
}

// checkCommandLines returns how many command lines code has. If whole, they must
// also have their arguments.
func checkCommandLines(t *testing.T, where, code string, whole bool) int {
	t.Helper()
	lines := commandLine.FindAllStringSubmatch(strings.ReplaceAll(code, "\\\n", " "), -1)
	for _, line := range lines {
		words := shellWord.FindAllString(line[1], -1)
		for i := range words {
			words[i] = strings.Trim(words[i], `"'`)
		}
		if err := parseCommandLine(words, whole); err != nil {
			t.Errorf("%s: rowstep %s: %v", where, line[1], err)
		}
	}
	return len(lines)
}

func parseCommandLine(words []string, whole bool) error {
	c, rest, err := newRoot().Find(words)
	if err != nil {
		return err
	}
	c.InitDefaultHelpFlag()
	c.InitDefaultVersionFlag()
	if !whole { // prose has placeholders for values, or none
		c.Flags().AddFlagSet(c.InheritedFlags())
		c.Flags().VisitAll(func(f *pflag.Flag) { f.NoOptDefVal = "…" })
		return c.Flags().ParseAll(rest, func(*pflag.Flag, string) error { return nil })
	}
	if err := c.ParseFlags(rest); err != nil || c.Flags().Changed("help") {
		return err
	}
	if err := c.ValidateArgs(c.Flags().Args()); err != nil {
		return err
	}
	return c.ValidateRequiredFlags()
}

// readPages returns the README and the docs, by path.
func readPages(t *testing.T) map[string]string {
	t.Helper()
	top, _ := filepath.Glob("../*.md")
	docs, _ := filepath.Glob("../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(top, docs...) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pages[path] = string(text)
	}
	return pages
}

func TestTheDocsShowRealCommands(t *testing.T) {
	found := 0
	for page, text := range readPages(t) {
		for _, block := range fencedCode.FindAllStringSubmatch(text, -1) {
			if language := block[1]; language != "go" && language != "yaml" {
				found += checkCommandLines(t, page, block[3], true)
			}
		}
		for _, span := range inlineCode.FindAllStringSubmatch(fencedCode.ReplaceAllString(text, ""), -1) {
			found += checkCommandLines(t, page, strings.ReplaceAll(span[1], "\n", " "), false)
		}
	}
	if found < 10 {
		t.Errorf("found only %d command lines", found)
	}
}

func TestWrongCommandLinesAreNoticed(t *testing.T) {
	for _, line := range []string{"import a b", "run a b --dry", "run a", "results ID",
		"dead purge", "upload a b --job-version 2"} {
		if parseCommandLine(strings.Fields(line), true) == nil {
			t.Errorf("rowstep %s is accepted", line)
		}
	}
	if parseCommandLine([]string{"run", "--dry"}, false) == nil {
		t.Error("rowstep run --dry is accepted in prose")
	}
}

func TestEveryCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	walk(newApp("rowstep", nil).rootCommand(), func(c *cobra.Command) {
		if checkCommandLines(t, c.CommandPath(), c.Example, true) == 0 {
			t.Errorf("%s has no example", c.CommandPath())
		}
		if name := strings.TrimPrefix(c.CommandPath(), "rowstep "); !strings.Contains(string(manual), "`"+name) {
			t.Errorf("docs/commands.md lacks %s", name)
		}
		c.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !regexp.MustCompile(`--` + f.Name + "[ `]").Match(manual) {
				t.Errorf("docs/commands.md lacks %s --%s", c.CommandPath(), f.Name)
			}
		})
	})
}
