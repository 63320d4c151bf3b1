package console

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

var anyText = rapid.StringOf(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("\x1b\r\n\a\x7f\u009b\u202e\"\\"))))

func TestNoControlCharacterGetsThrough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := anyText.Draw(t, "text")
		var line, table, object strings.Builder
		Line(&line, "%s", text)
		var cells Table
		cells.Add(text, text)
		cells.Print(&table)
		var back string
		if JSON(&object, text) != nil || json.Unmarshal([]byte(object.String()), &back) != nil || back != text {
			t.Fatalf("JSON %s does not give back %q", &object, text)
		}
		for _, out := range []string{line.String(), table.String(), object.String()} {
			if strings.ContainsFunc(strings.TrimSuffix(out, "\n"),
				func(r rune) bool { return unicode.IsControl(r) || r == '\u202e' }) {
				t.Fatalf("printed %q", out)
			}
		}
	})
}

func TestSafeKeepsOrdinaryText(t *testing.T) {
	if got, want := Safe("Größe 12\" 部品\x1b[2J\n\x9b"), `Größe 12" 部品\x1b[2J\n`+"\ufffd"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAShellReadsCommandsBack(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip(err)
	}
	words := []string{"plain.xlsx", "", "two words", "it's", `$HOME "x" \n`,
		"a=b;c", "*", "~", "#1", "größe", "{a,b}", "`id`"}
	out, err := exec.Command("sh", "-c", Command(append([]string{"printf", `%s\n`}, words...)...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\n"), "\n"); err != nil || !slices.Equal(got, words) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestTableAlignsWideText(t *testing.T) {
	var out strings.Builder
	Table{{"部品", "1"}, {"bolts", "2"}}.Print(&out)
	if want := "部品   1\nbolts  2\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestAPipeGetsOneLineForAQuickStep(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out)
	for _, g := range []Gauge{{Phase: Waiting}, {Phase: Moving, Done: 1},
		{Phase: Ended, Done: 2000}, {Phase: Ended, Done: 2000}} {
		g.Label = "build"
		g.Total = 2000
		g.Detail = "1 failed"
		p.Show([]Gauge{g})
	}
	if want := "build: 2,000/2,000, 1 failed\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
