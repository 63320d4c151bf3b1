package barrier

import (
	"fmt"
	"strconv"
	"strings"
)

// Threshold is the most rows that may fail, be blocked or die before the import
// fails. The zero value allows any number.
type Threshold struct {
	text    string
	limit   float64
	percent bool
}

// ParseThreshold reads "10", "2.5%" or "".
func ParseThreshold(text string) (Threshold, error) {
	if text == "" {
		return Threshold{}, nil
	}
	number, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	limit, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	inRange := limit >= 0 && (percent && limit <= 100 || !percent && limit == float64(int(limit)))
	if err != nil || !inRange {
		return Threshold{}, fmt.Errorf("%q is not a number of rows, such as 10, or a share, such as 5%%", text)
	}
	return Threshold{text, limit, percent}, nil
}

// Check returns the reason to fail an import with that many errors, or "".
func (t Threshold) Check(errors, rows int) string {
	over := float64(errors) > t.limit
	if t.percent {
		over = float64(errors)*100 > t.limit*float64(rows)
	}
	if t.text == "" || !over {
		return ""
	}
	return fmt.Sprintf("%d of %d rows did not succeed, and max-errors is %s", errors, rows, t.text)
}
