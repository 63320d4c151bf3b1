package wording

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"
)

func TestSpellings(t *testing.T) {
	for want, got := range map[string]string{
		"1 row":           Count(1, "row"),
		"9,500 rows":      Count(9500, "row"),
		"4 GiB":           Bytes(4 << 30),
		"1.5 KiB":         Bytes(1536),
		"2.5s":            Duration(2512 * time.Millisecond),
		"12 days":         Duration(12*day + time.Hour),
		"a, b and 2 more": List([]string{"a", "b", "c", "d"}, 2),
		`"a\x1b[0m"`:      Quote("a\x1b[0m"),
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 7 * day, "90s": 90 * time.Second, "0d": 0, "-1s": 0, "1.5d": 0, "soon": 0,
	} {
		if got, err := ParseDuration(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%s gives %s, %v", text, got, err)
		}
	}
}

func TestAnOptionsValueSurvivesRespelling(t *testing.T) {
	for _, value := range []string{"", "dmy", "Unit price=price", `"`, "a`b", "two\nlines", `\`} {
		got := Respell("give "+Option("map", value)+" now", func(name, value string) string {
			return "--" + name + " <" + value + ">"
		})
		if want := "give --map <" + value + "> now"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFactsSurviveWrapping(t *testing.T) {
	const cutOff Code = "cut_off"
	err := fmt.Errorf("a.csv: %w", cutOff.With("line", "7").Errorf("line 7: %w", io.ErrUnexpectedEOF))
	facts := FactsOf(err)
	if facts.Code != cutOff || facts.Values["line"] != "7" || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("%v has the facts %v", err, facts)
	}
}
