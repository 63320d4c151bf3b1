package web

import (
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/rowstep/rowstep/internal/wording"
)

// formats spell values for the templates.
var formats = template.FuncMap{
	"number": wording.Number, "count": wording.Count, "plural": wording.Plural, "bytes": wording.Bytes,
	"duration": wording.Duration, "shorten": wording.Shorten,
	"percent": percent, "rate": rate, "ago": ago, "until": until,
	"sentence": sentence, "join": strings.Join, "say": respell, "reason": reason, "standing": standingOf,
	"last":    func(list []string) string { return list[len(list)-1] },
	"seconds": func(s float64) string { return wording.Duration(time.Duration(s) * time.Second) },
	"utc":     func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") },
	"iso":     func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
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
	return wording.Number(int(math.Round(perSecond))) + "/s"
}

const day = 24 * time.Hour

func ago(t time.Time) string {
	d := time.Since(t)
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		return fmt.Sprintf("%d min ago", int(d.Minutes()))
	case d < 2*day:
		return wording.Count(int(d.Hours()), "hour") + " ago"
	default:
		return wording.Count(int(d/day), "day") + " ago"
	}
}

func until(t time.Time) string {
	return wording.Duration(max(time.Until(t).Round(time.Second), time.Second))
}

// sentence gives a word of our own, such as a state, a capital.
func sentence(word string) string {
	first := min(1, len(word))
	return strings.ToUpper(word[:first]) + word[first:]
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
