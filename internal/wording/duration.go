package wording

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration gives d with no more digits than a person wants: "35ms", "2.5s", "3m20s", "12 days".
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return max(d, 0).Round(time.Millisecond).String()
	case d < 10*time.Second:
		return d.Round(100 * time.Millisecond).String()
	case d < 2*day:
		return d.Round(time.Second).String()
	}
	return Count(int(d/day), "day")
}

var errNoDuration = errors.New("must be a time such as 30s, 5m, 12h or 7d")

// ParseDuration reads a length of time above zero, as Go spells it or in whole days: "7d".
func ParseDuration(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		n, err := strconv.ParseUint(days, 10, 16)
		if err != nil || n == 0 {
			return 0, errNoDuration
		}
		return time.Duration(n) * day, nil
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errNoDuration
	}
	return d, nil
}
