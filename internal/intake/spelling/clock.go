package spelling

import (
	"strings"
	"time"
)

const spaces = " \u00a0\u202f"

// A clock is the part of a datetime that follows the date.
type clock struct {
	given                      bool
	hour, minute, second, nano int
	zoned                      bool
	offset                     int // seconds east of UTC
}

func (c *clock) midnight() bool { return c.hour|c.minute|c.second|c.nano == 0 }

// parseClock reads "", T14:30:00.5Z, " 2:30 PM" or " 14:30 +01:00".
func parseClock(text string) (c clock, fault Fault) {
	if text == "" {
		return c, ""
	}
	hour, text := cutDigits(strings.TrimLeft(text, "Tt,"+spaces))
	minute, text, hasMinute := cutSixtieths(text)
	second, text, hasSecond := cutSixtieths(text)
	if hour == "" || len(hour) > 2 {
		return c, NotDate
	}
	c = clock{given: true, hour: atoi(hour), minute: minute, second: second}
	if hasSecond && len(text) > 1 && (text[0] == '.' || text[0] == ',') {
		var fraction string
		fraction, text = cutDigits(text[1:])
		c.nano = atoi(fraction[:min(len(fraction), 9)])
		for range 9 - len(fraction) {
			c.nano *= 10
		}
	}
	text, hasHalf := c.cutHalfDay(strings.TrimLeft(text, spaces))
	if c.hour > 23 || !hasMinute && !hasHalf {
		return c, notClock
	}
	fault = c.readZone(strings.TrimLeft(text, spaces))
	return c, fault
}

// cutSixtieths takes :30 off the start of text.
func cutSixtieths(text string) (n int, rest string, found bool) {
	if text == "" || text[0] != ':' {
		return 0, text, false
	}
	if digits, rest := cutDigits(text[1:]); len(digits) == 2 && digits < "60" {
		return atoi(digits), rest, true
	}
	return 0, text, false
}

func (c *clock) cutHalfDay(text string) (rest string, found bool) {
	if text == "" || c.hour > 12 {
		return text, false
	}
	for i, word := range [...]string{"am", "pm", "a.m.", "p.m."} {
		if len(text) >= len(word) && strings.EqualFold(text[:len(word)], word) {
			c.hour = c.hour%12 + i%2*12
			return text[len(word):], true
		}
	}
	return text, false
}

func (c *clock) readZone(text string) Fault {
	if text == "" {
		return ""
	}
	c.zoned = true
	switch name, rest := cutLetters(text); strings.ToUpper(name) {
	case "", "Z", "UTC", "GMT":
		text = strings.TrimLeft(rest, spaces)
	case "AM", "PM":
		return notClock
	default:
		return zoneByLetters
	}
	if text == "" {
		return ""
	}
	hours, rest := cutDigits(text[1:])
	minutes, rest, found := cutSixtieths(rest)
	if len(hours) == 4 && !found {
		minutes = atoi(hours[2:])
		hours = hours[:2]
	}
	signed := text[0] == '+' || text[0] == '-'
	if !signed || rest != "" || hours == "" || len(hours) > 2 || atoi(hours) > 14 || minutes > 59 {
		return notClock
	}
	c.offset = (atoi(hours)*60 + minutes) * 60
	if text[0] == '-' {
		c.offset = -c.offset
	}
	return ""
}

// on returns the moment at which clocks show c on that day.
func (c *clock) on(d day, zone *time.Location) (time.Time, Fault) {
	if c.zoned {
		zone = time.UTC
		if c.offset != 0 {
			zone = time.FixedZone("", c.offset)
		}
	}
	t := time.Date(d.year, time.Month(d.month), d.day, c.hour, c.minute, c.second, c.nano, zone)
	if c.zoned || zone == time.UTC {
		return t, ""
	}
	switch hour, minute, _ := t.Clock(); {
	case !c.given:
		if t.Day() != d.day { // the clocks skipped midnight
			_, t = t.ZoneBounds()
		}
	case hour != c.hour || minute != c.minute:
		return t, skippedTime + Fault(zone.String()) + ", where the clocks went forward"
	case happensTwice(t):
		return t, repeatedTime + Fault(zone.String()) + ", where the clocks went back; add an offset such as +01:00"
	}
	if _, offset := t.Zone(); offset%60 != 0 { // local mean time, which RFC 3339 cannot spell
		t = t.UTC()
	}
	return t, ""
}

func happensTwice(t time.Time) bool {
	_, offset := t.Zone()
	for _, away := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		if _, other := t.Add(away).Zone(); other != offset {
			if _, then := t.Add(time.Duration(offset-other) * time.Second).Zone(); then == other {
				return true
			}
		}
	}
	return false
}
