package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/rowstep/rowstep/workflow"
)

// formats spell values for the templates.
var formats = template.FuncMap{
	"number": number, "count": count, "percent": percent, "rate": rate, "bytes": byteSize,
	"duration": duration, "ago": ago, "sentence": sentence, "join": strings.Join, "reason": reason,
	"last":    func(list []string) string { return list[len(list)-1] },
	"seconds": func(s float64) string { return duration(time.Duration(s * float64(time.Second))) },
	"utc":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"iso":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
}

var english = message.NewPrinter(language.English)

func number(n int) string { return english.Sprint(n) }

// count gives "1 row" or "2,000 rows".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// percent rounds down, so that 100% means done.
func percent(done, total int) string {
	if total == 0 {
		return "100%"
	}
	return fmt.Sprintf("%d%%", int64(done)*100/int64(total))
}

func rate(perSecond float64) string {
	if perSecond < 10 {
		return fmt.Sprintf("%.2g/s", perSecond)
	}
	return number(int(math.Round(perSecond))) + "/s"
}

func byteSize(n int64) string {
	unit := 0
	units := []string{"bytes", "KiB", "MiB", "GiB"}
	for ; n >= 1024 && n%1024 == 0 && unit < len(units)-1; n /= 1024 {
		unit++
	}
	return english.Sprintf("%d %s", n, units[unit])
}

const day = 24 * time.Hour

func duration(d time.Duration) string {
	switch s := int(d.Round(time.Second).Seconds()); {
	case d < time.Second:
		return fmt.Sprintf("%d ms", max(d, 0).Milliseconds())
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	case d < 2*day:
		return fmt.Sprintf("%d h %d min", s/3600, s/60%60)
	default:
		return count(int(d/day), "day")
	}
}

func ago(t time.Time) string {
	switch d := time.Since(t); {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", int(d.Minutes()))
	case d < 2*day:
		return count(int(d.Hours()), "hour") + " ago"
	default:
		return count(int(d/day), "day") + " ago"
	}
}

// sentence gives a word of our own, such as a state, a capital.
func sentence(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
}

// reason says why an import is not moving, if it is not.
func reason(s *workflow.Status) string {
	if s.Reason == "" && s.Workers == 0 && !s.Finished() && s.State != workflow.Paused {
		return fmt.Sprintf("no worker is running for %q", s.Importer)
	}
	return s.Reason
}

// cellText spells one of a row's values as a person would write it.
func cellText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) == nil { // null too
		return text
	}
	var list []string
	if json.Unmarshal(value, &list) == nil {
		return strings.Join(list, ", ")
	}
	return string(value)
}
